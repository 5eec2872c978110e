"""Greedy non-maximum suppression."""

import numpy as np

from rgbd_rcnn.ops.boxes import overlap
from rgbd_rcnn.ops.kernels import kernel


def best_first(scores: np.ndarray) -> np.ndarray:
    """Indices by falling score. Equal scores keep their order."""
    return np.argsort(-scores, kind="stable")


@kernel
def suppress(boxes: np.ndarray, threshold: float, pixel: float, limit: int) -> np.ndarray:
    """Indices of the first `limit` boxes that overlap no earlier survivor by more than `threshold`.

    `boxes` is (N, 4), best first.
    """
    kept = np.empty(min(limit, len(boxes)), np.int64)
    x1, y1, x2, y2 = [np.empty(len(kept), boxes.dtype) for _ in range(4)]
    count = 0
    for row in range(len(boxes)):
        if count == len(kept):
            break
        box = (boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3])
        # Counting the clashes, with no early exit, lets the loop use vector instructions.
        clashes = 0
        for other in range(count):
            clashes += overlap(box, (x1[other], y1[other], x2[other], y2[other]), pixel) > threshold
        if clashes == 0:
            kept[count] = row
            x1[count], y1[count], x2[count], y2[count] = box
            count += 1
    return kept[:count]
