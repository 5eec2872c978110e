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
def window_maximum(features: np.ndarray, image: int, channel: int, window: tuple) -> tuple[float, int]:
    """The first largest value in row-major order, and its offset."""
    best, source = float32(0), -1
    for y in range(window[0], window[1]):
        for x in range(window[2], window[3]):
            value = features[image, channel, y, x]
            if source < 0 or value > best:
                best, source = value, y * features.shape[3] + x
    return best, source


@kernel
def forward(features: np.ndarray, rois: np.ndarray, scale: float, pooled: np.ndarray, sources: np.ndarray) -> None:
    regions, channels, rows, columns = pooled.shape
    for region in range(regions):
        image = int(rois[region, 0])
        for row in range(rows):
            for column in range(columns):
                window = bin_window(rois, (region, row, column), scale, (rows, columns), features.shape[2:])
                for channel in range(channels):
                    place = (region, channel, row, column)
                    pooled[place], sources[place] = window_maximum(features, image, channel, window)


@kernel
def backward(pooled_diff: np.ndarray, rois: np.ndarray, sources: np.ndarray, features_diff: np.ndarray) -> None:
    features_diff[:] = 0
    for region in range(len(rois)):
        for channel in range(pooled_diff.shape[1]):
            plane = features_diff[int(rois[region, 0]), channel].ravel()
            for source, gradient in zip(sources[region, channel].flat, pooled_diff[region, channel].flat):  # noqa: B905
                if source >= 0:
                    plane[int(source)] += gradient
