"""3×3 convolution with a quarter of the multiplications: F(4×4, 3×3) of Lavin and Gray, "Fast Algorithms for
Convolutional Neural Networks". The backward pass takes the same steps transposed, in reverse.
"""

from typing import Any

import numpy as np
from numba import float32, get_num_threads, prange
from numba.extending import register_jitable

from rgbd_rcnn.ops.cpu.patches import Pair, cut, paste
from rgbd_rcnn.ops.cpu.products import multiply
from rgbd_rcnn.ops.cpu.workspace import Workspace
from rgbd_rcnn.ops.kernels import parallel_kernel

KERNEL, TILE = 3, 4
PATCH = TILE + KERNEL - 1
_STEP, _NO_PAD = (TILE, TILE), (0, 0)
_POINTS = (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)
"""Where the polynomials are evaluated, besides infinity. These lose less to rounding than 0, ±1 and ±2."""

Matrix = tuple[np.ndarray, tuple[int, ...]]
"""The values, and the numbers of the columns. A tuple's length is known at compilation, so its loop is unrolled."""


def _evaluation(terms: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _with_transpose(matrix: np.ndarray) -> tuple[Matrix, ...]:
    return tuple((side.astype(np.float32, order="C"), tuple(range(side.shape[1]))) for side in (matrix, matrix.T))


_INPUT, _INPUT_BACK = _with_transpose(np.linalg.inv(_evaluation(PATCH)).T)
_FILTER, _FILTER_BACK = _with_transpose(_evaluation(KERNEL))
_OUTPUT, _OUTPUT_BACK = _with_transpose(_evaluation(TILE).T)


class WinogradConvolution:
    """Stride 1. Weights are Caffe's, (outputs, inputs, 3, 3). `kept` holds what the backward pass needs."""

    def __init__(self, pad: Pair, kept: Workspace, scratch: Workspace) -> None:
        self._pad, self._kept, self._scratch = pad, kept, scratch

    def forward(self, image: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
        outputs, inputs = weights.shape[:2]
        self._grid = (len(result), -(-result.shape[1] // TILE), -(-result.shape[2] // TILE))
        self._filters = self._kept("filters", outputs, PATCH, PATCH, inputs)
        _transform_filters(*_FILTER, weights, self._filters, get_num_threads())
        self._patches = self._kept("patches", *self._grid, PATCH, PATCH, inputs)
        cut(image, _STEP, self._pad, self._patches)
        _transform(_INPUT, self._patches, self._patches)
        products, tiles = self._output_arrays(outputs)
        multiply(_by_point(self._patches), _by_point(self._filters).mT, _by_point(products))
        _transform(_OUTPUT, products, tiles)
        paste(tiles, _STEP, _NO_PAD, result)

    def backward(self, result_diff: np.ndarray, image_diff: np.ndarray | None, weights_diff: np.ndarray | None) -> None:
        """Sets `image_diff`, and adds to `weights_diff`."""
        products, tiles = self._output_arrays(result_diff.shape[3])
        cut(result_diff, _STEP, _NO_PAD, tiles)
        _transform(_OUTPUT_BACK, tiles, products)
        if image_diff is not None:
            patches = self._scratch("patches diff", *self._patches.shape)
            multiply(_by_point(products), _by_point(self._filters), _by_point(patches))
            _transform(_INPUT_BACK, patches, patches)
            paste(patches, _STEP, self._pad, image_diff)
        if weights_diff is not None:
            filters = self._scratch("filters diff", *self._filters.shape)
            multiply(_by_point(products).mT, _by_point(self._patches), _by_point(filters))
            _add_to_weights(*_FILTER_BACK, filters, weights_diff, get_num_threads())

    def _output_arrays(self, outputs: int) -> list[np.ndarray]:
        return [self._scratch(f"{side} square", *self._grid, side, side, outputs) for side in (PATCH, TILE)]


def _by_point(squares: np.ndarray) -> np.ndarray:
    """(..., 6, 6, C) seen as 36 matrices."""
    return squares.reshape(-1, PATCH * PATCH, squares.shape[-1]).swapaxes(0, 1)


def _transform(matrix: Matrix, squares: np.ndarray, results: np.ndarray) -> None:
    _transform_squares(*matrix, *(side.reshape(-1, *side.shape[-3:]) for side in (squares, results)), get_num_threads())


@register_jitable(fastmath={"contract"})
def _sandwich(
    matrix: Any, terms: Any, squares: np.ndarray, index: int, half: np.ndarray, results: np.ndarray, place: int
) -> None:
    """`results[place]` = matrix · `squares[index]` · matrixᵀ, for each channel. The two may be the same."""
    for row in range(len(matrix)):
        for column in range(len(terms)):
            for channel in range(half.shape[2]):
                total = float32(0)
                for term in range(len(terms)):
                    total += matrix[row, term] * squares[index, term, column, channel]
                half[row, column, channel] = total
    for row in range(len(matrix)):
        for column in range(len(matrix)):
            for channel in range(half.shape[2]):
                total = float32(0)
                for term in range(len(terms)):
                    total += matrix[column, term] * half[row, term, channel]
                results[place, row, column, channel] = total


@parallel_kernel
def _transform_squares(matrix: Any, terms: Any, squares: np.ndarray, results: np.ndarray, parts: int) -> None:
    for part in prange(parts):
        half = np.empty((PATCH, PATCH, squares.shape[3]), np.float32)
        for index in range(len(squares) * part // parts, len(squares) * (part + 1) // parts):
            _sandwich(matrix, terms, squares, index, half, results, index)


@parallel_kernel
def _transform_filters(matrix: Any, terms: Any, weights: np.ndarray, filters: np.ndarray, parts: int) -> None:
    outputs, inputs = weights.shape[:2]
    for part in prange(parts):
        half, square = np.empty((PATCH, PATCH, inputs), np.float32), np.empty((1, KERNEL, KERNEL, inputs), np.float32)
        for output in range(outputs * part // parts, outputs * (part + 1) // parts):
            for channel in range(inputs):
                for row in range(KERNEL):
                    for column in range(KERNEL):
                        square[0, row, column, channel] = weights[output, channel, row, column]
            _sandwich(matrix, terms, square, 0, half, filters, output)


@parallel_kernel
def _add_to_weights(matrix: Any, terms: Any, filters: np.ndarray, weights: np.ndarray, parts: int) -> None:
    outputs, inputs = weights.shape[:2]
    for part in prange(parts):
        half, square = np.empty((PATCH, PATCH, inputs), np.float32), np.empty((1, KERNEL, KERNEL, inputs), np.float32)
        for output in range(outputs * part // parts, outputs * (part + 1) // parts):
            _sandwich(matrix, terms, filters, output, half, square, 0)
            for channel in range(inputs):
                for row in range(KERNEL):
                    for column in range(KERNEL):
                        weights[output, channel, row, column] += square[0, row, column, channel]
