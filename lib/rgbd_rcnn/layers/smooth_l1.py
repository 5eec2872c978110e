"""The loss of box regression."""

from collections.abc import Sequence

from rgbd_rcnn.layers import device
from rgbd_rcnn.layers.base import Blobs, Layer, each


class SmoothL1LossLayer(Layer):
    """Predictions, targets, inside weights and outside weights → their loss, divided by the first axis' length.

    Options: `sigma`. The layer needs a `loss_weight`.
    """

    known_options = ("sigma",)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.sigma = float(self.options.get("sigma", 1))
        top[0].reshape(1)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        if len(bottom) != 4 or len({blob.count for blob in each(bottom)}) != 1:
            raise ValueError("the smooth L1 loss takes four bottoms of one size")

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        where = device.current()
        terms = tuple(where.data(blob, flat=True) for blob in each(bottom))
        top[0].data[0] = 0
        where.smooth_l1.forward(terms, self.sigma, where.data(top[0]))
        top[0].data[0] /= bottom[0].shape[0]

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            where = device.current()
            terms = tuple(where.data(blob, flat=True) for blob in each(bottom))
            factor = float(top[0].diff[0]) / bottom[0].shape[0]
            where.smooth_l1.backward(terms, self.sigma, factor, where.diff(bottom[0], flat=True))
