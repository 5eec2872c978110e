"""3D max pooling, with a thread for each result. The channels are part of the first axis."""

import math
from typing import Any

from numba import cuda, float32

from rgbd_rcnn.ops.cuda.launching import clear, kernel, launch, place_of
from rgbd_rcnn.ops.max_pool_3d import Window, tap_place


def forward(volume: Any, window: Window, pooled: Any, sources: Any) -> None:
    launch(forward_kernel, pooled.size, volume, window, pooled, sources)


def backward(pooled_diff: Any, window: Window, sources: Any, volume_diff: Any) -> None:
    clear(volume_diff.reshape(volume_diff.shape[:4]))
    launch(backward_kernel, pooled_diff.size, pooled_diff, window, sources, volume_diff)


@kernel
def forward_kernel(volume: Any, window: Window, pooled: Any, sources: Any) -> None:
    number = cuda.grid(1)
    if number < pooled.size:
        index, row, column, level = place_of(number, pooled.shape)
        best, source = float32(-math.inf), 0
        for tap in range(window[0] ** 3):
            x, y, z, inside = tap_place((row, column, level), tap, window, volume.shape[1:4])
            if inside and volume[index, x, y, z, 0] > best:
                best, source = volume[index, x, y, z, 0], tap
        pooled[index, row, column, level, 0], sources[index, row, column, level, 0] = best, source


@kernel
def backward_kernel(pooled_diff: Any, window: Window, sources: Any, volume_diff: Any) -> None:
    number = cuda.grid(1)
    if number < pooled_diff.size:
        index, row, column, level = place_of(number, pooled_diff.shape)
        tap = int(sources[index, row, column, level, 0])
        x, y, z, inside = tap_place((row, column, level), tap, window, volume_diff.shape[1:4])
        if inside:
            cuda.atomic.add(volume_diff, (index, x, y, z, 0), pooled_diff[index, row, column, level, 0])
