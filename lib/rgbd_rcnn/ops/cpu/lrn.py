"""ZF's local response normalisation: x / (1 + alpha · the mean of x² over 3 × 3 places)^0.75, in each channel.

Maps are (N, H, W · C). `roots` has their shape, and holds the bracket to the power of -0.25.
"""

import math

import numpy as np
from numba import float32, prange, uintp
from numba.extending import register_jitable

from rgbd_rcnn.ops.kernels import parallel_kernel

SIZE, BETA = 3, 0.75


@register_jitable
def _across(columns: np.ndarray, place: int, channels: int) -> float:
    return columns[place] + columns[uintp(place + channels)] + columns[uintp(place + 2 * channels)]


@parallel_kernel
def forward(image: np.ndarray, channels: int, alpha: float, result: np.ndarray, roots: np.ndarray) -> None:
    count, height, length = image.shape
    weight = float32(alpha / SIZE**2)
    for job in prange(count * height):
        index, row = divmod(np.int64(job), height)
        columns = np.zeros(length + 2 * channels, np.float32)
        for y in range(max(row - 1, 0), min(row + 2, height)):
            for place in range(length):
                columns[uintp(place + channels)] += image[index, y, place] * image[index, y, place]
        for place in range(length):
            root = float32(1) / math.sqrt(math.sqrt(float32(1) + weight * _across(columns, place, channels)))
            roots[index, row, place] = root
            result[index, row, place] = image[index, row, place] * root * root * root


@parallel_kernel
def backward(
    result_diff: np.ndarray, image: np.ndarray, channels: int, alpha: float, roots: np.ndarray, image_diff: np.ndarray
) -> None:
    count, height, length = image.shape
    weight = float32(2 * BETA * alpha / SIZE**2)
    for job in prange(count * height):
        index, row = divmod(np.int64(job), height)
        columns = np.zeros(length + 2 * channels, np.float32)
        for y in range(max(row - 1, 0), min(row + 2, height)):
            for place in range(length):
                root = roots[index, y, place]
                factor = root * root * root
                columns[uintp(place + channels)] += (
                    result_diff[index, y, place] * image[index, y, place] * factor * factor * root
                )
        for place in range(length):
            root = roots[index, row, place]
            through_mean = weight * image[index, row, place] * _across(columns, place, channels)
            image_diff[index, row, place] = result_diff[index, row, place] * root * root * root - through_mean
