"""Swapping a training net's heavy layers for quicker ones that give the same values, on the CPU.

The new layers keep the names and the weights' shapes. Between them, blobs have their channels last.
"""

import copy
from collections.abc import Collection, Mapping
from typing import Any

from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.nets.prototxt import LayerSpec, Net, as_param_str, is_ours, options_of, set_options
from rgbd_rcnn.ops.cpu import lrn

FAST_MODULE = "rgbd_rcnn.layers.fast"
_ELEMENTWISE = ("ReLU", "Eltwise", "Power")
_PRODUCTS = ("Convolution", "Deconvolution", "InnerProduct")
_NOT_SQUARE = ("kernel_h", "kernel_w", "stride_h", "stride_w", "pad_h", "pad_w")

Shapes = Mapping[str, tuple[int, ...]]
Options = dict[str, Any]


def quickened(net: Net, shapes: Shapes, kept: Collection[str] = ()) -> Net | None:
    """`shapes` are those of the blobs when Caffe builds `net`. The blobs in `kept` keep their layout.

    The new layers leave BLAS one thread, so there is no gain, and no net, if a product of stock Caffe's would remain.
    """
    if any(layer.include or layer.exclude for layer in net.layer):
        return None
    net = copy.deepcopy(net)
    for layer in list(net.layer):
        if len(layer.bottom) == len(layer.top) == 1 and layer.bottom != layer.top and not layer.loss_weight:
            _swap(net, layer, len(shapes[layer.bottom[0]]))
    last = _channels_last(net, kept)
    for layer in filter(_is_map_layer, net.layer):
        set_options(layer, channels_last=[layer.bottom[0] in last, layer.top[0] in last])
    return None if any(layer.type in _PRODUCTS for layer in net.layer) else net


def _swap(net: Net, layer: LayerSpec, axes: int) -> None:
    if (layer.type, axes) in (("Convolution", 4), ("Convolution", 5), ("Deconvolution", 4)):
        kind, options = "FastConvolutionLayer", _convolution(layer)
    elif layer.type == "InnerProduct":
        kind, options = "FastInnerProductLayer", _inner_product(layer)
    elif layer.type == "Pooling":
        kind, options = "FastMaxPoolingLayer", _max_pooling(layer.pooling_param)
    elif is_ours(layer, "MaxPooling3DLayer"):
        kind, options = "FastMaxPooling3DLayer", options_of(layer)
    elif layer.type == "LRN":
        kind, options = "FastLRNLayer", _normalisation(layer.lrn_param)
    else:
        return
    if options is None:
        return
    if "outputs" in options:
        options["rectify"] = _remove_relu_after(net, layer)
    for name in ("convolution_param", "inner_product_param", "pooling_param", "lrn_param"):
        layer.ClearField(name)
    layer.type = "Python"
    layer.python_param.module, layer.python_param.layer = FAST_MODULE, kind
    layer.python_param.param_str = as_param_str(options)


def _weighted(layer: LayerSpec, stock: Any) -> Options:
    frozen = len(layer.param) > stock.bias_term and not any(param.lr_mult for param in layer.param)
    return {"outputs": stock.num_output, "bias": stock.bias_term, "learns": not frozen}


def _convolution(layer: LayerSpec) -> Options | None:
    stock = layer.convolution_param
    sizes = set(stock.kernel_size), set(stock.stride or [1]), set(stock.pad or [0])
    square = not any(map(stock.HasField, _NOT_SQUARE)) and all(len(values) == 1 for values in sizes)
    if not square or (stock.group, stock.axis) != (1, 1) or set(stock.dilation) - {1}:
        return None
    window = [values.pop() for values in sizes]
    return _weighted(layer, stock) | {"window": window, "transposed": layer.type == "Deconvolution"}


def _inner_product(layer: LayerSpec) -> Options | None:
    stock = layer.inner_product_param
    return None if stock.transpose or stock.axis != 1 else _weighted(layer, stock) | {"channels_last": [True, True]}


def _max_pooling(stock: Any) -> Options | None:
    if stock.pool != stock.MAX or stock.global_pooling or any(map(stock.HasField, _NOT_SQUARE)):
        return None
    if stock.stride > stock.kernel_size:
        return None
    return {"window": [stock.kernel_size, stock.stride, stock.pad], "round_up": stock.round_mode == stock.CEIL}


def _normalisation(stock: Any) -> Options | None:
    zf = (caffe_pb2.LRNParameter.WITHIN_CHANNEL, lrn.SIZE, lrn.BETA)
    return {"alpha": stock.alpha} if (stock.norm_region, stock.local_size, stock.beta) == zf else None


def _remove_relu_after(net: Net, layer: LayerSpec) -> bool:
    later = list(net.layer)[list(net.layer).index(layer) + 1 :]
    for relu in [other for other in later if layer.top[0] in other.bottom][:1]:
        if relu.type == "ReLU" and relu.top == layer.top and not relu.relu_param.negative_slope:
            net.layer.remove(relu)
            return True
    return False


def _is_map_layer(layer: LayerSpec) -> bool:
    return layer.python_param.module == FAST_MODULE and layer.python_param.layer != "FastInnerProductLayer"


def _channels_last(net: Net, kept: Collection[str]) -> set[str]:
    """The blobs that only our layers touch, and elementwise layers whose other blobs are such blobs too."""
    last = {top for layer in net.layer for top in layer.top}.difference(kept)
    while True:
        before = len(last)
        for layer in net.layer:
            blobs = {*layer.bottom, *layer.top}
            ignores_layout = layer.type in _ELEMENTWISE or _crops_all_axes(layer)
            if not _is_map_layer(layer) and not (ignores_layout and blobs <= last):
                last -= blobs
        if len(last) == before:
            return last


def _crops_all_axes(layer: LayerSpec) -> bool:
    return layer.type == "Crop" and layer.crop_param.axis == 1 and not any(layer.crop_param.offset)
