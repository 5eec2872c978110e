"""Layers that are one matrix product. Weights have Caffe's shapes, and `kept` holds what the backward pass needs.

Each `backward` sets `image_diff` and adds to `weights_diff`, where they are wanted.
"""

import numpy as np

from rgbd_rcnn.ops.cpu.layout import to_channels_first, to_channels_last
from rgbd_rcnn.ops.cpu.patches import Pair, cut, paste
from rgbd_rcnn.ops.cpu.products import multiply
from rgbd_rcnn.ops.cpu.workspace import Workspace

Diff = np.ndarray | None


class InnerProduct:
    """This is also a 1×1 convolution."""

    def forward(self, image: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
        self._weights = _filters(weights)
        self._image = image.reshape(-1, self._weights.shape[1])
        multiply(self._image, self._weights.T, _places(result))

    def backward(self, result_diff: np.ndarray, image_diff: Diff, weights_diff: Diff, add: bool = True) -> None:
        if image_diff is not None:
            multiply(_places(result_diff), self._weights, image_diff.reshape(self._image.shape))
        if weights_diff is not None:
            multiply(_places(result_diff).T, self._image, _filters(weights_diff), add)


class _Sliding:
    def __init__(self, stride: Pair, pad: Pair, kept: Workspace, scratch: Workspace) -> None:
        self._window, self._kept, self._scratch = (stride, pad), kept, scratch

    def _keep_filters(self, weights: np.ndarray) -> None:
        shape = len(weights), *weights.shape[2:], weights.shape[1]
        self._filters = to_channels_last(weights, self._kept("filters", *shape))


class Convolution(_Sliding):
    def forward(self, image: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
        self._keep_filters(weights)
        self._patches = self._kept("patches", *result.shape[:3], *self._filters.shape[1:])
        cut(image, *self._window, self._patches)
        self._product = InnerProduct()
        self._product.forward(self._patches, self._filters, result)

    def backward(self, result_diff: np.ndarray, image_diff: Diff, weights_diff: Diff) -> None:
        if image_diff is not None:
            patches = self._scratch("patches diff", *self._patches.shape)
            self._product.backward(result_diff, patches, None)
            paste(patches, *self._window, image_diff)
        if weights_diff is not None:
            filters = self._scratch("filters diff", *self._filters.shape)
            self._product.backward(result_diff, None, filters, add=False)
            to_channels_first(filters, weights_diff, add=True)


class Deconvolution(_Sliding):
    def forward(self, image: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
        self._keep_filters(weights)
        self._image = image
        patches, rows = self._patches()
        multiply(_places(image), _filters(self._filters), rows)
        paste(patches, *self._window, result)

    def backward(self, result_diff: np.ndarray, image_diff: Diff, weights_diff: Diff) -> None:
        patches, rows = self._patches()
        cut(result_diff, *self._window, patches)
        if image_diff is not None:
            multiply(rows, _filters(self._filters).T, _places(image_diff))
        if weights_diff is not None:
            filters = self._scratch("filters diff", *self._filters.shape)
            multiply(_places(self._image).T, rows, _filters(filters))
            to_channels_first(filters, weights_diff, add=True)

    def _patches(self) -> tuple[np.ndarray, np.ndarray]:
        patches = self._scratch("patches diff", *self._image.shape[:3], *self._filters.shape[1:])
        return patches, patches.reshape(-1, self._filters[0].size)


def _places(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, values.shape[-1])


def _filters(weights: np.ndarray) -> np.ndarray:
    return weights.reshape(len(weights), -1)
