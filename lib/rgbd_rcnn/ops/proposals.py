"""From the proposal net's maps to a short list of regions."""

from dataclasses import dataclass

import numpy as np
from numba import float32

from rgbd_rcnn.ops.boxes import box_at, decoded
from rgbd_rcnn.ops.kernels import element, kernel
from rgbd_rcnn.ops.nms import best_first, suppress

DROPPED = -1.0


@dataclass(frozen=True)
class ProposalRules:
    """`min_size` is in pixels of the original image. A count of 0 or less means no limit."""

    pre_nms_top_n: int = 6000
    post_nms_top_n: int = 300
    nms_thresh: float = 0.7
    min_size: float = 16

    def limits(self, anchor_count: int) -> tuple[int, int]:
        before = min(self.pre_nms_top_n, anchor_count) if self.pre_nms_top_n > 0 else anchor_count
        return before, min(self.post_nms_top_n, before) if self.post_nms_top_n > 0 else before

    def bounds(self, im_info: np.ndarray) -> tuple[np.float32, ...]:
        """The last column, the last row and the least size, in the scaled image."""
        height, width, scale = im_info
        return np.float32(width - 1), np.float32(height - 1), np.float32(self.min_size * scale)


@element
def decode_candidate(
    index: int, anchors: np.ndarray, maps: tuple[np.ndarray, np.ndarray], bounds: tuple, candidates: np.ndarray
) -> None:
    """Writes anchor `index`'s box and score to that row of `candidates`. A box that is too small scores `DROPPED`."""
    probabilities, deltas = maps
    per_cell = deltas.shape[1] // 4
    cell, anchor = index // per_cell, index % per_cell
    y, x = cell // deltas.shape[3], cell % deltas.shape[3]
    first = 4 * anchor
    shift = (deltas[0, first, y, x], deltas[0, first + 1, y, x], deltas[0, first + 2, y, x], deltas[0, first + 3, y, x])
    box = decoded(box_at(anchors, index), shift, bounds[0], bounds[1])
    score = probabilities[0, per_cell + anchor, y, x]
    # Every comparison is false for NaN, so a diverged net proposes nothing.
    usable = box[2] - box[0] + float32(1) >= bounds[2] and box[3] - box[1] + float32(1) >= bounds[2] and score >= 0
    for corner in range(4):
        candidates[index, corner] = box[corner]
    candidates[index, 4] = score if usable else float32(DROPPED)


@kernel
def decode_candidates(anchors: np.ndarray, maps: tuple[np.ndarray, np.ndarray], bounds: tuple) -> np.ndarray:
    candidates = np.empty((len(anchors), 5), np.float32)
    for index in range(len(anchors)):
        decode_candidate(index, anchors, maps, bounds, candidates)
    return candidates


def propose(
    anchors: np.ndarray, maps: tuple[np.ndarray, np.ndarray], im_info: np.ndarray, rules: ProposalRules
) -> np.ndarray:
    """(R, 5) inclusive boxes and their scores, best first.

    `maps` are the (1, 2A, H, W) probabilities, background first, and the (1, 4A, H, W) deltas. `im_info` is the
    scaled image's height and width, and its scale.
    """
    before, after = rules.limits(len(anchors))
    candidates = decode_candidates(anchors, maps, rules.bounds(im_info))
    scores = candidates[:, 4]
    least = max(np.partition(scores, -before)[-before], 0)
    candidates = candidates[scores >= least]
    candidates = candidates[best_first(candidates[:, 4])[:before]]
    return candidates[suppress(candidates, np.float32(rules.nms_thresh), np.float32(1), after)]
