"""Moving channels between Caffe's place, the second axis, and the last."""

import numpy as np
from numba import prange

from rgbd_rcnn.ops.kernels import parallel_kernel

_BLOCK = 32


def to_channels_last(source: np.ndarray, result: np.ndarray) -> np.ndarray:
    count, channels = source.shape[:2]
    _transpose(source.reshape(count, channels, -1), result.reshape(count, -1, channels), False)
    return result


def to_channels_first(source: np.ndarray, result: np.ndarray, add: bool = False) -> None:
    count, channels = result.shape[:2]
    _transpose(source.reshape(count, -1, channels), result.reshape(count, channels, -1), add)


@parallel_kernel
def _transpose(source: np.ndarray, result: np.ndarray, add: bool) -> None:
    count, rows, columns = source.shape
    down, across = -(-rows // _BLOCK), -(-columns // _BLOCK)
    for job in prange(count * down * across):
        index, block = divmod(np.int64(job), down * across)
        top, left = np.uint64(block // across * _BLOCK), np.uint64(block % across * _BLOCK)
        for column in range(left, min(left + np.uint64(_BLOCK), np.uint64(columns))):
            for row in range(top, min(top + np.uint64(_BLOCK), np.uint64(rows))):
                value = source[index, row, column]
                result[index, column, row] = result[index, column, row] + value if add else value
