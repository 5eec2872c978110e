"""From the classifier's outputs to final boxes."""

from dataclasses import dataclass

import numpy as np

from rgbd_rcnn.ops.boxes import decode
from rgbd_rcnn.ops.nms import best_first, suppress


@dataclass(frozen=True)
class DetectionRules:
    """With `nms_across_classes`, the thesis' way, the best `max_detections` are chosen before NMS, not after."""

    score_thresh: float
    nms: float
    nms_across_classes: bool
    max_detections: int


def select_detections(
    regions: np.ndarray, probabilities: np.ndarray, deltas: np.ndarray, size: tuple[int, int], rules: DetectionRules
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N, 4) pixel edges, scores, and class numbers from 0 without the background, best first.

    `regions` is (R, 4), inclusive, in the original image of `size` (width, height). `probabilities` is (R, K) and
    `deltas` (R, 4K), background first.
    """
    rows, classes = np.nonzero(probabilities[:, 1:] > rules.score_thresh)
    order = best_first(probabilities[rows, classes + 1])[: rules.max_detections if rules.nms_across_classes else None]
    rows, classes = rows[order], classes[order]
    shifts = deltas.reshape(-1, probabilities.shape[1], 4)[rows, classes + 1]
    boxes = decode(regions[rows], shifts, float(size[0]), float(size[1]))
    solid = np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(axis=1))
    # Moving each class to a place of its own makes one NMS act within classes.
    apart = boxes if rules.nms_across_classes else boxes + classes[:, None] * (max(size) + 2)
    kept = solid[suppress(apart[solid], rules.nms, 0.0 if rules.nms_across_classes else 1.0, rules.max_detections)]
    return boxes[kept], probabilities[rows[kept], classes[kept] + 1], classes[kept]
