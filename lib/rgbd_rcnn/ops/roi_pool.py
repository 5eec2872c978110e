"""Max pooling of regions, as in Girshick's "Fast R-CNN".

`features` is (N, C, H, W), `rois` is (R, 5) of batch index and inclusive box, and `pooled` is (R, C, P, Q).
`sources` has `pooled`'s shape, and holds each maximum's offset y * W + x, or -1 for an empty bin.
"""

import math

import numpy as np
from numba import float32, int32

from rgbd_rcnn.ops.kernels import element, kernel


@element
def _nearest_cell(coordinate: float, scale: float) -> int:
    """Rounds halves away from zero, as C does."""
    scaled = float32(coordinate) * float32(scale)
    return int32(math.copysign(math.floor(abs(scaled) + 0.5), scaled))


@element
def _span(low: float, high: float, scale: float, index: int, bins: int, limit: int) -> tuple[int, int]:
    start = _nearest_cell(low, scale)
    size = float32(max(_nearest_cell(high, scale) - start + 1, 1)) / float32(bins)
    first = int32(math.floor(float32(index) * size)) + start
    last = int32(math.ceil(float32(index + 1) * size)) + start
    return min(max(first, 0), limit), min(max(last, 0), limit)


@element
def bin_window(rois: np.ndarray, place: tuple[int, int, int], scale: float, bins: tuple, size: tuple) -> tuple:
    """First row, end row, first column and end column of the bin at `place`: (region, row, column)."""
    region, row, column = place
    top, bottom = _span(rois[region, 2], rois[region, 4], scale, row, bins[0], size[0])
    left, right = _span(rois[region, 1], rois[region, 3], scale, column, bins[1], size[1])
    return top, bottom, left, right


@element
def larger(best: float, source: int, value: float, offset: int) -> tuple[float, int]:
    """One step of the search for a bin's first maximum, which starts from a `source` of -1."""
    taken = (source < 0) | (value > best)
    return value if taken else best, int32(offset) if taken else int32(source)


def forward(features: np.ndarray, rois: np.ndarray, scale: float, pooled: np.ndarray, sources: np.ndarray) -> None:
    _pool(np.ascontiguousarray(features.transpose(0, 2, 3, 1)), rois, scale, pooled, sources)


# With channels last, each cell is one pass of vector instructions.
@kernel
def _pool(features: np.ndarray, rois: np.ndarray, scale: float, pooled: np.ndarray, sources: np.ndarray) -> None:
    regions, channels, rows, columns = pooled.shape
    best, source = np.empty(channels, np.float32), np.empty(channels, np.int32)
    for place in np.ndindex(regions, rows, columns):
        top, bottom, left, right = bin_window(rois, place, scale, (rows, columns), features.shape[1:3])
        best[:], source[:] = 0, -1
        for y in range(top, bottom):
            for x in range(left, right):
                cell, offset = features[int(rois[place[0], 0]), y, x], y * features.shape[2] + x
                for channel in range(channels):
                    best[channel], source[channel] = larger(best[channel], source[channel], cell[channel], offset)
        for channel in range(channels):
            pooled[place[0], channel, place[1], place[2]] = best[channel]
            sources[place[0], channel, place[1], place[2]] = source[channel]


@kernel
def backward(pooled_diff: np.ndarray, rois: np.ndarray, sources: np.ndarray, features_diff: np.ndarray) -> None:
    features_diff[:] = 0
    for region in range(len(rois)):
        for channel in range(pooled_diff.shape[1]):
            plane = features_diff[int(rois[region, 0]), channel].ravel()
            for source, gradient in zip(sources[region, channel].flat, pooled_diff[region, channel].flat):  # noqa: B905
                if source >= 0:
                    plane[int(source)] += gradient
