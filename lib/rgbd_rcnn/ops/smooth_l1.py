"""The smooth L1 loss. `terms` are four flat arrays: predictions, targets, inside weights and outside weights."""

import math

import numpy as np

from rgbd_rcnn.ops.kernels import element, kernel

Terms = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@element
def loss_and_slope(terms: Terms, index: int, sigma: float) -> tuple[float, float]:
    predictions, targets, inside, outside = terms
    error, sharpness = inside[index] * (predictions[index] - targets[index]), sigma * sigma
    if abs(error) < 1 / sharpness:
        loss, slope = 0.5 * sharpness * error * error, sharpness * error
    else:
        loss, slope = abs(error) - 0.5 / sharpness, math.copysign(1.0, error)
    return outside[index] * loss, inside[index] * outside[index] * slope


@kernel
def forward(terms: Terms, sigma: float, total: np.ndarray) -> None:
    """Adds every element's loss to `total[0]`."""
    loss = 0.0
    for index in range(len(terms[0])):
        loss += loss_and_slope(terms, index, sigma)[0]
    total[0] += loss


@kernel
def backward(terms: Terms, sigma: float, factor: float, predictions_diff: np.ndarray) -> None:
    for index in range(len(predictions_diff)):
        predictions_diff[index] = factor * loss_and_slope(terms, index, sigma)[1]
