"""A whole detector, proposals and NMS included, as one ONNX model. docs/deploying.md gives its inputs and outputs."""

from collections.abc import Callable

import onnx
from onnx import TensorProto, helper

from rgbd_rcnn.nets.caffemodel import Weights
from rgbd_rcnn.nets.exporting import boxes
from rgbd_rcnn.nets.exporting.graph import Graph, Value
from rgbd_rcnn.nets.exporting.stock_layers import UnsupportedLayerError, translate
from rgbd_rcnn.nets.fitting import output_layers
from rgbd_rcnn.nets.prototxt import LAYER_MODULE, Net, options_of
from rgbd_rcnn.ops.detection import DetectionRules

__all__ = ["UnsupportedLayerError", "as_onnx"]

OPSET, IR_VERSION = 17, 8
_OURS: dict[str, Callable[..., Value]] = {
    "ProposalLayer": boxes.proposals,
    "RoIPoolingLayer": boxes.roi_pooling,
    "RoIAlignLayer": boxes.roi_align,
}


def as_onnx(net: Net, weights: Weights, channel_count: int, rules: DetectionRules) -> onnx.ModelProto:
    """`net` is a fitted detection net. The model's `value_info` lists the maps at which the convolutions end."""
    graph, outputs = Graph(), output_layers(net)
    blobs = {name: graph.value(name) for name in ("data", "im_info")}
    maps = []
    for layer in net.layer:
        if layer.type == "Input":
            continue
        bottoms = [blobs[name] for name in layer.bottom]
        if layer.python_param.module == LAYER_MODULE and layer.python_param.layer in _OURS:
            top = _OURS[layer.python_param.layer](options_of(layer), *bottoms)
            maps += bottoms[:1] if layer.python_param.layer != "ProposalLayer" else []
        else:
            top = translate(layer, weights.get(layer.name, []), bottoms)
            maps += [top] if layer in (outputs["rpn_cls_score"], outputs["rpn_bbox_pred"]) else []
        blobs[layer.top[0]] = top
    found = boxes.detections(
        blobs["rois"], blobs["cls_prob"], blobs["bbox_pred"], blobs["im_info"], graph.value("image_size"), rules
    )
    for name, value in zip(("boxes", "scores", "classes"), found, strict=True):
        graph.nodes.append(helper.make_node("Identity", [value.name], [name]))

    def tensor(name: str, *shape: int | str | None, kind: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, kind, shape)

    whole = helper.make_graph(
        graph.nodes,
        net.name or "detector",
        [tensor("data", 1, channel_count, "height", "width"), tensor("im_info", 1, 3), tensor("image_size", 2)],
        [tensor("boxes", "found", 4), tensor("scores", "found"), tensor("classes", "found", kind=TensorProto.INT64)],
        graph.constants,
        value_info=[tensor(name, 1, None, None, None) for name in dict.fromkeys(value.name for value in maps)],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(whole, opset_imports=opsets, ir_version=IR_VERSION, producer_name="rgbd-rcnn")
