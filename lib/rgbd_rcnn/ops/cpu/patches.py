"""Cutting a map into the patches under a sliding window, and adding them up again.

`patches` is (N, rows, columns, window height, window width, C). Outside the map, values are 0.
"""

import numpy as np
from numba import prange, uintp

from rgbd_rcnn.ops.kernels import parallel_kernel

Pair = tuple[int, int]


def cut(image: np.ndarray, stride: Pair, pad: Pair, patches: np.ndarray) -> None:
    _cut(*_as_runs(image, stride, pad, patches))


def paste(patches: np.ndarray, stride: Pair, pad: Pair, image: np.ndarray) -> None:
    """Sets `image` to the sum of the patches."""
    _paste(*_as_runs(image, stride, pad, patches))


def _as_runs(image: np.ndarray, stride: Pair, pad: Pair, patches: np.ndarray) -> tuple:
    """With channels last, each row of a patch is one run of a row of the image."""
    channels = image.shape[3]
    runs = patches.reshape(*patches.shape[:4], -1)
    return image.reshape(*image.shape[:2], -1), runs, stride[0], pad[0], stride[1] * channels, pad[1] * channels


# Unsigned indices spare Numba the test for negative ones, which would keep it from using vector instructions.
@parallel_kernel
def _cut(image: np.ndarray, runs: np.ndarray, stride_y: int, pad_y: int, stride_x: int, pad_x: int) -> None:
    count, rows, columns, height, length = runs.shape
    for job in prange(count * rows * columns):
        index, row, column = np.int64(job) // (rows * columns), np.int64(job) // columns % rows, np.int64(job) % columns
        start = column * stride_x - pad_x
        first, last = max(-start, 0), min(image.shape[2] - start, length)
        for line in range(height):
            y = row * stride_y - pad_y + line
            inside = 0 <= y < image.shape[1]
            if not inside or last - first < length:
                for place in range(length):
                    runs[index, row, column, line, place] = 0
            if inside:
                for place in range(first, last):
                    runs[index, row, column, line, uintp(place)] = image[index, y, uintp(start + place)]


@parallel_kernel
def _paste(image: np.ndarray, runs: np.ndarray, stride_y: int, pad_y: int, stride_x: int, pad_x: int) -> None:
    count, rows, columns, height, length = runs.shape
    for job in prange(count * image.shape[1]):
        index, y = np.int64(job) // image.shape[1], np.int64(job) % image.shape[1]
        for place in range(image.shape[2]):
            image[index, y, place] = 0
        for row in range(max((y + pad_y - height) // stride_y + 1, 0), min((y + pad_y) // stride_y + 1, rows)):
            line = y + pad_y - row * stride_y
            for column in range(columns):
                start = column * stride_x - pad_x
                for place in range(max(-start, 0), min(image.shape[2] - start, length)):
                    image[index, y, uintp(start + place)] += runs[index, row, column, line, uintp(place)]
