"""The training net's first layer."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from rgbd_rcnn.layers.base import Blobs, Layer, each, put


class Sample(Protocol):
    @property
    def blobs(self) -> tuple[np.ndarray, ...]:
        """The layer's tops."""


class BatchLayer(Layer):
    """Emits the blobs of the next sample. The trainer sets `next_sample`. Options: `shapes`, to begin with."""

    known_options: tuple[str, ...] = ("shapes",)
    next_sample: Callable[[], Sample]

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        for blob, shape in zip(each(top), self.options["shapes"], strict=True):
            blob.reshape(*shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for blob, values in zip(each(top), self.next_sample().blobs, strict=False):
            put(blob, values)


class RoIDataLayer(BatchLayer):
    """`data` (1, C, H, W) of stacked colour and depth, `im_info` (1, 3), `gt_boxes` (G, 5), `labelled_classes` (K,).

    Options: `channels`, `num_classes`, and the largest `height` and `width`, for which the net's memory is laid out.
    """

    known_options = ("channels", "num_classes", "height", "width")

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        image = (1, self.options.get("channels", 3), self.options.get("height", 600), self.options.get("width", 1000))
        for blob, shape in zip(each(top), (image, (1, 3), (1, 5), (self.options["num_classes"],)), strict=False):
            blob.reshape(*shape)
