"""`candidates` of `ops.dense` and `ops.yolo` as ONNX nodes. Tests hold them to those functions."""

import numpy as np

from rgbd_rcnn.nets.exporting.boxes import Options, best
from rgbd_rcnn.nets.exporting.graph import Value
from rgbd_rcnn.ops import dense, yolo


def dense_candidates(options: Options, predictions: Value) -> tuple[Value, Value]:
    stride, width = float(options["feat_stride"]), predictions.length(3)
    logits = predictions.take([dense.QUALITY], 1)
    is_beaten = logits.then("Less", logits.then("MaxPool", kernel_shape=[3, 3], pads=[1] * 4))
    _, cells = best((logits - is_beaten.as_float() * dense.NEIGHBOUR_PENALTY).reshape(-1), options["most_boxes"])
    values = predictions.reshape(0, 0, -1).take(0).take(cells, 1).then("Transpose")
    places = cells.then("Mod", width).reshape(-1, 1).then("Concat", (cells / width).reshape(-1, 1), axis=1)
    middles = (places.as_float() + values.cut(1, 0, 2) * dense.SHIFT_CELLS + 0.5) * stride
    reach = values.cut(1, 2, 4).then("Min", dense.LARGEST_LOG_SIDE).then("Exp") * (dense.SIDE_CELLS * stride / 2)
    quality = (values.take([dense.QUALITY], 1) + dense.QUALITY_OFFSET).then("Sigmoid")
    return _edges(middles, reach), values.cut(1, dense.CLASSES.start).then("Softmax", axis=1) * quality


def yolo_candidates(options: Options, predictions: Value) -> tuple[Value, Value]:
    side, per_cell, pixels = options["grid"], options["boxes_per_cell"], float(options["input_size"])
    cells, owners = predictions.reshape(side * side, -1), np.arange(side * side).repeat(per_cell)
    values = cells.cut(1, 0, yolo.BOX_VALUES * per_cell).reshape(-1, yolo.BOX_VALUES)
    middles = (values.cut(1, 0, 2) + np.column_stack([owners % side, owners // side]) * 1.0) * (pixels / side)
    reach = values.cut(1, 2, 4) * values.cut(1, 2, 4) * (pixels / 2)
    confidences, classes = values.cut(1, 4), cells.cut(1, yolo.BOX_VALUES * per_cell).take(owners)
    return _edges(middles, reach), confidences.then("Clip", 0.0, 1.0) * classes.then("Clip", 0.0, 1.0)


def _edges(middles: Value, reach: Value) -> Value:
    return (middles - reach).then("Concat", middles + reach, axis=1)
