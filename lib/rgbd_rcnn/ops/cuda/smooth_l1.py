"""The smooth L1 loss, with a thread for each element."""

from typing import Any

from numba import cuda, float32

from rgbd_rcnn.ops.cuda.launching import kernel, launch
from rgbd_rcnn.ops.smooth_l1 import loss_and_slope


def forward(terms: tuple, sigma: float, total: Any) -> None:
    launch(forward_kernel, terms[0].size, terms, sigma, total)


def backward(terms: tuple, sigma: float, factor: float, predictions_diff: Any) -> None:
    launch(backward_kernel, predictions_diff.size, terms, sigma, factor, predictions_diff)


@kernel
def forward_kernel(terms: tuple, sigma: float, total: Any) -> None:
    index = cuda.grid(1)
    if index < terms[0].size:
        loss = loss_and_slope(terms, index, sigma)[0]
        # Only the few sampled boxes have a loss, so they seldom wait for each other.
        if loss != 0:
            cuda.atomic.add(total, 0, float32(loss))


@kernel
def backward_kernel(terms: tuple, sigma: float, factor: float, predictions_diff: Any) -> None:
    index = cuda.grid(1)
    if index < predictions_diff.size:
        predictions_diff[index] = factor * loss_and_slope(terms, index, sigma)[1]
