"""Decoding, sorting and thinning the proposals on the card. Only the survivors come back."""

from typing import Any

import numpy as np
from numba import cuda, float32, int32

from rgbd_rcnn.ops.cuda.launching import THREADS, kernel, launch
from rgbd_rcnn.ops.cuda.nms import Suppressor
from rgbd_rcnn.ops.proposals import DROPPED, ProposalRules, decode_candidate


class Proposer:
    """Called like `ops.proposals.propose`. It keeps its device memory for as long as the anchors stay the same."""

    def __init__(self) -> None:
        self._anchors: np.ndarray | None = None
        self._limits = (0, 0)

    def __call__(self, anchors: np.ndarray, maps: tuple, im_info: np.ndarray, rules: ProposalRules) -> np.ndarray:
        count = len(anchors)
        before, after = rules.limits(count)
        if anchors is not self._anchors:
            self._anchors, self._device_anchors = anchors, cuda.to_device(anchors)
            self._candidates = cuda.device_array((count, 5), np.float32)
        if (before, after) != self._limits:
            self._limits, self._suppress = (before, after), Suppressor(before)
            self._sorted, self._survivors = (cuda.device_array((rows, 5), np.float32) for rows in (before, after))
        launch(decode_kernel, count, self._device_anchors, maps, rules.bounds(im_info), self._candidates)
        launch(sort_kernel, count, self._candidates, self._sorted)
        self._suppress(self._sorted, before, rules.nms_thresh, self._survivors)
        survivors = self._survivors.copy_to_host()
        return survivors[survivors[:, 4] >= 0]


@kernel
def decode_kernel(anchors: Any, maps: tuple, bounds: tuple, candidates: Any) -> None:
    index = cuda.grid(1)
    if index < anchors.shape[0]:
        decode_candidate(index, anchors, maps, bounds, candidates)


@kernel
def sort_kernel(candidates: Any, best: Any) -> None:
    """Copies the best rows of `candidates` to `best`, in order; equal scores keep theirs.

    Each thread counts the rows that come before its own. That takes one launch where a sorting network takes
    about a hundred, and a block stops as soon as none of its rows can be among the best.
    """
    scores = cuda.shared.array(THREADS, float32)
    index, count = cuda.grid(1), candidates.shape[0]
    score = candidates[index, 4] if index < count else float32(2 * DROPPED)
    rank = int32(0)
    for first in range(0, count, THREADS):
        other = first + cuda.threadIdx.x
        scores[cuda.threadIdx.x] = candidates[other, 4] if other < count else float32(2 * DROPPED)
        cuda.syncthreads()
        earlier = int32(min(index - first, THREADS))
        for offset in range(THREADS):
            rank = int32(rank + ((scores[offset] > score) | ((scores[offset] == score) & (int32(offset) < earlier))))
        if cuda.syncthreads_and(int32(rank >= best.shape[0])):
            return
    if index < count and rank < best.shape[0]:
        for column in range(5):
            best[rank, column] = candidates[index, column]
