"""The nets that come with the package. `make models` writes their files."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.nets import one_stage, one_stage_fitting, sliding_fitting, sliding_shapes, trunks
from rgbd_rcnn.nets.families import family_of
from rgbd_rcnn.nets.fitting import detection_net
from rgbd_rcnn.nets.prototxt import Net, as_text, has_filler
from rgbd_rcnn.nets.trunks import CLASSES, L, Spec, Top, convolution, gaussian, python, rectified

ANCHORS = 9
PRETRAINED_RATE, OUTPUT_RATE = 0.5, 3
TWO_STAGE_WEIGHTS = {"loss_cls": 3.0}
"""Classes are learnt last, so they weigh most."""
FAST_WEIGHTS = {"loss_confidence": 3.0, "loss_bbox": 6.0, "loss_cls": 4.0}
"""No second stage corrects a box, so boxes weigh most."""

THESIS_SOLVER = {
    "base_lr": 0.001,
    "lr_policy": "step",
    "gamma": 0.1,
    "stepsize": 50000,
    "max_iter": 100000,
    "momentum": 0.9,
    "weight_decay": 0.0005,
    "iter_size": 2,
}
ADAM_SOLVER = {
    "type": "Adam",
    "base_lr": 0.0004,
    "lr_policy": "poly",
    "power": 1,
    "max_iter": 8000,
    "momentum": 0.9,
    "momentum2": 0.99,
}


@dataclass(frozen=True)
class Architecture:
    """`landmark` is a layer that only this architecture has. `pooling` is the layer's name, top and class."""

    name: str
    landmark: str
    trunk: Callable[[Spec, Top], Top]
    head: Callable[[Spec, Top], Top]
    stride: int
    rpn_width: int
    pooling: tuple[str, str, str]
    pooled_size: int
    solver: dict[str, Any]
    head_sigma: float = 1


ARCHITECTURES = {
    architecture.name: architecture
    for architecture in (
        Architecture(
            name="ZF",
            landmark="norm2",
            trunk=trunks.zf_trunk,
            head=trunks.zf_head,
            stride=16,
            rpn_width=256,
            pooling=("roi_pool_conv5", "roi_pool_conv5", "RoIPoolingLayer"),
            pooled_size=6,
            solver=THESIS_SOLVER,
        ),
        Architecture(
            name="VGG16",
            landmark="conv1_2",
            trunk=trunks.vgg16_trunk,
            head=trunks.vgg16_head,
            stride=16,
            rpn_width=512,
            pooling=("roi_pool5", "pool5", "RoIPoolingLayer"),
            pooled_size=7,
            solver=THESIS_SOLVER,
        ),
        Architecture(
            name="ResNet18",
            landmark="res2a_branch2a",
            trunk=trunks.resnet18_trunk,
            head=trunks.light_head,
            stride=8,
            rpn_width=96,
            pooling=("roi_align", "roi_align", "RoIAlignLayer"),
            pooled_size=6,
            solver=ADAM_SOLVER,
            head_sigma=3,
        ),
    )
}
FUSED = replace(ARCHITECTURES["ResNet18"], name="FuseNet", trunk=trunks.fused_trunk)


def recognise(net: Net) -> str | None:
    """The architecture whose ImageNet weights suit this net, which may have been edited."""
    names = {layer.name for layer in net.layer}
    return next((name for name, architecture in ARCHITECTURES.items() if architecture.landmark in names), None)


def training_net(architecture: Architecture) -> Net:
    """Ren et al., "Faster R-CNN", for approximate joint training, under py-faster-rcnn's layer names."""
    net, top = trunks.new_net()
    features = architecture.trunk(net, top)
    _add_proposal_net(net, features, architecture)
    _add_classifier(net, features, architecture)
    built = net.to_proto()
    built.name = architecture.name
    return built


def _add_proposal_net(net: Spec, features: Top, architecture: Architecture) -> None:
    stride = {"feat_stride": architecture.stride}
    hidden = convolution(features, architecture.rpn_width, 3, name="rpn_conv/3x3", **gaussian(0.01))
    hidden = rectified(net, "rpn/output", hidden, "rpn_relu/3x3")
    net.rpn_cls_score = convolution(hidden, 2 * ANCHORS, 1, **gaussian(0.01))
    net.rpn_bbox_pred = convolution(hidden, 4 * ANCHORS, 1, **gaussian(0.01))
    net.rpn_cls_score_reshape = L.Reshape(net.rpn_cls_score, shape={"dim": [0, 2, -1, 0]})

    bottoms = [net.rpn_cls_score, net.gt_boxes, net.im_info, net.data]
    net.rpn_labels, *targets = python("AnchorTargetLayer", bottoms, stride, name="rpn-data", ntop=4)
    net.rpn_bbox_targets, net.rpn_bbox_inside_weights, net.rpn_bbox_outside_weights = targets
    net.rpn_cls_loss = _softmax_loss("rpn_loss_cls", net.rpn_cls_score_reshape, net.rpn_labels)
    net.rpn_loss_bbox = _box_loss("rpn_loss_bbox", [net.rpn_bbox_pred, *targets], sigma=3)

    net.rpn_cls_prob = L.Softmax(net.rpn_cls_score_reshape)
    net.rpn_cls_prob_reshape = L.Reshape(net.rpn_cls_prob, shape={"dim": [0, 2 * ANCHORS, -1, 0]})
    bottoms = [net.rpn_cls_prob_reshape, net.rpn_bbox_pred, net.im_info]
    net.rpn_rois = python("ProposalLayer", bottoms, stride, name="proposal")


def _add_classifier(net: Spec, features: Top, architecture: Architecture) -> None:
    bottoms = [net.rpn_rois, net.gt_boxes]
    net.rois, net.labels, *targets = python(
        "ProposalTargetLayer", bottoms, {"num_classes": CLASSES}, name="roi-data", ntop=5
    )
    net.bbox_targets, net.bbox_inside_weights, net.bbox_outside_weights = targets

    name, top, kind = architecture.pooling
    size = architecture.pooled_size
    options = {"pooled_h": size, "pooled_w": size, "spatial_scale": 1 / architecture.stride}
    net[top] = python(kind, [features, net.rois], options, name=name)
    hidden = architecture.head(net, net[top])
    net.cls_score = L.InnerProduct(hidden, num_output=CLASSES, **gaussian(0.01))
    net.bbox_pred = L.InnerProduct(hidden, num_output=4 * CLASSES, **gaussian(0.001))
    net.loss_cls = _softmax_loss("loss_cls", net.cls_score, net.labels)
    net.loss_bbox = _box_loss("loss_bbox", [net.bbox_pred, *targets], architecture.head_sigma)


def _softmax_loss(name: str, scores: Top, labels: Top) -> Top:
    rules = {"ignore_label": -1, "normalize": True}
    return L.SoftmaxWithLoss(scores, labels, name=name, loss_weight=1, propagate_down=[True, False], loss_param=rules)


def _box_loss(name: str, bottoms: list[Top], sigma: float) -> Top:
    return python("SmoothL1LossLayer", bottoms, {"sigma": sigma}, name=name, loss_weight=1)


def for_short_training(net: Net, loss_weights: dict[str, float]) -> Net:
    """Pretrained layers learn more slowly, and output layers faster."""
    outputs = family_of(net).output_layers(net).values()
    for layer in net.layer:
        trunks.scale_rates(layer, OUTPUT_RATE if layer in outputs else 1 if has_filler(layer) else PRETRAINED_RATE)
        for place, top in enumerate(layer.top):
            if top in loss_weights:
                layer.loss_weight[place] = loss_weights[top]
    return net


def model_files() -> dict[str, str]:
    """Every file of `models/`, by its path in there."""
    files: dict[str, str] = {}
    for name, architecture in ARCHITECTURES.items():
        net = training_net(architecture)
        files |= _files(f"{name}/faster_rcnn_end2end", architecture.solver, net, detection_net(net))
    for folder, architecture in (("ResNet18/recipe", ARCHITECTURES["ResNet18"]), ("FuseNet", FUSED)):
        net = for_short_training(training_net(architecture), TWO_STAGE_WEIGHTS)
        files |= _files(folder, architecture.solver, net, detection_net(net))
    for name, net in one_stage.yolo_nets().items():
        solver = ADAM_SOLVER if recognise(net) else one_stage.PAPER_SOLVER
        files |= _files(f"YOLO/{name}", solver, net, one_stage_fitting.detection_net(net))
    net = for_short_training(one_stage.fast_net(), FAST_WEIGHTS)
    files |= _files("Fast", ADAM_SOLVER | {"base_lr": 0.0008}, net, one_stage_fitting.detection_net(net))
    for design in sliding_shapes.DESIGNS:
        nets = sliding_shapes.proposal_net(design), sliding_shapes.recognition_net(design)
        for stage, net in zip(sliding_shapes.STAGES, nets, strict=True):
            files |= _files(f"{design.name}/{stage}", design.solvers[stage], net, sliding_fitting.detection_net(net))
    return files


def _files(folder: str, options: dict[str, Any], training: Net, detection: Net) -> dict[str, str]:
    solver = caffe_pb2.SolverParameter(train_net=f"models/{folder}/train.prototxt", **options)
    return {
        f"{folder}/{part}.prototxt": "# Written by `make models`. Edit a copy.\n" + as_text(message)
        for part, message in (("solver", solver), ("train", training), ("test", detection))
    }


if __name__ == "__main__":
    for relative, text in model_files().items():
        path = Path(sys.argv[1], relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
