"""Caffe's own layers as ONNX nodes."""

from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from rgbd_rcnn.nets.caffemodel import Weights
from rgbd_rcnn.nets.exporting.graph import END, Value
from rgbd_rcnn.nets.prototxt import LayerSpec

Blobs = list[np.ndarray]


class UnsupportedLayerError(LookupError):
    """The net has a layer, or an option, that only Caffe can run."""


def translate(layer: LayerSpec, weights: Weights, bottoms: list[Value]) -> Value | tuple[Value, ...]:
    top, has_usual_tops = None, len(layer.top) == 1 or layer.type == "Slice"
    if layer.type in _TRANSLATIONS and has_usual_tops and not (layer.include or layer.exclude):
        function, parameters = _TRANSLATIONS[layer.type]
        if len(bottoms) == 1 or layer.type in ("Eltwise", "Concat", "Crop"):
            top = function(getattr(layer, parameters), weights.get(layer.name, []), *bottoms)
    if top is None:
        raise UnsupportedLayerError(f"the layer {layer.name}, a {layer.type} with these options, cannot be exported")
    return top


def _sides(stock: Any, name: str, given: Any, default: int) -> list[int]:
    """Height and width, from `name_h` and `name_w`, or else from the one or two values that are `given`."""
    if stock.HasField(f"{name}_h") or stock.HasField(f"{name}_w"):
        return [getattr(stock, f"{name}_h"), getattr(stock, f"{name}_w")]
    return (list(given or [default]) * 2)[:2]


def _convolution(stock: Any, blobs: Blobs, bottom: Value, kind: str = "Conv") -> Value | None:
    if stock.axis != 1 or blobs[0].ndim != 4:
        return None
    window = {"strides": _sides(stock, "stride", stock.stride, 1), "pads": _sides(stock, "pad", stock.pad, 0) * 2}
    dilations = (list(stock.dilation or [1]) * 2)[:2]
    return bottom.then(kind, *blobs, group=stock.group, dilations=dilations, **window)


def _deconvolution(stock: Any, blobs: Blobs, bottom: Value) -> Value | None:
    return _convolution(stock, blobs, bottom, "ConvTranspose")


def _inner_product(stock: Any, blobs: Blobs, bottom: Value) -> Value | None:
    return bottom.then("Flatten").then("Gemm", *blobs, transB=int(not stock.transpose)) if stock.axis == 1 else None


def _max_pooling(stock: Any, blobs: Blobs, bottom: Value) -> Value | None:
    size, stride, pad = (
        np.array(_sides(stock, name, [value], value))
        for name, value in (("kernel", stock.kernel_size), ("stride", stock.stride), ("pad", stock.pad))
    )
    if stock.pool != stock.MAX or stock.global_pooling or (stride > size).any():
        return None
    # Runtimes differ in how they round up. More padding at the far end does the same.
    far_pad = np.minimum(pad + (stride - 1) * (stock.round_mode == stock.CEIL), size - 1)
    pads = [*pad.tolist(), *far_pad.tolist()]
    return bottom.then("MaxPool", kernel_shape=size.tolist(), strides=stride.tolist(), pads=pads)


def _normalisation(stock: Any, blobs: Blobs, bottom: Value) -> Value:
    size = stock.local_size
    if stock.norm_region == stock.ACROSS_CHANNELS:
        return bottom.then("LRN", size=size, alpha=stock.alpha, beta=stock.beta, bias=stock.k)
    means = (bottom * bottom).then("AveragePool", kernel_shape=[size] * 2, pads=[size // 2] * 4, count_include_pad=1)
    return bottom * (means * stock.alpha + 1.0).then("Pow", -stock.beta)


def _scale(stock: Any, blobs: Blobs, bottom: Value) -> Value | None:
    if (stock.axis, stock.num_axes) != (1, 1):
        return None
    # With the channels flattened out last, this serves maps and rows alike.
    flat = bottom.reshape(0, 0, -1) * blobs[0][:, None]
    return (flat + blobs[1][:, None] if stock.bias_term else flat).then("Reshape", bottom.then("Shape"))


def _elementwise(stock: Any, blobs: Blobs, *bottoms: Value) -> Value:
    kind = {stock.SUM: "Add", stock.PROD: "Mul", stock.MAX: "Max"}[stock.operation]
    terms = [bottom * factor for bottom, factor in zip(bottoms, stock.coeff, strict=True)] if stock.coeff else bottoms
    return reduce(lambda first, second: first.then(kind, second), terms)


def _crop(stock: Any, blobs: Blobs, bottom: Value, reference: Value) -> Value | None:
    if any(stock.offset) or stock.axis < 1:
        return None
    axes = list(range(stock.axis, 4))
    return bottom.then("Slice", [0] * len(axes), reference.then("Shape").cut(0, stock.axis), axes)


def _power(stock: Any, blobs: Blobs, bottom: Value) -> Value:
    shifted = bottom * stock.scale + stock.shift
    return shifted if stock.power == 1 else shifted.then("Pow", stock.power)


def _rectifier(stock: Any, blobs: Blobs, bottom: Value) -> Value:
    return bottom.then("LeakyRelu", alpha=stock.negative_slope) if stock.negative_slope else bottom.then("Relu")


def _reshape(stock: Any, blobs: Blobs, bottom: Value) -> Value | None:
    return bottom.reshape(*stock.shape.dim) if (stock.axis, stock.num_axes) == (0, -1) else None


def _slice(stock: Any, blobs: Blobs, bottom: Value) -> tuple[Value, ...] | None:
    if not stock.slice_point or stock.HasField("slice_dim"):
        return None
    return tuple(bottom.cut(stock.axis, *ends) for ends in pairwise([0, *stock.slice_point, END]))


_TRANSLATIONS: dict[str, tuple[Any, str]] = {
    "Concat": (lambda stock, _, first, *rest: first.then("Concat", *rest, axis=stock.axis), "concat_param"),
    "Convolution": (_convolution, "convolution_param"),
    "Crop": (_crop, "crop_param"),
    "Deconvolution": (_deconvolution, "convolution_param"),
    "Dropout": (lambda stock, _, bottom: bottom, "dropout_param"),
    "Eltwise": (_elementwise, "eltwise_param"),
    "InnerProduct": (_inner_product, "inner_product_param"),
    "LRN": (_normalisation, "lrn_param"),
    "Pooling": (_max_pooling, "pooling_param"),
    "Power": (_power, "power_param"),
    "ReLU": (_rectifier, "relu_param"),
    "Reshape": (_reshape, "reshape_param"),
    "Scale": (_scale, "scale_param"),
    "Slice": (_slice, "slice_param"),
    "Softmax": (lambda stock, _, bottom: bottom.then("Softmax", axis=stock.axis), "softmax_param"),
}
