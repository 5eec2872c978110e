"""Greedy NMS in two steps: a table of which boxes clash, a bit each, and then one block that walks through it."""

from typing import Any

import numpy as np
from numba import cuda, float32, int32, uint64

from rgbd_rcnn.ops.boxes import box_at, overlap
from rgbd_rcnn.ops.cuda.launching import kernel

BITS = 64
WALKERS = 256


class Suppressor:
    """Holds the device memory for up to `capacity` boxes."""

    def __init__(self, capacity: int) -> None:
        words = -(-capacity // BITS)
        self._clashes = cuda.device_array((capacity, words), "uint64")
        self._removed = cuda.device_array(words, "uint64")

    def __call__(self, boxes: Any, count: int, threshold: float, survivors: Any) -> None:
        """Of the first `count` rows of `boxes` (inclusive box and score, best first), copies the survivors.

        `survivors` is filled as far as they go. A negative score ends either list.
        """
        words = -(-count // BITS)
        clash_kernel[(words, words), BITS](boxes, count, np.float32(threshold), self._clashes)
        walk_kernel[1, WALKERS](boxes, count, self._clashes, self._removed, survivors)


@kernel
def clash_kernel(boxes: Any, count: int, threshold: float, clashes: Any) -> None:
    """Bit b of `clashes[row, word]` says whether box `row` overlaps box `word * BITS + b` too much."""
    word, row = cuda.blockIdx.x, cuda.blockIdx.y * BITS + cuda.threadIdx.x
    if word >= cuda.blockIdx.y and row < count:
        box, bits = box_at(boxes, row), uint64(0)
        for bit in range(min(BITS, count - word * BITS)):
            if overlap(box, box_at(boxes, uint64(word * BITS + bit)), float32(1)) > threshold:
                bits |= uint64(1) << uint64(bit)
        clashes[row, word] = bits


@kernel
def walk_kernel(boxes: Any, count: int, clashes: Any, removed: Any, survivors: Any) -> None:
    """Takes `BITS` boxes at a time. One thread settles which of them survive, then all strike out later boxes."""
    within = cuda.shared.array(BITS, uint64)
    usable = cuda.shared.array(BITS, int32)
    chosen = cuda.shared.array(BITS, int32)
    chosen_count = cuda.shared.array(1, int32)
    thread, words, limit = cuda.threadIdx.x, (count + BITS - 1) // BITS, survivors.shape[0]
    for word in range(thread, words, WALKERS):
        removed[word] = 0
    total = 0
    for word in range(words):
        if thread < BITS:
            row = word * BITS + thread
            usable[thread] = row < count and boxes[row, 4] >= 0
            within[thread] = clashes[row, word] if row < count else uint64(0)
        cuda.syncthreads()
        if thread == 0:
            struck, found = removed[word], 0
            for bit in range(BITS):
                if usable[bit] and not struck >> uint64(bit) & uint64(1) and total + found < limit:
                    chosen[found] = word * BITS + bit
                    struck |= within[bit]
                    found += 1
            chosen_count[0] = found
        cuda.syncthreads()
        found = chosen_count[0]
        if thread < found:
            for column in range(5):
                survivors[total + thread, column] = boxes[chosen[thread], column]
        total += found
        if total == limit:
            break
        for later in range(word + 1 + thread, words, WALKERS):
            struck = removed[later]
            for index in range(found):
                struck |= clashes[chosen[index], later]
            removed[later] = struck
        cuda.syncthreads()
    for row in range(total + thread, limit, WALKERS):
        survivors[row, 4] = -1
