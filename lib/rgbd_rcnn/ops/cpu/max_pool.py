"""Max pooling. `window` is the size, stride and padding, the same along both axes.

`sources` has `pooled`'s shape, and holds the place y * W + x of each window's first maximum.
"""

import numpy as np
from numba import prange

from rgbd_rcnn.ops.kernels import parallel_kernel

Window = tuple[int, int, int]


def pooled_side(side: int, window: Window, round_up: bool) -> int:
    """As in Caffe, the last window starts inside the image, if there is padding."""
    size, stride, pad = window
    count = (side + 2 * pad - size + (stride - 1) * round_up) // stride + 1
    return count - (pad > 0 and (count - 1) * stride >= side + pad)


@parallel_kernel
def forward(image: np.ndarray, window: Window, pooled: np.ndarray, sources: np.ndarray) -> None:
    (size, stride, pad), (count, height, width, channels), rows = window, image.shape, pooled.shape[1]
    for job in prange(count * rows):
        index, row = divmod(np.int64(job), rows)
        best, source = np.empty(channels, np.float32), np.empty(channels, np.int32)
        for column in range(pooled.shape[2]):
            for channel in range(channels):
                best[channel], source[channel] = -np.inf, -1
            for y in range(max(row * stride - pad, 0), min(row * stride - pad + size, height)):
                for x in range(max(column * stride - pad, 0), min(column * stride - pad + size, width)):
                    for channel in range(channels):
                        value, before = image[index, y, x, channel], source[channel]
                        larger = value > best[channel]
                        source[channel] = before + np.int32(larger) * (np.int32(y * width + x) - before)
                        best[channel] = max(best[channel], value)
            for channel in range(channels):
                pooled[index, row, column, channel] = best[channel]
                sources[index, row, column, channel] = source[channel]


@parallel_kernel
def backward(pooled_diff: np.ndarray, window: Window, sources: np.ndarray, image_diff: np.ndarray) -> None:
    (size, stride, pad), (count, height, width, channels), rows = window, image_diff.shape, sources.shape[1]
    for job in prange(count * height):
        index, y = divmod(np.int64(job), height)
        for x in range(width):
            for channel in range(channels):
                image_diff[index, y, x, channel] = 0
        for row in range(max((y + pad - size) // stride + 1, 0), min((y + pad) // stride + 1, rows)):
            for column in range(sources.shape[2]):
                for x in range(max(column * stride - pad, 0), min(column * stride - pad + size, width)):
                    for channel in range(channels):
                        chosen = np.float32(sources[index, row, column, channel] == np.int32(y * width + x))
                        image_diff[index, y, x, channel] += chosen * pooled_diff[index, row, column, channel]
