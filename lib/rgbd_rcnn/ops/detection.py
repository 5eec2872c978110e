"""From the classifier's outputs to final boxes."""

from dataclasses import dataclass

import numpy as np

from rgbd_rcnn.ops.boxes import clip, decode
from rgbd_rcnn.ops.nms import best_first, suppress

CANDIDATES_PER_DETECTION = 6


@dataclass(frozen=True)
class DetectionRules:
    """With `nms_across_classes`, the thesis' way, the best `max_detections` are chosen before NMS, not after."""

    score_thresh: float
    nms: float
    nms_across_classes: bool
    max_detections: int

    @property
    def most_candidates(self) -> int:
        """How many of a one-stage net's pairs of box and class go into NMS."""
        return self.max_detections * (1 if self.nms_across_classes else CANDIDATES_PER_DETECTION)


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
    return _thinned(boxes, probabilities[rows, classes + 1], classes, size, rules)


def select_boxes(
    boxes: np.ndarray, probabilities: np.ndarray, size: tuple[int, int], rules: DetectionRules
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same, from a one-stage net's (R, 4) pixel edges and (R, K) scores, which have no background."""
    rows, classes = np.nonzero(probabilities > rules.score_thresh)
    order = best_first(probabilities[rows, classes])[: rules.most_candidates]
    rows, classes = rows[order], classes[order]
    return _thinned(clip(boxes[rows], *size), probabilities[rows, classes], classes, size, rules)


def _thinned(
    boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray, size: tuple[int, int], rules: DetectionRules
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    solid = np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(axis=1))
    # Moving each class to a place of its own makes one NMS act within classes.
    apart = boxes if rules.nms_across_classes else boxes + classes[:, None] * (max(size) + 2)
    kept = solid[suppress(apart[solid], rules.nms, 0.0 if rules.nms_across_classes else 1.0, rules.max_detections)]
    return boxes[kept], scores[kept], classes[kept]
