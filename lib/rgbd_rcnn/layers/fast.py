"""Stand-ins for Caffe's heavy layers on the CPU. `nets.quickening` writes their options.

`channels_last` says, for the bottom and for the top, whether that blob has its channels on the last axis.
"""

import gc
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import get_num_threads

from rgbd_rcnn.layers.base import Blobs, Layer
from rgbd_rcnn.ops import max_pool_3d
from rgbd_rcnn.ops.cpu import activation, convolution, convolution_3d, lrn, max_pool, polyphase, winograd
from rgbd_rcnn.ops.cpu.layout import to_channels_first, to_channels_last
from rgbd_rcnn.ops.cpu.workspace import Workspace

FEWEST_WINOGRAD_CHANNELS = 16

SCRATCH = Workspace()
"""Serves every layer in turn, so only one thread of a process may train."""

UNKEPT = Workspace()
"""Layers with the option `forward_only` keep nothing for a backward pass, so they share this too."""


def release_memory() -> None:
    """Frees what the nets that are no longer in use have left behind. pycaffe's nets are in reference cycles."""
    SCRATCH.clear()
    UNKEPT.clear()
    gc.collect()


class FastLayer(Layer):
    """Gives its subclasses every map with channels last."""

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.bottom_is_last, self.top_is_last = self.options["channels_last"]
        self.kept, self.scratch = UNKEPT if self.options.get("forward_only") else Workspace(), SCRATCH

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape

    def compute(self) -> None:
        """From `self.image` to `self.result`."""
        raise NotImplementedError

    def differentiate(self, result_diff: np.ndarray, image_diff: np.ndarray | None) -> None:
        raise NotImplementedError

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        shape = tuple(bottom[0].shape)
        self.image_shape = shape if self.bottom_is_last else (shape[0], *shape[2:], shape[1])
        self.shape = shape = self.result_shape(self.image_shape)
        top[0].reshape(*shape if self.top_is_last else (shape[0], shape[-1], *shape[1:-1]))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.image = bottom[0].data
        if not self.bottom_is_last:
            self.image = to_channels_last(self.image, self.kept("image", *self.image_shape))
        self.result = top[0].data if self.top_is_last else self.kept("result", *self.shape)
        self.compute()
        if not self.top_is_last:
            to_channels_first(self.result, top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        result_diff = top[0].diff
        if not self.top_is_last:
            result_diff = to_channels_last(result_diff, self.scratch("result diff", *self.shape))
        if not propagate_down[0]:
            self.differentiate(result_diff, None)
        elif self.bottom_is_last:
            self.differentiate(result_diff, bottom[0].diff)
        else:
            self.differentiate(result_diff, image_diff := self.scratch("image diff", *self.image_shape))
            to_channels_first(image_diff, bottom[0].diff)


class _WeightedLayer(FastLayer):
    """Options: `outputs`, `bias`, `learns`, and `rectify` for a ReLU after it. The weights start as zeros."""

    product: Any

    def add_weights(self, *shape: int) -> None:
        self.blobs.add_blob(*shape)
        if self.options["bias"]:
            self.blobs.add_blob(self.options["outputs"])

    def compute(self) -> None:
        self.product.forward(self.image, self.blobs[0].data, self.result)
        bias = self.blobs[1].data if self.options["bias"] else np.zeros(self.shape[-1], np.float32)
        activation.forward(self.result.reshape(-1, len(bias)), bias, self.options["rectify"])

    def differentiate(self, result_diff: np.ndarray, image_diff: np.ndarray | None) -> None:
        learns, outputs = self.options["learns"], self.shape[-1]
        sums = np.zeros((get_num_threads(), outputs), np.float32)
        diff, values = result_diff.reshape(-1, outputs), self.result.reshape(-1, outputs)
        activation.backward(diff, values, self.options["rectify"], sums)
        if learns and self.options["bias"]:
            self.blobs[1].diff[...] += sums.sum(axis=0)
        self.product.backward(result_diff, image_diff, self.blobs[0].diff if learns else None)


class FastInnerProductLayer(_WeightedLayer):
    """Takes its bottom as it lies, so `channels_last` is true."""

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        super().setup(bottom, top)
        self.add_weights(self.options["outputs"], bottom[0].count // bottom[0].shape[0])
        self.product = convolution.InnerProduct()

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[0], self.options["outputs"]


class FastConvolutionLayer(_WeightedLayer):
    """Further options: `window`, which is the size, stride and padding, and `transposed` for a deconvolution."""

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        super().setup(bottom, top)
        size, stride, pad = self.options["window"]
        shape, spaces = tuple(bottom[0].shape), (self.kept, self.scratch)
        inputs, outputs, kernel = (
            shape[-1 if self.bottom_is_last else 1],
            self.options["outputs"],
            [size] * len(shape[2:]),
        )
        self.add_weights(*(inputs, outputs) if self.options["transposed"] else (outputs, inputs), *kernel)
        if len(kernel) == 3:
            self.product = convolution_3d.Convolution3D(stride, pad, *spaces)
        elif self.options["transposed"]:
            self.product = convolution.Deconvolution((stride, stride), (pad, pad), *spaces)
        elif (size, stride, pad) == (1, 1, 0):
            self.product = convolution.InnerProduct()
        elif (size, stride) == (winograd.KERNEL, 1) and inputs >= FEWEST_WINOGRAD_CHANNELS:
            self.product = winograd.WinogradConvolution((pad, pad), *spaces)
        elif (size, stride) == (polyphase.KERNEL, polyphase.STRIDE) and inputs >= FEWEST_WINOGRAD_CHANNELS:
            self.product = polyphase.PolyphaseConvolution((pad, pad), *spaces)
        else:
            self.product = convolution.Convolution((stride, stride), (pad, pad), *spaces)

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        size, stride, pad = self.options["window"]
        if self.options["transposed"]:
            sides = [(side - 1) * stride + size - 2 * pad for side in shape[1:3]]
        else:
            sides = [(side + 2 * pad - size) // stride + 1 for side in shape[1:-1]]
        return shape[0], *sides, self.options["outputs"]


class FastMaxPoolingLayer(FastLayer):
    """Options: `window`, which is the size, stride and padding, and `round_up`."""

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        self.window = tuple(self.options["window"])
        sides = (max_pool.pooled_side(side, self.window, self.options["round_up"]) for side in shape[1:3])
        return shape[0], *sides, shape[3]

    def compute(self) -> None:
        self.sources = self.kept("sources", *self.shape, dtype=np.int32)
        max_pool.forward(self.image, self.window, self.result, self.sources)

    def differentiate(self, result_diff: np.ndarray, image_diff: np.ndarray | None) -> None:
        if image_diff is not None:
            max_pool.backward(result_diff, self.window, self.sources, image_diff)


class FastMaxPooling3DLayer(FastLayer):
    """Options: `window`, which is the size, stride and padding."""

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        self.window = tuple(self.options["window"])
        return shape[0], *max_pool_3d.pooled_sides(shape[1:4], self.window), shape[4]

    def compute(self) -> None:
        self.sources = self.kept("sources", *self.shape, dtype=np.uint8)
        max_pool_3d.forward(self.image, self.window, self.result, self.sources)

    def differentiate(self, result_diff: np.ndarray, image_diff: np.ndarray | None) -> None:
        if image_diff is not None:
            max_pool_3d.backward(result_diff, self.window, self.sources, image_diff)


class FastLRNLayer(FastLayer):
    """Options: `alpha`."""

    def compute(self) -> None:
        self.roots = _rows(self.kept("roots", *self.shape))
        lrn.forward(_rows(self.image), self.shape[3], self.options["alpha"], _rows(self.result), self.roots)

    def differentiate(self, result_diff: np.ndarray, image_diff: np.ndarray | None) -> None:
        if image_diff is not None:
            maps = _rows(result_diff), _rows(self.image)
            lrn.backward(*maps, self.shape[3], self.options["alpha"], self.roots, _rows(image_diff))


def _rows(values: np.ndarray) -> np.ndarray:
    return values.reshape(*values.shape[:2], -1)
