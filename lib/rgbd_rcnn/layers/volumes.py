"""The layers of the 3D nets that stock Caffe lacks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rgbd_rcnn.layers import device
from rgbd_rcnn.layers.base import Blobs, Layer
from rgbd_rcnn.ops.max_pool_3d import LARGEST_SIZE, pooled_sides

SCORES, OFFSETS = 2, 6
PER_ANCHOR = SCORES + OFFSETS


class MaxPooling3DLayer(Layer):
    """(N, C, X, Y, Z) → the same, pooled. Options: `window`, which is the size, stride and padding."""

    known_options = required_options = ("window",)
    sources: Any = None

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        size, stride, pad = self.window = tuple(self.options["window"])
        if not (0 <= pad < size <= LARGEST_SIZE and stride > 0):
            raise ValueError(f"a window's size must be above its padding, and at most {LARGEST_SIZE}")

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        shape = tuple(bottom[0].shape)
        top[0].reshape(*shape[:2], *pooled_sides(shape[2:], self.window))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        where = device.current()
        pooled = _as_planes(where.data(top[0]))
        if self.sources is None or self.sources.shape != pooled.shape:
            self.sources = where.empty(pooled.shape, np.uint8)
        where.max_pool_3d.forward(_as_planes(where.data(bottom[0])), self.window, pooled, self.sources)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            where = device.current()
            diffs = _as_planes(where.diff(top[0])), _as_planes(where.diff(bottom[0]))
            where.max_pool_3d.backward(diffs[0], self.window, self.sources, diffs[1])


class PickAnchorsLayer(Layer):
    """A head (1, 8A, X, Y, Z) and (S, 4) different anchors (kind, x, y, z) → scores (S, 2) and offsets (1, 6S)."""

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        top[0].reshape(bottom[1].shape[0], SCORES)
        top[1].reshape(1, bottom[1].shape[0] * OFFSETS)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        picked = at_anchors(bottom[0].data, bottom[1].data.astype(np.int64))
        top[0].data[...], top[1].data[...] = picked[:, :SCORES], picked[:, SCORES:].reshape(1, -1)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            head_diff, (kinds, x, y, z) = _by_anchor(bottom[0].diff), bottom[1].data.astype(np.int64).T
            head_diff[...] = 0
            head_diff[kinds, :, x, y, z] = np.hstack([top[0].diff, top[1].diff.reshape(-1, OFFSETS)])


def at_anchors(head: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(S, 8): the two scores and six offsets of the anchors at (S, 4) places."""
    kinds, x, y, z = places.T
    return _by_anchor(head)[kinds, :, x, y, z]


def _by_anchor(head: np.ndarray) -> np.ndarray:
    return head.reshape(-1, PER_ANCHOR, *head.shape[2:])


def _as_planes(volume: Any) -> Any:
    return volume.reshape((volume.shape[0] * volume.shape[1], *volume.shape[2:], 1))
