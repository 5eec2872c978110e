"""What must be known about the 3D nets, besides their weights, to use them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn import shipped
from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.depth.stack import DepthRange
from rgbd_rcnn.depth.tsdf import Encoding
from rgbd_rcnn.engine.model import KIND_3D, require_reach, require_same_unit
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.nets.sliding_fitting import CELL_VOXELS
from rgbd_rcnn.ops.solids import SIZE
from rgbd_rcnn.settings_3d import Proposing, Recognising, Settings3D

NEAREST_SHARE = 0.1
MOST_VOXELS = 20_000_000
UNITS_PER_VOXEL = 2.5
"""The paper's TSDF is in centimetres, and its voxels have 2.5 of them."""

TESTING_KEYS = {
    "PROPOSAL": ("POINT_DENSITY", "COUNTED_SHARE", "PRE_NMS_TOP_N", "NMS", "TOP_N"),
    "RECOGNITION": ("REGRESSION", "SVM", "PRUNING", "NMS", "SCORE_THRESH", "MAX_DETECTIONS"),
}


@dataclass(frozen=True, eq=False)
class Model3D:
    """In `settings`, the volume, the voxel size and the anchors are set. `in_room` is false for table-top scenes.

    `size_limits` is (classes, 2, 6): the 1st and the 99th percentile of `proportions`, in training.
    """

    classes: tuple[Label, ...]
    in_room: bool
    settings: Settings3D
    size_limits: np.ndarray
    scale_is_remembered: bool = False

    @property
    def voxel_size(self) -> float:
        assert self.settings.voxel_size
        return self.settings.voxel_size

    @property
    def cell_size(self) -> float:
        return CELL_VOXELS * self.voxel_size

    @cached_property
    def bounds(self) -> np.ndarray:
        """The volume's lowest and highest corner."""
        return np.reshape(self.settings.volume or (), (3, 2)).T

    @cached_property
    def cells(self) -> np.ndarray:
        return np.ceil((self.bounds[1] - self.bounds[0]) / self.cell_size - 1e-6).astype(np.int64)

    @cached_property
    def anchors(self) -> dict[int, np.ndarray]:
        """The (A, 3) edges of the anchors on each level that has any."""
        table = np.array(self.settings.anchors)
        levels = table[:, 0].astype(int) if self.settings.proposal.levels == 2 else np.full(len(table), 2)
        return {level: table[levels == level, 1:] for level in np.unique(levels).tolist()}

    @property
    def delta_count(self) -> int:
        recognition = self.settings.recognition
        return (6 + recognition.yaw) * recognition.regression

    def encoding(self, stage: Proposing | Recognising) -> Encoding:
        return Encoding(UNITS_PER_VOXEL / self.voxel_size, stage.projective, stage.scalar, stage.colour)

    def class_numbers(self, labels: Sequence[Label]) -> np.ndarray:
        """From 1, because 0 is the background."""
        return np.array([self.classes.index(label) + 1 for label in labels], np.int64)

    @cached_property
    def depth_range(self) -> DepthRange:
        """In millimetres: from near the camera to the volume's farthest corner."""
        farthest_mm = 1000 * float(np.linalg.norm(abs(self.bounds).max(axis=0)))
        return NEAREST_SHARE * farthest_mm, farthest_mm

    def check_reach(self, depths_mm: Iterable[np.ndarray], source: object) -> None:
        require_reach(depths_mm, self.depth_range, (0.5, 1.5), self.settings.depth_scale, source)

    def depth_scale(self, stated: Iterable[float | None], source: object) -> float | None:
        """As for a 2D model."""
        if self.scale_is_remembered:
            require_same_unit(self.settings.depth_scale, stated, source)
        return self.settings.depth_scale

    def for_testing(self, config: Path | None, overrides: Sequence[str]) -> Model3D:
        """With changed settings. Those that the weights depend on are refused."""
        given = self.settings.changed({"DEPTH_SCALE": None}).overridden(config and shipped.locate(config), overrides)
        settings = given.changed({"DEPTH_SCALE": given.depth_scale or self.settings.depth_scale})
        before, after = self.settings.as_json(), settings.as_json()
        changed = [key for key in ("VOXEL_SIZE", "ANCHORS", "CLASSES") if before[key] != after[key]]
        for group, free in TESTING_KEYS.items():
            keys = [
                key for key in before[group] if key not in free or (key in ("SVM", "REGRESSION") and after[group][key])
            ]
            changed += [f"{group}.{key}" for key in keys if before[group][key] != after[group][key]]
        if changed or not settings.volume:
            raise InputError(f"{(changed or ['VOLUME'])[0]} cannot be changed in this way after training")
        require_bounded(model := replace(self, settings=settings, scale_is_remembered=given.depth_scale is None))
        return model

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": KIND_3D,
            "classes": list(self.classes),
            "in_room": self.in_room,
            "size_limits": self.size_limits.tolist(),
            "settings": self.settings.as_json(),
        }

    @classmethod
    def from_json(cls, stored: Any, source: object) -> Model3D:
        with blaming(source, KeyError, TypeError, AttributeError, ValueError):
            if stored.get("kind") != KIND_3D:
                raise InputError(f"{source}: is not from train_dss.py")
            settings, limits = Settings3D().changed(stored["settings"], source), np.array(stored["size_limits"], float)
            return cls(
                tuple(stored["classes"]), stored["in_room"], settings, limits.reshape(len(stored["classes"]), 2, 6)
            )


def require_bounded(model: Model3D) -> None:
    if (count := np.prod(CELL_VOXELS * model.cells.astype(float))) > MOST_VOXELS:
        raise InputError(
            f"VOLUME has {count:,.0f} voxels, and the limit is {MOST_VOXELS:,}. Raise VOXEL_SIZE, in metres."
        )


def proportions(solids: np.ndarray) -> np.ndarray:
    """(N, 6): the shorter and the longer level edge, the height, and the ratio of each pair of those."""
    edges = np.column_stack([np.sort(solids[:, SIZE][:, :2], axis=1), solids[:, SIZE][:, 2]])
    return np.hstack([edges, edges / np.roll(edges, -1, axis=1)])
