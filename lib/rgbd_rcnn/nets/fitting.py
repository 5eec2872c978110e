"""Fitting a copy of a net to the data and the settings. Layers are found by what they feed, not by name."""

import copy
from dataclasses import dataclass, fields
from typing import Any

from rgbd_rcnn.layers import RoIDataLayer
from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.nets.prototxt import (
    INPUT_SCALE,
    LAYER_MODULE,
    LayerSpec,
    Net,
    consumer,
    first_convolution,
    insert_before,
    is_ours,
    options_of,
    producer,
    python_layer,
    set_options,
    upstream,
)
from rgbd_rcnn.ops import anchors
from rgbd_rcnn.ops.proposals import ProposalRules
from rgbd_rcnn.ops.targets import AnchorRules, RegionRules
from rgbd_rcnn.settings import Settings, Testing, Training


@dataclass(frozen=True)
class Shape:
    """`classes` includes the background. `height` and `width` are those of the largest input."""

    classes: int
    channels: int
    height: int = 224
    width: int = 224


def output_layers(net: Net) -> dict[str, LayerSpec]:
    """The four layers whose sizes depend on the data, under their usual names. `net` trains or detects."""
    rpn = _rpn_outputs(net)
    if any(is_ours(layer, "ProposalTargetLayer") for layer in net.layer):
        class_blob, box_blob = (
            consumer(net, top).bottom[0] for top in python_layer(net, "ProposalTargetLayer").top[1:3]
        )
    else:
        class_blob, box_blob = "cls_prob", "bbox_pred"
    classes = producer(net, class_blob)
    while classes.type != "InnerProduct":
        classes = producer(net, classes.bottom[0])
    return rpn | {"cls_score": classes, "bbox_pred": producer(net, box_blob)}


def _rpn_outputs(net: Net) -> dict[str, LayerSpec]:
    proposal = python_layer(net, "ProposalLayer")
    scores = producer(net, proposal.bottom[0])
    while scores.type != "Convolution":
        scores = producer(net, scores.bottom[0])
    return {"rpn_cls_score": scores, "rpn_bbox_pred": producer(net, proposal.bottom[1])}


def fit_training_net(net: Net, shape: Shape, settings: Settings) -> Net:
    net = _fitted(net, settings, settings.train)
    _fit_classes(net, shape.classes)
    fit_data_layer(net, shape)
    proposal = options_of(python_layer(net, "ProposalLayer"))
    anchor_target = python_layer(net, "AnchorTargetLayer")
    rules = _rules(AnchorRules, settings.train, "rpn_")
    # py-faster-rcnn sets the border in the prototxt.
    rules["allowed_border"] = rules["allowed_border"] or options_of(anchor_target).get("allowed_border", 0)
    set_options(anchor_target, scales=proposal["scales"], ratios=proposal["ratios"], **rules)
    region_target = python_layer(net, "ProposalTargetLayer")
    set_options(region_target, num_classes=shape.classes, **_rules(RegionRules, settings.train))
    for layer in (anchor_target, python_layer(net, "ProposalLayer")):
        layer.propagate_down[:] = [False] * len(layer.bottom)
    for layer in net.layer:
        if layer.type == "SoftmaxWithLoss" and not layer.propagate_down:
            layer.propagate_down[:] = [True, False]
    return net


def fit_detection_net(net: Net, shape: Shape, settings: Settings) -> Net:
    net = _fitted(net, settings, settings.test)
    _fit_classes(net, shape.classes)
    fit_inputs(net, shape)
    if "rois" not in python_layer(net, "ProposalLayer").top:
        raise LookupError("the proposal layer's top must be named 'rois'")
    return net


def fit_proposal_net(net: Net, shape: Shape, settings: Settings) -> Net:
    """A detection net up to its proposal layer, whose tops are the regions and their scores."""
    net = _fitted(net, settings, settings.test)
    fit_inputs(net, shape)
    proposal = python_layer(net, "ProposalLayer")
    proposal.top[1:] = ["proposal_scores"]
    return caffe_pb2.NetParameter(name=net.name, layer=upstream(net, [proposal]))


def fit_data_layer(net: Net, shape: Shape) -> None:
    size = {"channels": shape.channels, "height": shape.height, "width": shape.width}
    set_options(python_layer(net, "RoIDataLayer"), num_classes=shape.classes, **size)


def fit_inputs(net: Net, shape: Shape) -> None:
    for name, sides in (("data", (1, shape.channels, shape.height, shape.width)), ("im_info", (1, 3))):
        layer = producer(net, name)
        layer.input_param.shape[list(layer.top).index(name)].dim[:] = sides


def _fit_classes(net: Net, count: int) -> None:
    outputs = output_layers(net)
    outputs["cls_score"].inner_product_param.num_output = count
    outputs["bbox_pred"].inner_product_param.num_output = 4 * count


def _fitted(net: Net, settings: Settings, phase: Training | Testing) -> Net:
    net = copy.deepcopy(net)
    proposal = python_layer(net, "ProposalLayer")
    scales = settings.anchor_scales or options_of(proposal).get("scales", anchors.SCALES)
    ratios = settings.anchor_ratios or options_of(proposal).get("ratios", anchors.RATIOS)
    set_options(proposal, scales=scales, ratios=ratios, **_rules(ProposalRules, phase, "rpn_"))
    per_cell, outputs = len(scales) * len(ratios), _rpn_outputs(net)
    producer(net, proposal.bottom[0]).reshape_param.shape.dim[1] = 2 * per_cell
    outputs["rpn_cls_score"].convolution_param.num_output = 2 * per_cell
    outputs["rpn_bbox_pred"].convolution_param.num_output = 4 * per_cell
    add_input_scale(net)
    return net


def _rules(kind: type, phase: Training | Testing, prefix: str = "") -> dict[str, Any]:
    """The settings that are named like the fields of `kind`."""
    return {
        field.name: getattr(phase, prefix + field.name) for field in fields(kind) if hasattr(phase, prefix + field.name)
    }


def add_input_scale(net: Net) -> None:
    if any(layer.name == INPUT_SCALE for layer in net.layer):
        return
    first = first_convolution(net)
    frozen = [{"lr_mult": 0, "decay_mult": 0}] * 2
    scale = caffe_pb2.LayerParameter(
        name=INPUT_SCALE,
        type="Scale",
        bottom=first.bottom,
        top=[INPUT_SCALE],
        param=frozen,
        scale_param={"bias_term": True},
    )
    first.bottom[:] = scale.top
    insert_before(net, first, scale)


def replaced_options(given: Net, fitted: Net) -> list[str]:
    """The options, as `layer.option`, that `given` states and the settings changed."""
    after = {layer.name: options_of(layer) for layer in fitted.layer if layer.python_param.module == LAYER_MODULE}
    return [
        f"{layer.name}.{name}"
        for layer in given.layer
        if layer.name in after
        for name, value in options_of(layer).items()
        if name not in RoIDataLayer.known_options and value != after[layer.name][name]
    ]


def unfreeze(layer: LayerSpec) -> None:
    for rate, param in enumerate(layer.param, 1):
        if param.lr_mult == 0:
            param.lr_mult = rate
            param.ClearField("decay_mult")


def spare_unlabelled_classes(net: Net) -> None:
    """Changes a fitted training net, so that a frame teaches nothing against the classes that it does not label."""
    targets = python_layer(net, "ProposalTargetLayer")
    python_layer(net, "RoIDataLayer").top.append("labelled_classes")
    targets.bottom.append("labelled_classes")
    targets.top.append("cls_mask")
    set_options(python_layer(net, "AnchorTargetLayer"), near_objects_only=True)
    loss = consumer(net, targets.top[1])
    masked = caffe_pb2.LayerParameter(
        name="cls_score_masked", type="Eltwise", bottom=[loss.bottom[0], "cls_mask"], top=["cls_score_masked"]
    )
    loss.bottom[0] = masked.top[0]
    insert_before(net, loss, masked)


def empty_detection_net(name: str) -> Net:
    net, shapes = caffe_pb2.NetParameter(name=name), [{"dim": (1, 3, 224, 224)}, {"dim": (1, 3)}]
    net.layer.add(name="input", type="Input", top=["data", "im_info"], input_param={"shape": shapes})
    return net


def detection_net(training: Net) -> Net:
    """The net that detects with these layers: `data` and `im_info` in; `rois`, `cls_prob` and `bbox_pred` out."""
    data, outputs = python_layer(training, "RoIDataLayer"), output_layers(training)
    renamed = {
        data.top[0]: "data",
        data.top[1]: "im_info",
        python_layer(training, "ProposalLayer").top[0]: "rois",
        python_layer(training, "ProposalTargetLayer").top[0]: "rois",
        outputs["bbox_pred"].top[0]: "bbox_pred",
    }
    net = empty_detection_net(training.name)
    available = {"data", "im_info"}
    for layer in map(copy.deepcopy, training.layer):
        layer.bottom[:], layer.top[:] = (
            [renamed.get(blob, blob) for blob in side] for side in (layer.bottom, layer.top)
        )
        if layer.bottom and available.issuperset(layer.bottom):
            net.layer.append(layer)
            available.update(layer.top)
    net.layer.add(name="cls_prob", type="Softmax", bottom=outputs["cls_score"].top, top=["cls_prob"])
    return net
