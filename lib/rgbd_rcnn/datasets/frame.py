"""The one type that every reader yields."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgbd_rcnn.datasets.images import read_colour, read_depth
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.ops.boxes import areas, clip

Label = int | str
"""A class: an object id in SIXD and BOP, a name elsewhere."""

FrameId = tuple[int | None, int | str]
"""(scene_id, image_id), as in a results file. Formats without scenes have (None, file stem)."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One labelled picture. Its pixels stay on disk until they are asked for.

    `boxes` is (N, 4): x1, y1, x2, y2 of the pixel edges, so that a box's width is x2 - x1. They are amodal and
    clipped to the image. An `ignored` object is not trained on, and neither finding nor missing it counts.
    """

    id: FrameId
    colour_path: Path
    depth_path: Path | None
    mm_per_unit: float | None
    camera: np.ndarray | None
    width: int
    height: int
    boxes: np.ndarray
    labels: tuple[Label, ...]
    ignored: np.ndarray

    @property
    def name(self) -> str:
        return frame_name(self.id)

    @property
    def objects(self) -> tuple[np.ndarray, list[Label]]:
        """The boxes and labels that are not ignored."""
        counted = np.flatnonzero(~self.ignored)
        return self.boxes[counted], [self.labels[index] for index in counted]

    def read_colour(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""
        return read_colour(self.colour_path)

    def read_depth(self) -> np.ndarray:
        """(H, W) float32 millimetres, with 0 for holes."""
        return read_depth(self.required_depth_path(), self.mm_per_unit, (self.width, self.height))

    def required_depth_path(self) -> Path:
        if self.depth_path is None:
            raise InputError(
                f"{self.colour_path}: has no depth file of the same name in the `depth` folder. "
                "Add it, or use a model with `--channels rgb`."
            )
        return self.depth_path


class Entry(NamedTuple):
    """A frame that a reader has found. Only the entries that a split keeps are loaded."""

    id: FrameId
    split: str
    load: Callable[[], Frame]


def frame_name(frame_id: FrameId) -> str:
    """As a list of frames gives it: `000002/000003`, or the file stem."""
    scene_id, image_id = frame_id
    return str(image_id) if scene_id is None else f"{scene_id:06d}/{int(image_id):06d}"


def class_name(text: str) -> str:
    """Names that look alike are one class, however their accents and spaces were typed."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def checked_objects(
    objects: Sequence[tuple[Label, Sequence[float], bool]], size: tuple[int, int], source: object
) -> tuple[np.ndarray, tuple[Label, ...], np.ndarray]:
    """A frame's `boxes`, `labels` and `ignored`, from each object's label, edges and ignore flag.

    Objects that lie wholly outside the picture are left out.
    """
    for label, (x1, y1, x2, y2), _ in objects:
        if not (-np.inf < x1 < x2 < np.inf and -np.inf < y1 < y2 < np.inf):
            raise InputError(f"{source}: the box of '{label}' is inverted, empty or not a number")
    boxes = clip(np.reshape([edges for _, edges, _ in objects], (-1, 4)).astype(np.float64), *size)
    kept = np.flatnonzero(areas(boxes) > 0).tolist()
    return boxes[kept], tuple(objects[row][0] for row in kept), np.array([objects[row][2] for row in kept], bool)
