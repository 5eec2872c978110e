"""What SUN RGB-D's two layouts share: frames with a tilt and 3D boxes, and two unusual ways to store depth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn.datasets.camera import as_camera
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.images import Size, check_depth_unit, picture_size, read_depth
from rgbd_rcnn.datasets.objects import Object, checked_objects
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.depth.cloud import Cloud
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.ops.solids import SIZE, corners

FARTHEST_MM = 8000


@dataclass(frozen=True, eq=False)
class RoomFrame(Frame):
    """Its depth file has each value's 16 bits rotated by three."""

    def read_depth(self) -> np.ndarray:
        stored = read_depth(self.required_depth_path(), 1, (self.width, self.height)).astype(np.uint16)
        depth_mm = np.minimum((stored >> 3) | (stored << 13), FARTHEST_MM).astype(np.float32)
        check_depth_unit(depth_mm, self.depth_path)
        return depth_mm


@dataclass(frozen=True, eq=False)
class PointsFrame(RoomFrame):
    """Its depth file holds upright points, one for each pixel that has depth."""

    def read_depth(self) -> np.ndarray:
        assert self.camera is not None and self.tilt is not None
        path, depth_mm = self.required_depth_path(), np.zeros((self.height, self.width), np.float32)
        with blaming(f"{path} holds no points", KeyError, IndexError, TypeError, ValueError):
            points = read_matlab(path)["instance"][:, :3].astype(np.float64)
            pixels = np.rint(Cloud(depth_mm, self.camera, self.tilt).project(points))
        if not ((pixels >= 0) & (pixels < (self.width, self.height))).all():
            raise InputError(f"{path}: its points do not lie in {self.colour_path.name} under this frame's calibration")
        depth_mm[tuple(pixels.astype(int).T[::-1])] = np.rint(1000 * points @ self.tilt[:, 2])
        return depth_mm


def read_matlab(path: Path) -> Mapping[str, Any]:
    from scipy.io import loadmat  # Slow to import, and other data sets do without.

    # SciPy's parser raises whatever a damaged file happens to trip.
    with blaming(f"{path} is not a MATLAB file, or is damaged", Exception), path.open("rb") as file:
        return loadmat(file, simplify_cells=True)


def camera_from_one(values: object, source: object) -> np.ndarray:
    """SUN RGB-D counts pixels from 1."""
    return as_camera(values, source) - [[0, 0, 1], [0, 0, 1], [0, 0, 0]]


def as_rotation(matrix: np.ndarray, source: object) -> np.ndarray:
    if not (np.allclose(matrix @ matrix.T, np.eye(3), atol=0.01) and np.linalg.det(matrix) > 0):
        raise InputError(f"{source}: does not hold a rotation")
    return matrix


def projected(frame: Frame, solid: np.ndarray) -> tuple[float, ...]:
    """The pixel edges around a solid's corners."""
    assert frame.camera is not None and frame.tilt is not None
    pixels = Cloud(np.empty((0, 0)), frame.camera, frame.tilt).project(corners(solid[None])[0]) + 0.5
    return *pixels.min(axis=0), *pixels.max(axis=0)


def unlabelled(
    kind: type[RoomFrame], name: str, colour: Path, depth: Path | None, camera: np.ndarray, tilt: np.ndarray
) -> Frame:
    (width, height), no_boxes = picture_size(colour), (np.zeros((0, 4)), (), np.zeros(0, bool))
    return kind((None, name), colour, depth, None, camera, width, height, *no_boxes, tilt=tilt)


def labelled[Row](
    frame: Frame,
    source: Path,
    read_rows: Callable[[Size], Mapping[str, Row]],
    parse: Callable[[Row], tuple[Object, np.ndarray] | None],
    problems: Problems,
) -> Frame:
    """`parse` gives a row's object in the picture, and its solid."""
    solids: dict[int, np.ndarray] = {}

    def numbered_rows(size: Size) -> dict[str, tuple[int, Row]]:
        return {place: (number, row) for number, (place, row) in enumerate(read_rows(size).items())}

    def noting_solid(row: tuple[int, Row], _: Size) -> Object | None:
        if not (parsed := parse(row[1])):
            return None
        found, solids[row[0]] = parsed
        if not (np.isfinite(parsed[1]).all() and (parsed[1][SIZE] > 0).all()):
            raise ValueError(f"the 3D box of '{found.label}' has no volume, or is not a number")
        return found

    size = frame.width, frame.height
    boxes, labels, ignored, rows = checked_objects(source, numbered_rows, noting_solid, size, problems)
    kept = np.reshape([solids[row] for row in rows], (-1, 7))
    return replace(frame, boxes=boxes, labels=labels, ignored=ignored, rows=rows, solids=kept)
