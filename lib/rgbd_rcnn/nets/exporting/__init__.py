"""A whole detector, proposals and NMS included, as one ONNX model. docs/deploying.md gives its inputs and outputs."""

from collections.abc import Callable

import onnx
from onnx import TensorProto, helper

from rgbd_rcnn.nets.caffemodel import Weights
from rgbd_rcnn.nets.exporting import boxes, one_stage
from rgbd_rcnn.nets.exporting.graph import Graph, Value
from rgbd_rcnn.nets.exporting.stock_layers import UnsupportedLayerError, translate
from rgbd_rcnn.nets.families import family_of, is_one_stage
from rgbd_rcnn.nets.one_stage_fitting import input_size
from rgbd_rcnn.nets.prototxt import CONVOLUTIONS, LAYER_MODULE, Net, options_of
from rgbd_rcnn.ops.detection import DetectionRules

__all__ = ["UnsupportedLayerError", "as_onnx"]

OPSET, IR_VERSION = 17, 8
_OURS: dict[str, Callable[..., Value | tuple[Value, ...]]] = {
    "ProposalLayer": boxes.proposals,
    "RoIPoolingLayer": boxes.roi_pooling,
    "RoIAlignLayer": boxes.roi_align,
    "DenseBoxesLayer": one_stage.dense_candidates,
    "YoloBoxesLayer": one_stage.yolo_candidates,
}


def as_onnx(net: Net, weights: Weights, channel_count: int, rules: DetectionRules) -> onnx.ModelProto:
    """`net` is a fitted detection net. The model's `value_info` lists the maps at which the convolutions end."""
    graph, outputs = Graph(), family_of(net).output_layers(net)
    blobs = {name: graph.value(name) for name in ("data", "im_info", "image_size")}
    maps = []
    for layer in net.layer:
        if layer.type == "Input":
            continue
        bottoms = [blobs[name] for name in layer.bottom]
        kind = layer.python_param.layer if layer.python_param.module == LAYER_MODULE else ""
        tops = _OURS[kind](options_of(layer), *bottoms) if kind in _OURS else translate(layer, weights, bottoms)
        if layer.type in CONVOLUTIONS:
            graph.nodes[-1].name = layer.name
        blobs |= zip(layer.top, tops if isinstance(tops, tuple) else [tops], strict=False)
        if kind in _OURS and kind != "ProposalLayer":
            maps.append(bottoms[0])
        elif layer in (outputs.get("rpn_cls_score"), outputs.get("rpn_bbox_pred")):
            maps.append(blobs[layer.top[0]])
    sizes = blobs["im_info"], blobs["image_size"]
    if is_one_stage(net):
        found = boxes.selected(blobs["boxes"], blobs["cls_prob"], *sizes, rules)
    else:
        found = boxes.detections(blobs["rois"], blobs["cls_prob"], blobs["bbox_pred"], *sizes, rules)
    for name, value in zip(("boxes", "scores", "classes"), found, strict=True):
        graph.nodes.append(helper.make_node("Identity", [value.name], [name]))

    def tensor(name: str, *shape: int | str | None, kind: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, kind, shape)

    map_axes = [None] * (1 if input_size(net) else 3)
    whole = helper.make_graph(
        graph.nodes,
        net.name or "detector",
        [tensor("data", 1, channel_count, "height", "width"), tensor("im_info", 1, 3), tensor("image_size", 2)],
        [tensor("boxes", "found", 4), tensor("scores", "found"), tensor("classes", "found", kind=TensorProto.INT64)],
        graph.constants,
        value_info=[tensor(name, 1, *map_axes) for name in dict.fromkeys(value.name for value in maps)],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(whole, opset_imports=opsets, ir_version=IR_VERSION, producer_name="rgbd-rcnn")
