"""The bias and the ReLU that follow a product, in one pass over its (places, C) values."""

import numpy as np
from numba import prange

from rgbd_rcnn.ops.kernels import parallel_kernel


@parallel_kernel
def forward(values: np.ndarray, bias: np.ndarray, rectify: bool) -> None:
    least = np.float32(0 if rectify else -np.inf)
    for place in prange(len(values)):
        for channel in range(len(bias)):
            value = values[place, channel] + bias[channel]
            values[place, channel] = least if value < least else value


@parallel_kernel
def backward(diff: np.ndarray, values: np.ndarray, rectify: bool, bias_diffs: np.ndarray) -> None:
    """Clears `diff` where the ReLU was shut. Each thread adds its places up in its own row of `bias_diffs`."""
    parts, channels = bias_diffs.shape
    for part in prange(parts):
        for place in range(len(diff) * part // parts, len(diff) * (part + 1) // parts):
            for channel in range(channels):
                passed = diff[place, channel] * np.float32((values[place, channel] > 0) | (not rectify))
                diff[place, channel] = passed
                bias_diffs[part, channel] += passed
