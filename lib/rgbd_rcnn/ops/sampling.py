"""Labelling candidates by their overlap with ground truth, and drawing a batch. Nothing here depends on 2D."""

import numpy as np

from rgbd_rcnn.ops.kernels import kernel


@kernel
def best_matches(overlaps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of (candidates, objects) overlaps: its best object, that overlap, and whether no other
    candidate overlaps some object more. An object that nothing overlaps has no best candidate.
    """
    count, object_count = overlaps.shape
    matches, best = np.zeros(count, np.int64), np.zeros(count)
    object_best = np.zeros(object_count)
    for row in range(count):
        for column in range(object_count):
            object_best[column] = max(object_best[column], overlaps[row, column])
            if overlaps[row, column] > best[row]:
                matches[row], best[row] = column, overlaps[row, column]
    is_best = np.zeros(count, np.bool_)
    for row in range(count):
        for column in range(object_count):
            is_best[row] |= overlaps[row, column] == object_best[column] and object_best[column] > 0
    return matches, best, is_best


def draw_batch(
    positive: np.ndarray, negative: np.ndarray, size: int, most_positive: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Indices of up to `most_positive` positives, and of negatives that fill the batch, from two masks."""
    positives = _draw(np.flatnonzero(positive), most_positive, rng)
    return positives, _draw(np.flatnonzero(negative), size - len(positives), rng)


def _draw(indices: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    return indices if len(indices) <= limit else rng.choice(indices, limit, replace=False)
