"""Features (N, C, H, W) and `rois` (R, 5) → (R, C, `pooled_h`, `pooled_w`). `spatial_scale` is 1 / the stride."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rgbd_rcnn.layers import device
from rgbd_rcnn.layers.base import Blobs, Layer


class _RegionLayer(Layer):
    known_options = required_options = ("pooled_h", "pooled_w", "spatial_scale")

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.scale = np.float32(self.options["spatial_scale"])

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        top[0].reshape(bottom[1].num, bottom[0].channels, self.options["pooled_h"], self.options["pooled_w"])


class RoIPoolingLayer(_RegionLayer):
    sources: Any = None

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        where = device.current()
        if self.sources is None or self.sources.shape[0] < top[0].num:
            self.sources = where.empty(tuple(top[0].shape), np.int32)
        where.roi_pool.forward(
            where.data(bottom[0]), where.data(bottom[1]), self.scale, where.data(top[0]), self.sources
        )

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            where = device.current()
            where.roi_pool.backward(where.diff(top[0]), where.data(bottom[1]), self.sources, where.diff(bottom[0]))


class RoIAlignLayer(_RegionLayer):
    def forward(self, bottom: Blobs, top: Blobs) -> None:
        where = device.current()
        where.roi_align.forward(where.data(bottom[0]), where.data(bottom[1]), self.scale, where.data(top[0]))

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            where = device.current()
            where.roi_align.backward(where.diff(top[0]), where.data(bottom[1]), self.scale, where.diff(bottom[0]))
