"""The one type that every reader yields."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from rgbd_rcnn.datasets.images import read_colour, read_depth
from rgbd_rcnn.errors import InputError

Label = int | str
"""A class: an object id in SIXD, BOP and LINEMOD, a name elsewhere."""

FrameId = tuple[int | None, int | str]
"""(scene_id, image_id), as in a results file. Formats without scenes have (None, file stem)."""


@dataclass(frozen=True, eq=False)
class Numbering:
    """A COCO file's own ids, with the names of their frames and classes. Of a name's ids, the last is in use."""

    frames: Mapping[int | str, str]
    classes: Mapping[int | str, str]


@dataclass(frozen=True, eq=False)
class Frame:
    """One labelled picture. Its pixels stay on disk until they are asked for.

    `boxes` is (N, 4): x1, y1, x2, y2 of the pixel edges, so that a box's width is x2 - x1. They are amodal and
    clipped to the image. An `ignored` object is not trained on, and neither finding nor missing it counts.
    `rows` gives each object's place among those in the label file, from 0.

    For 3D, `tilt` takes the camera's frame to the upright one, and `solids` is (N, 7), as in `ops.solids`.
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
    rows: tuple[int, ...] = ()
    numbering: Numbering | None = None
    tilt: np.ndarray | None = None
    solids: np.ndarray | None = None

    @property
    def name(self) -> str:
        return frame_name(self.id)

    @property
    def objects(self) -> tuple[np.ndarray, list[Label]]:
        """The boxes and labels that are not ignored."""
        counted = ~self.ignored
        return self.boxes[counted], list(compress(self.labels, counted.tolist()))

    @property
    def objects_3d(self) -> np.ndarray:
        """The solids that are not ignored."""
        assert self.solids is not None
        return self.solids[~self.ignored]

    def read_colour(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""
        return read_colour(self.colour_path)

    def read_depth(self) -> np.ndarray:
        """(H, W) float32 millimetres, with 0 for holes."""
        return read_depth(self.required_depth_path(), self.mm_per_unit, (self.width, self.height))

    def required_depth_path(self) -> Path:
        if self.depth_path is None:
            raise missing_depth(self.colour_path)
        return self.depth_path

    def required_camera(self, channel: str) -> np.ndarray:
        if self.camera is None:
            raise InputError(
                f"{self.colour_path}: '{channel}' needs the camera's intrinsics; put cam_K.txt in the data set"
            )
        return self.camera


def missing_depth(colour_path: Path) -> InputError:
    return InputError(
        f"{colour_path}: has no depth file of the same name in the `depth` folder. "
        "Add it, or use a 2D model with `--channels rgb`."
    )


def frame_name(frame_id: FrameId) -> str:
    """As a list of frames gives it: `000002/000003`, or the file stem."""
    scene_id, image_id = frame_id
    return str(image_id) if scene_id is None else f"{scene_id:06d}/{int(image_id):06d}"


def class_name(text: str) -> str:
    """Names that look alike are one class, however their accents and spaces were typed."""
    if not (name := " ".join(unicodedata.normalize("NFC", text).split())):
        raise ValueError("a class has no name")
    return name.encode(errors="replace").decode()
