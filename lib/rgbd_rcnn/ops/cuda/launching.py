"""How CUDA kernels are compiled and started. They run on the legacy default stream, in order with Caffe's."""

from typing import Any

import numpy as np
from numba import cuda

from rgbd_rcnn.ops.kernels import element

# Numba warns of small grids, which are as small as the work.
cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False

THREADS = 128

kernel = cuda.jit(cache=True)


def launch(function: Any, count: int, *arguments: Any) -> None:
    """Runs at least `count` threads."""
    function[-(-count // THREADS), THREADS](*arguments)


def clear(values: Any) -> None:
    """Zeroes an (N, C, H, W) array."""
    launch(clear_kernel, values.size, values)


@element
def place_of(index: int, shape: tuple) -> tuple:
    """The four indices of an array's `index`th element."""
    # Division of 32-bit unsigned numbers is many times faster on a GPU than Python's, of signed 64-bit ones.
    rest, last = divmod(np.uint32(index), np.uint32(shape[3]))
    rest, third = divmod(rest, np.uint32(shape[2]))
    first, second = divmod(rest, np.uint32(shape[1]))
    return np.int32(first), np.int32(second), np.int32(third), np.int32(last)


@kernel
def clear_kernel(values: Any) -> None:
    index = cuda.grid(1)
    if index < values.size:
        values[place_of(index, values.shape)] = 0
