"""Matrix products by Caffe's own OpenBLAS, shared out among Numba's threads.

Two thread pools would spin against each other, so callers use `one_blas_thread`.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy_openblas32
from llvmlite import binding
from numba import float32, get_num_threads, int32, prange, types, uintp
from numba.extending import register_jitable

from rgbd_rcnn.ops.kernels import parallel_kernel

_ROW_MAJOR, _AS_IS, _TRANSPOSED = 101, 111, 112

binding.add_symbol("rgbd_rcnn_sgemm", ctypes.cast(scipy_openblas32.dll.scipy_cblas_sgemm, ctypes.c_void_p).value)
_sgemm = types.ExternalFunction(
    "rgbd_rcnn_sgemm", types.void(*[int32] * 6, float32, uintp, int32, uintp, int32, float32, uintp, int32)
)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    before = scipy_openblas32.dll.scipy_openblas_get_num_threads()
    scipy_openblas32.dll.scipy_openblas_set_num_threads(1)
    try:
        yield
    finally:
        scipy_openblas32.dll.scipy_openblas_set_num_threads(before)


def multiply(left: np.ndarray, right: np.ndarray, result: np.ndarray, add: bool = False) -> None:
    """Sets `result` to `left @ right`, or adds that. All are matrices, or stacks of them.

    Each may be a view, if its rows or its columns are contiguous. `result`'s rows must be.
    """
    left, right, result = (side if side.ndim == 3 else side[None] for side in (left, right, result))
    count, rows, columns = result.shape
    depth, parts = left.shape[2], -(-get_num_threads() // count)
    if left.shape != (count, rows, depth) or right.shape != (count, depth, columns):
        raise ValueError(f"cannot multiply {left.shape} and {right.shape} into {result.shape}")
    _multiply(_described(left), _described(right), _described(result), (count, rows, columns, depth), parts, add)


def _described(stack: np.ndarray) -> tuple[int, ...]:
    """The address, the three strides in bytes, and BLAS' transposition flag and leading dimension."""
    _, rows, columns = stack.shape
    _, row_step, column_step = (stride // stack.itemsize for stride in stack.strides)
    if column_step == 1 and (row_step >= columns or rows == 1):
        return stack.ctypes.data, *stack.strides, _AS_IS, max(row_step, columns)
    return stack.ctypes.data, *stack.strides, _TRANSPOSED, max(column_step, rows)


@parallel_kernel
def _multiply(left: Any, right: Any, result: Any, shape: Any, parts: int, add: bool) -> None:
    for job in prange(shape[0] * parts):
        _multiply_part(left, right, result, shape, np.int64(job), parts, add)


@register_jitable
def _multiply_part(left: Any, right: Any, result: Any, shape: Any, job: int, parts: int, add: bool) -> None:
    """A product is cut along its longer side."""
    (matrix, part), (_, rows, columns, depth) = divmod(job, parts), shape
    top = first = 0
    if rows >= columns:
        top = rows * part // parts
        rows = rows * (part + 1) // parts - top
    else:
        first = columns * part // parts
        columns = columns * (part + 1) // parts - first
    _sgemm(
        _ROW_MAJOR, left[4], right[4], rows, columns, depth, 1.0,
        left[0] + matrix * left[1] + top * left[2], left[5],
        right[0] + matrix * right[1] + first * right[3], right[5], float32(add),
        result[0] + matrix * result[1] + top * result[2] + first * result[3], result[5],
    )  # fmt: skip
