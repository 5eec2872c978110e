"""The loss of box regression."""

from collections.abc import Sequence
from typing import Any

from rgbd_rcnn.layers import device
from rgbd_rcnn.layers.base import Blobs, Layer, each


class SmoothL1LossLayer(Layer):
    """Predictions, targets, inside weights and outside weights → their loss, divided by the first axis' length.

    Without the last two bottoms, the weights are 1. Options: `sigma`. The layer needs a `loss_weight`.
    """

    known_options = ("sigma",)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.sigma = float(self.options.get("sigma", 1))
        top[0].reshape(1)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        if len(bottom) not in (2, 4) or len({blob.count for blob in each(bottom)}) != 1:
            raise ValueError("the smooth L1 loss takes two or four bottoms of one size")

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        where = device.current()
        top[0].data[0] = 0
        where.smooth_l1.forward(_terms(bottom), self.sigma, where.data(top[0]))
        top[0].data[0] /= bottom[0].shape[0]

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            where = device.current()
            factor = float(top[0].diff[0]) / bottom[0].shape[0]
            where.smooth_l1.backward(_terms(bottom), self.sigma, factor, where.diff(bottom[0], flat=True))


def _terms(bottom: Blobs) -> tuple[Any, ...]:
    where = device.current()
    terms = tuple(where.data(blob, flat=True) for blob in each(bottom))
    return terms if len(terms) == 4 else terms + (where.ones(bottom[0].count),) * 2
