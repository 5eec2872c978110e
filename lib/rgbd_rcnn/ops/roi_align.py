"""Bilinear pooling of regions, after He et al., "Mask R-CNN". Each bin is the mean of 2 × 2 samples.

Shapes are those of `roi_pool`. Samples outside the map take the value at its edge.
"""

import math

import numpy as np
from numba import float32, int32

from rgbd_rcnn.ops.kernels import element, kernel

SAMPLES = 2
TAPS = (2 * SAMPLES) ** 2


@element
def _axis_tap(low: float, high: float, scale: float, tap: int, bins: int, limit: int) -> tuple[int, float]:
    """Along one axis there are two taps for each sample: the cells on either side of it."""
    position = low + (high + float32(1) - low) * (float32(tap // 2) + float32(0.5)) / float32(bins * SAMPLES)
    position = min(max(position * float32(scale) - float32(0.5), float32(0)), float32(limit - 1))
    before = int32(math.floor(position))
    share = position - float32(before)
    weight = share if tap % 2 else float32(1) - share
    return min(max(before + tap % 2, 0), limit - 1), weight / float32(SAMPLES)


@element
def bin_tap(rois: np.ndarray, place: tuple[int, int, int], tap: int, scale: float, bins: tuple, size: tuple) -> tuple:
    """Row, column and weight of one of the `TAPS` cells that make up the bin at `place`: (region, row, column)."""
    region, row, column = place
    side = 2 * SAMPLES
    y, y_weight = _axis_tap(rois[region, 2], rois[region, 4], scale, row * side + tap // side, bins[0], size[0])
    x, x_weight = _axis_tap(rois[region, 1], rois[region, 3], scale, column * side + tap % side, bins[1], size[1])
    return y, x, y_weight * x_weight


def forward(features: np.ndarray, rois: np.ndarray, scale: float, pooled: np.ndarray) -> None:
    _gather(np.ascontiguousarray(features.transpose(0, 2, 3, 1)), rois, scale, pooled)


def backward(pooled_diff: np.ndarray, rois: np.ndarray, scale: float, features_diff: np.ndarray) -> None:
    channels_last = features_diff.transpose(0, 2, 3, 1)
    summed = np.zeros(channels_last.shape, np.float32)
    _scatter(pooled_diff, rois, scale, summed)
    channels_last[:] = summed


# With channels last, each tap is one pass of vector instructions.
@kernel
def _gather(features: np.ndarray, rois: np.ndarray, scale: float, pooled: np.ndarray) -> None:
    regions, channels, rows, columns = pooled.shape
    total = np.empty(channels, np.float32)
    for place in np.ndindex(regions, rows, columns):
        total[:] = 0
        for tap in range(TAPS):
            y, x, weight = bin_tap(rois, place, tap, scale, (rows, columns), features.shape[1:3])
            cell = features[int(rois[place[0], 0]), y, x]
            for channel in range(channels):
                total[channel] += weight * cell[channel]
        for channel in range(channels):
            pooled[place[0], channel, place[1], place[2]] = total[channel]


@kernel
def _scatter(pooled_diff: np.ndarray, rois: np.ndarray, scale: float, features_diff: np.ndarray) -> None:
    regions, channels, rows, columns = pooled_diff.shape
    gradient = np.empty(channels, np.float32)
    for place in np.ndindex(regions, rows, columns):
        for channel in range(channels):
            gradient[channel] = pooled_diff[place[0], channel, place[1], place[2]]
        for tap in range(TAPS):
            y, x, weight = bin_tap(rois, place, tap, scale, (rows, columns), features_diff.shape[1:3])
            cell = features_diff[int(rois[place[0], 0]), y, x]
            for channel in range(channels):
                cell[channel] += weight * gradient[channel]
