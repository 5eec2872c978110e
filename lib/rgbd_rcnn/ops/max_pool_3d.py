"""3D max pooling. Volumes are (A, X, Y, Z, B), and the channels may be part of A or of B.

`window` is the size, stride and padding. `sources` has the result's shape, and numbers each first maximum's place in
its window, so a window has at most 6 voxels a side.
"""

import numpy as np
from numba import prange

from rgbd_rcnn.ops.kernels import element, kernel, parallel_kernel

Window = tuple[int, int, int]
LARGEST_SIZE = 6


def pooled_sides(sides: tuple[int, ...], window: Window) -> tuple[int, ...]:
    size, stride, pad = window
    return tuple((side + 2 * pad - size) // stride + 1 for side in sides)


@element
def tap_place(place: tuple[int, int, int], tap: int, window: Window, sides: tuple) -> tuple[int, int, int, bool]:
    """The voxel that is number `tap` in the window at `place`, and whether it lies in the volume."""
    size, stride, pad = window
    x = place[0] * stride - pad + tap // (size * size)
    y = place[1] * stride - pad + tap // size % size
    z = place[2] * stride - pad + tap % size
    return x, y, z, (min(x, y, z) >= 0) & (x < sides[0]) & (y < sides[1]) & (z < sides[2])


@parallel_kernel
def forward(volume: np.ndarray, window: Window, pooled: np.ndarray, sources: np.ndarray) -> None:
    for job in prange(pooled.shape[0] * pooled.shape[1]):
        index, row = divmod(np.int64(job), pooled.shape[1])
        _pool_slice(volume[index], row, window, pooled[index, row], sources[index, row])


@kernel
def _pool_slice(volume: np.ndarray, row: int, window: Window, pooled: np.ndarray, sources: np.ndarray) -> None:
    pooled[:], sources[:] = -np.inf, 0
    for column, tap in np.ndindex(len(pooled), window[0] ** 3):
        x, y, lowest, _ = tap_place((row, column, 0), tap, window, volume.shape)
        for level in range(pooled.shape[1] if 0 <= x < volume.shape[0] and 0 <= y < volume.shape[1] else 0):
            z = lowest + level * window[1]
            for lane in range(pooled.shape[2] if 0 <= z < volume.shape[2] else 0):
                value, best, source = volume[x, y, z, lane], pooled[column, level, lane], sources[column, level, lane]
                sources[column, level, lane] = np.uint8(tap) if value > best else source
                pooled[column, level, lane] = value if value > best else best


@parallel_kernel
def backward(pooled_diff: np.ndarray, window: Window, sources: np.ndarray, volume_diff: np.ndarray) -> None:
    for index in prange(len(pooled_diff)):
        _route(pooled_diff[index], window, sources[index], volume_diff[index])


@kernel
def _route(pooled_diff: np.ndarray, window: Window, sources: np.ndarray, volume_diff: np.ndarray) -> None:
    volume_diff[:] = 0
    shifts = np.empty((window[0] ** 3, 3), np.int64)
    for tap in range(len(shifts)):
        shifts[tap] = tap_place((0, 0, 0), tap, window, volume_diff.shape)[:3]
    for row, column, level in np.ndindex(pooled_diff.shape[:3]):
        for lane in range(pooled_diff.shape[3]):
            gradient = pooled_diff[row, column, level, lane]
            if gradient != 0:
                tap = sources[row, column, level, lane]
                x, y, z = shifts[tap, 0], shifts[tap, 1], shifts[tap, 2]
                volume_diff[row * window[1] + x, column * window[1] + y, level * window[1] + z, lane] += gradient
