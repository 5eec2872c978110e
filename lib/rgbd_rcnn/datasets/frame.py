"""The one type that every reader yields."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

Label = int | str
"""A class: an object id in SIXD and BOP, a name elsewhere."""

FrameId = tuple[int | None, int | str]
"""(scene_id, image_id), as in a results file. Formats without scenes have (None, file stem)."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One labelled picture. Its pixels stay on disk: see `datasets.images`.

    `boxes` is (N, 4): x1, y1, x2, y2 of the pixel edges, so that a box's width is x2 - x1. They are amodal and
    clipped to the image. An `ignored` object is not trained on, and neither finding nor missing it counts.
    """

    id: FrameId
    colour_path: Path
    depth_path: Path | None
    mm_per_unit: float
    camera: np.ndarray | None
    width: int
    height: int
    boxes: np.ndarray
    labels: tuple[Label, ...]
    ignored: np.ndarray

    @property
    def name(self) -> str:
        """As a list of frames gives it: `000002/000003`, or the file stem."""
        scene_id, image_id = self.id
        return str(image_id) if scene_id is None else f"{scene_id:06d}/{image_id:06d}"
