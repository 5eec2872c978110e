"""The last layers of the one-stage detectors. They compute on the host.

A loss layer takes the predictions, `gt_boxes` and `im_info`, and gives the losses of confidence, box and class. A boxes
layer takes the predictions, and gives `boxes` (R, 4), as pixel edges in the net's input, and `cls_prob`
(R, K), which has no background.
"""

from collections.abc import Sequence

import numpy as np

from rgbd_rcnn.layers.base import Blob, Blobs, Layer, each, put
from rgbd_rcnn.ops import dense, yolo

DENSE_OPTIONS = ("feat_stride", "most_boxes")
YOLO_OPTIONS = ("grid", "boxes_per_cell", "input_size")


class _LossLayer(Layer):
    def losses(self, bottom: Blobs, boxes: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The three losses, and their gradients in the order of the predictions' blob."""
        raise NotImplementedError

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        for blob in each(top):
            blob.reshape(1)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        objects, pixel = bottom[1].data, bottom[2].data[0, 2]
        edges = objects[:, :4] + np.array([0, 0, pixel, pixel], np.float32)
        losses, self.gradients = self.losses(bottom, edges, objects[:, 4].astype(np.int64) - 1)
        for blob, loss in zip(each(top), losses, strict=True):
            blob.data[0] = loss

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            weights = np.array([blob.diff[0] for blob in each(top)])
            bottom[0].diff[...] = np.einsum("l,l...->...", weights, self.gradients).reshape(bottom[0].diff.shape)


class _BoxesLayer(Layer):
    def candidates(self, bottom: Blobs) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        for blob in each(top):
            blob.reshape(1, 4)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for blob, values in zip(each(top), self.candidates(bottom), strict=True):
            put(blob, values)


class DenseLossLayer(_LossLayer):
    """For a map (1, 5 + K, H, W). Given `labelled_classes` too, the other classes are not trained as background."""

    known_options = required_options = DENSE_OPTIONS

    def losses(self, bottom: Blobs, boxes: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        stride = self.options["feat_stride"]
        cells = (*dense.cells_of(bottom[0].data[0], stride), stride)
        labelled = bottom[3].data[1:] if len(bottom) > 3 else np.ones_like(cells[0][0, dense.CLASSES])
        losses, gradients = dense.losses(*cells, dense.assign(*cells, boxes, classes, labelled))
        return losses, gradients.mT


class DenseBoxesLayer(_BoxesLayer):
    """Keeps the `most_boxes` cells of best quality."""

    known_options = required_options = DENSE_OPTIONS

    def candidates(self, bottom: Blobs) -> tuple[np.ndarray, np.ndarray]:
        return dense.candidates(bottom[0].data[0], self.options["feat_stride"], self.options["most_boxes"])


class YoloLossLayer(_LossLayer):
    """For S·S·(5B + C) predictions, where S is `grid` and B is `boxes_per_cell`, of a square of `input_size` pixels."""

    known_options = required_options = YOLO_OPTIONS

    def losses(self, bottom: Blobs, boxes: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        predictions, shares = _grid(bottom[0], self.options["grid"]), boxes / self.options["input_size"]
        return yolo.losses(predictions, yolo.assign(predictions, self.options["boxes_per_cell"], shares, classes))


class YoloBoxesLayer(_BoxesLayer):
    known_options = required_options = YOLO_OPTIONS

    def candidates(self, bottom: Blobs) -> tuple[np.ndarray, np.ndarray]:
        shares, scores = yolo.candidates(_grid(bottom[0], self.options["grid"]), self.options["boxes_per_cell"])
        return shares * self.options["input_size"], scores


def _grid(predictions: Blob, side: int) -> np.ndarray:
    return predictions.data.reshape(side, side, -1)
