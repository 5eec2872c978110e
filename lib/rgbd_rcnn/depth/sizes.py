"""Telling look-alike classes apart by size. Depth takes a box from pixels to millimetres.

A detection loses score if its class never had such a size in training, and the other classes in its place gain.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rgbd_rcnn.ops.boxes import overlaps
from rgbd_rcnn.ops.kernels import kernel

GRID, MIDDLE, BORDER_PIXELS = 7, 0.6, 2
FEWEST_EXAMPLES, MOST_EXAMPLES = 3, 128
TOLERANCE = 0.06
"""The deviation of log size around each example, if there are `MOST_EXAMPLES`. With fewer it is wider."""
LEAST_FIT = 0.003
RIVAL_OVERLAP = 0.7


@kernel
def box_sizes_mm(boxes: np.ndarray, depth_mm: np.ndarray, focal_length: float) -> np.ndarray:
    """(N, 2): the shorter and the longer side, at the median depth of the box's middle.

    They are NaN if that has only holes, or if the picture's edge may cut the object.
    """
    sizes, seen = np.full((len(boxes), 2), np.nan), np.empty(GRID * GRID)
    height, width = depth_mm.shape
    shares = np.linspace(0.5 - MIDDLE / 2, 0.5 + MIDDLE / 2, GRID)
    for number in range(len(boxes)):
        left, top, right, bottom = boxes[number]
        if min(left, top, width - right, height - bottom) >= BORDER_PIXELS and right > left and bottom > top:
            count = 0
            for down in shares:
                for across in shares:
                    seen[count] = depth_mm[int(top + down * (bottom - top)), int(left + across * (right - left))]
                    count += seen[count] > 0
            if count:
                mm_per_pixel = np.median(seen[:count]) / focal_length
                sizes[number, 0] = mm_per_pixel * min(right - left, bottom - top)
                sizes[number, 1] = mm_per_pixel * max(right - left, bottom - top)
    return sizes


@dataclass(frozen=True, eq=False)
class ClassSizes:
    """`examples_mm` has an (N, 2) array of `box_sizes_mm` for each class.

    `focal_length` is the training camera's for pictures of `picture_size` (width, height). It is only a stand-in unless
    `is_calibrated`, and then the sizes hold for that camera alone.
    """

    examples_mm: Sequence[np.ndarray]
    focal_length: float
    picture_size: tuple[int, int]
    is_calibrated: bool

    def rescored(
        self,
        boxes: np.ndarray,
        scores: np.ndarray,
        classes: np.ndarray,
        depth_mm: np.ndarray,
        camera: np.ndarray | None,
    ) -> np.ndarray:
        """The scores stay as they are if the focal length is unknown."""
        if camera is not None and self.is_calibrated:
            focal_length = float(camera[0, 0])
        elif depth_mm.shape[::-1] == self.picture_size:
            focal_length = self.focal_length
        else:
            return scores
        logs = np.log(box_sizes_mm(boxes, depth_mm, focal_length))
        fits = self._densities(logs, classes) / self._usual_densities[classes]
        weighed = scores * np.sqrt(np.where(np.isnan(fits), 1, fits.clip(LEAST_FIT, 1)))
        rivals = overlaps(boxes, boxes, 0.0) > RIVAL_OVERLAP
        before, after = (np.einsum("ij,j->i", rivals, values) for values in (scores, weighed))
        # What the rivals leave of a probability of 1 is the background's, which has no size.
        shared = np.minimum(weighed * np.maximum(before, 1) / (after + np.maximum(1 - before, 0)), 1)
        return np.where(np.isnan(fits), scores, shared)

    def as_json(self) -> dict[str, Any]:
        camera = {"focal_length": self.focal_length, "picture_size": self.picture_size}
        examples_mm = [sizes.round(1).tolist() for sizes in self.examples_mm]
        return camera | {"is_calibrated": self.is_calibrated, "examples_mm": examples_mm}

    @classmethod
    def from_json(cls, stored: Any) -> ClassSizes:
        examples_mm = [np.array(sizes, float).reshape(-1, 2)[:MOST_EXAMPLES] for sizes in stored["examples_mm"]]
        width, height = stored["picture_size"]
        return cls(examples_mm, float(stored["focal_length"]), (width, height), bool(stored["is_calibrated"]))

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """The examples' logs, padded to (K, MOST_EXAMPLES, 2), and each class' count."""
        logs = np.zeros((len(self.examples_mm), MOST_EXAMPLES, 2))
        for row, sizes in zip(logs, self.examples_mm, strict=True):
            row[: len(sizes)] = np.log(np.maximum(sizes, 0.1))
        return logs, np.array([len(sizes) for sizes in self.examples_mm])

    @cached_property
    def _usual_densities(self) -> np.ndarray:
        """At each class' own examples. It is NaN for a class with too few, which is then never held to a size."""
        usual = np.full(len(self.examples_mm), np.nan)
        for number, (logs, count) in enumerate(zip(*self._table, strict=True)):
            if count >= FEWEST_EXAMPLES:
                usual[number] = np.median(self._densities(logs[:count], np.full(count, number)))
        return usual

    def _densities(self, logs: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return _kernel_sums(logs, classes, *self._table)


@kernel
def _kernel_sums(logs: np.ndarray, classes: np.ndarray, examples: np.ndarray, counts: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(logs))
    for row, number in enumerate(classes):
        variance = TOLERANCE**2 * np.sqrt(MOST_EXAMPLES / max(counts[number], 1))
        for short, long in examples[number, : counts[number]]:
            sums[row] += np.exp(-((logs[row, 0] - short) ** 2 + (logs[row, 1] - long) ** 2) / (2 * variance))
    return sums
