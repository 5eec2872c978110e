"""Translating nets that were written for py-faster-rcnn and its fork of Caffe. The results stay the same."""

from typing import Any

from rgbd_rcnn import layers
from rgbd_rcnn.layers.pycaffe import caffe_pb2

_OLD_LAYERS = (
    ("roi_data_layer.layer", "RoIDataLayer"),
    ("rpn.anchor_target_layer", "AnchorTargetLayer"),
    ("rpn.proposal_layer", "ProposalLayer"),
    ("rpn.proposal_target_layer", "ProposalTargetLayer"),
)


def as_stock(net: Any) -> Any:
    """A `schema.fork_message`, which is used up, as a stock net. Raises `ValueError` if there is none like it."""
    if net.layers:
        raise ValueError("has V1 `layers` entries, which cannot describe a Faster R-CNN; write them as `layer`")
    for index, layer in reversed(list(enumerate(net.layer))):
        if (layer.python_param.module, layer.python_param.layer) in _OLD_LAYERS:
            layer.python_param.module = layers.__name__
        elif layer.type == "ROIPooling":
            _translate_pooling(layer)
        elif layer.type == "SmoothL1Loss":
            _translate_loss(layer)
        elif layer.type == "Dropout":
            _translate_dropout(net, index)
    if net.input:
        _add_input_layer(net)
    stock = caffe_pb2.NetParameter.FromString(net.SerializeToString())
    stock.DiscardUnknownFields()
    return stock


def _translate_pooling(layer: Any) -> None:
    old = layer.roi_pooling_param
    if not (old.pooled_h and old.pooled_w):
        raise ValueError(f"the layer {layer.name} needs a pooled_h and a pooled_w above 0")
    options = f"pooled_h: {old.pooled_h}, pooled_w: {old.pooled_w}, spatial_scale: {old.spatial_scale:.12f}"
    _make_python(layer, "RoIPoolingLayer", options)


def _translate_loss(layer: Any) -> None:
    """A Python layer is no loss unless it says so."""
    layer.top[:], layer.loss_weight[:] = list(layer.top) or [layer.name], list(layer.loss_weight) or [1]
    _make_python(layer, "SmoothL1LossLayer", f"sigma: {layer.smooth_l1_loss_param.sigma:.12f}")


def _make_python(layer: Any, kind: str, options: str) -> None:
    layer.type = "Python"
    layer.python_param.module, layer.python_param.layer = layers.__name__, kind
    layer.python_param.param_str = f"{{{options}}}"


def _translate_dropout(net: Any, index: int) -> None:
    """Without `scale_train`, the output is stock dropout's times the share that is kept, in both phases."""
    dropout = net.layer[index]
    if dropout.dropout_param.scale_train or not dropout.top:
        return
    blob, scaled = dropout.top[0], f"{dropout.name}_scale"
    # Not in place: Power's backward pass overwrites the gradient before it reads it.
    for later in net.layer[index + 1 :]:
        for side in (later.bottom, later.top):
            side[:] = [scaled if name == blob else name for name in side]
    power = {"scale": 1 - dropout.dropout_param.dropout_ratio}
    net.layer.insert(
        index + 1, type(dropout)(name=scaled, type="Power", bottom=[blob], top=[scaled], power_param=power)
    )


def _add_input_layer(net: Any) -> None:
    shapes = [list(shape.dim) for shape in net.input_shape]
    shapes += [net.input_dim[first : first + 4] for first in range(0, len(net.input_dim), 4)]
    if len(shapes) != len(net.input):
        raise ValueError("each `input` needs one `input_shape`, or four `input_dim`s")
    inputs = {"shape": [{"dim": shape} for shape in shapes]}
    net.layer.insert(0, type(net)().layer.add(name="input", type="Input", top=net.input, input_param=inputs))
    for name in ("input", "input_shape", "input_dim"):
        net.ClearField(name)
