"""The nets of Song and Xiao's Deep Sliding Shapes, and narrower ones for a CPU. Their layers' names all differ."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rgbd_rcnn.layers.pycaffe import caffe
from rgbd_rcnn.layers.volumes import OFFSETS, PER_ANCHOR
from rgbd_rcnn.nets import trunks
from rgbd_rcnn.nets.prototxt import INPUT_SCALE, Net
from rgbd_rcnn.nets.trunks import FROZEN, L, P, Spec, Top, python, rectified

STAGES = ("proposal", "recognition")
CLASSES = 20
ANCHORS = {1: 4, 2: 15}
LEVEL_TOPS = ("places", "labels", "targets", "weights")
SAMPLE_SIDE = 16
LEARNT = [{"lr_mult": 1}, {"lr_mult": 2, "decay_mult": 0}]


@dataclass(frozen=True)
class Design:
    """`loss_weights` are those of each level's class and box losses, which are sums over its anchors."""

    name: str
    levels: Callable[[Spec, Top], dict[int, tuple[Top, int]]]
    shape_features: Callable[[Spec, Top], Top]
    joint_features: Callable[[Spec, Top], Top]
    loss_weights: dict[int, tuple[float, float]]
    grid: int
    solvers: dict[str, dict[str, Any]]


def _filled(std: float | None, bias: float = 0) -> dict[str, Any]:
    filler = {"type": "gaussian", "std": std} if std else {"type": "msra"}
    return {"weight_filler": filler, "bias_filler": {"value": bias}, "param": LEARNT}


def _convolution(net: Spec, name: str, bottom: Top, outputs: int, window: tuple[int, ...], std: float | None) -> Top:
    size, stride, pad = window
    layer = L.Convolution(bottom, num_output=outputs, kernel_size=size, stride=stride, pad=pad, **_filled(std))
    return rectified(net, name, layer, f"{name}_relu")


def _pooling(net: Spec, name: str, bottom: Top, window: tuple[int, ...] = (2, 2, 0)) -> Top:
    net[name] = python("MaxPooling3DLayer", [bottom], {"window": window})
    return net[name]


def _connected(net: Spec, name: str, bottom: Top, outputs: int, dropout: float, **filled: Any) -> Top:
    top = rectified(net, name, L.InnerProduct(bottom, num_output=outputs, **_filled(**filled)), f"{name}_relu")
    if dropout:
        top = net[f"{name}_drop"] = L.Dropout(top, dropout_ratio=dropout, in_place=True)
    return top


def _paper_levels(net: Spec, top: Top) -> dict[int, tuple[Top, int]]:
    """Each level's features, and its head's kernel size."""
    top = _pooling(net, "rpn_pool1", _convolution(net, "rpn_conv1", top, 96, (5, 1, 2), 0.01))
    top = _pooling(net, "rpn_pool2", _convolution(net, "rpn_conv2", top, 192, (3, 1, 1), 0.01))
    small = _convolution(net, "rpn_conv_small", top, 192, (1, 1, 0), 0.01)
    large = _pooling(net, "rpn_pool3", _convolution(net, "rpn_conv3", top, 384, (3, 1, 1), 0.01), (2, 1, 1))
    return {1: (small, 2), 2: (large, 5)}


def _paper_shape(net: Spec, top: Top) -> Top:
    top = _pooling(net, "orn_pool1", _convolution(net, "orn_conv1", top, 96, (5, 1, 1), 0.01))
    top = _pooling(net, "orn_pool2", _convolution(net, "orn_conv2", top, 192, (3, 1, 0), 0.01))
    top = _convolution(net, "orn_conv3", top, 384, (3, 1, 0), 0.01)
    return _connected(net, "orn_fc4", top, 4096, 0.5, std=0.01, bias=1)


def _light_levels(net: Spec, top: Top) -> dict[int, tuple[Top, int]]:
    """Strides take the place of the first two poolings, which saves seven eighths of the arithmetic."""
    top = _convolution(net, "rpn_conv1", top, 16, (4, 2, 1), 0.02)
    top = _convolution(net, "rpn_conv2", top, 32, (4, 2, 1), None)
    small = _convolution(net, "rpn_conv_small", top, 32, (3, 1, 1), None)
    large = _pooling(net, "rpn_pool3", _convolution(net, "rpn_conv3", small, 32, (3, 1, 1), None), (2, 1, 1))
    return {1: (small, 2), 2: (large, 3)}


def _light_shape(net: Spec, top: Top) -> Top:
    top = _convolution(net, "orn_conv1", top, 24, (4, 2, 1), 0.04)
    top = _pooling(net, "orn_pool2", _convolution(net, "orn_conv2", top, 32, (3, 1, 0), None))
    top = _convolution(net, "orn_conv3", top, 64, (3, 1, 1), None)
    return _connected(net, "orn_fc4", top, 256, 0, std=None)


_SGD = {"lr_policy": "step", "gamma": 0.1, "max_iter": 10000, "momentum": 0.9, "weight_decay": 0.0005}
_ADAM = {"type": "Adam", "lr_policy": "poly", "power": 1, "momentum": 0.9, "momentum2": 0.99}

DESIGNS = (
    Design(
        name="DSS",
        levels=_paper_levels,
        shape_features=_paper_shape,
        joint_features=lambda net, top: _connected(net, "orn_fc5", top, 1000, 0.5, std=0.005, bias=1),
        # The authors' divisors are for two scenes, and Caffe takes the mean of those.
        loss_weights={1: (2 / 117, 2 / 701), 2: (2 / 2191, 2 / 13146)},
        grid=30,
        solvers={
            "proposal": _SGD | {"base_lr": 0.001, "stepsize": 2000, "iter_size": 2},
            "recognition": _SGD | {"base_lr": 0.01, "stepsize": 5000, "iter_size": 8},
        },
    ),
    Design(
        name="DSSLight",
        levels=_light_levels,
        shape_features=_light_shape,
        joint_features=lambda net, top: _connected(net, "orn_fc5", top, 384, 0.2, std=None),
        loss_weights=dict.fromkeys((1, 2), (1 / 256, 4 / 256)),
        grid=20,
        solvers={
            "proposal": _ADAM | {"base_lr": 0.002, "max_iter": 4000},
            "recognition": _ADAM | {"base_lr": 0.001, "max_iter": 15000},
        },
    ),
)


def proposal_net(design: Design) -> Net:
    """A head has two scores and six offsets for each of its anchors."""
    net, names = caffe.NetSpec(), ["data", *(f"{top}{level}" for level in ANCHORS for top in LEVEL_TOPS)]
    shapes = [[1, 6, *[SAMPLE_SIDE] * 3], *([1, 4], [1], [1, OFFSETS], [1, OFFSETS]) * len(ANCHORS)]
    _add_batch(net, names, shapes)
    for level, (features, size) in design.levels(net, net.data).items():
        places, labels, targets, weights = (net[f"{top}{level}"] for top in LEVEL_TOPS)
        window = {"kernel_size": size, "pad": size // 2}
        head = L.Convolution(features, num_output=PER_ANCHOR * ANCHORS[level], **window, **_filled(0.01))
        net[f"rpn_head{level}"] = head
        scores, offsets = python("PickAnchorsLayer", [head, places], {}, name=f"rpn_pick{level}", ntop=2)
        net[f"rpn_scores{level}"], net[f"rpn_offsets{level}"] = scores, offsets
        class_weight, box_weight = design.loss_weights[level]
        rules = {"ignore_label": -1, "normalization": P.Loss.NONE}
        net[f"rpn_loss_cls{level}"] = L.SoftmaxWithLoss(scores, labels, loss_weight=class_weight, loss_param=rules)
        net[f"rpn_loss_bbox{level}"] = _box_loss(offsets, targets, weights, box_weight)
    return _built(net, f"{design.name} proposal")


def recognition_net(design: Design) -> Net:
    net = caffe.NetSpec()
    shapes = [[1, 3, *[design.grid] * 3], [1, 4096], [1], [1, OFFSETS * CLASSES], [1, OFFSETS * CLASSES]]
    _add_batch(net, ["data", "image_features", "labels", "targets", "weights"], shapes)
    net.orn_joined = L.Concat(design.shape_features(net, net.data), net.image_features)
    joint = design.joint_features(net, net.orn_joined)
    net.cls_score = L.InnerProduct(joint, num_output=CLASSES, **_filled(0.01))
    net.bbox_pred = L.InnerProduct(joint, num_output=OFFSETS * CLASSES, **_filled(0.01))
    net.loss_cls = L.SoftmaxWithLoss(net.cls_score, net.labels, loss_weight=1)
    net.loss_bbox = _box_loss(net.bbox_pred, net.targets, net.weights, 1 if design.name == "DSS" else 0.3)
    return _built(net, f"{design.name} recognition")


def image_net(architecture: str) -> Net:
    """`data`, a picture in -1..1, and `rois` → `image_features`, from ImageNet's weights as they are."""
    net = caffe.NetSpec()
    net.data, net.rois = L.Input(shape=[{"dim": [1, 3, 64, 64]}, {"dim": [1, 5]}], name="input", ntop=2)
    net[INPUT_SCALE] = L.Scale(net.data, bias_term=True, param=FROZEN)
    if architecture == "VGG16":
        options = {"pooled_h": 7, "pooled_w": 7, "spatial_scale": 1 / 16}
        net.pool5 = python("RoIPoolingLayer", [trunks.vgg16_trunk(net, net[INPUT_SCALE]), net.rois], options)
        features = trunks.vgg16_head(net, net.pool5)
    else:
        options = {"pooled_h": 4, "pooled_w": 4, "spatial_scale": 1 / 16}
        net.roi_align = python("RoIAlignLayer", [trunks.resnet18_stages(net, net[INPUT_SCALE]), net.rois], options)
        features = net.quarters = L.Pooling(net.roi_align, pool=P.Pooling.AVE, kernel_size=2, stride=2)
    net.image_features = L.Flatten(features)
    return _built(net, architecture)


def _add_batch(net: Spec, names: list[str], shapes: list[list[int]]) -> None:
    shapes = [list(shape) for shape in shapes]
    for name, top in zip(
        names, python("BatchLayer", [], {"shapes": shapes}, name="input", ntop=len(names)), strict=True
    ):
        net[name] = top


def _box_loss(offsets: Top, targets: Top, weights: Top, loss_weight: float) -> Top:
    return python("SmoothL1LossLayer", [offsets, targets, weights, weights], {"sigma": 1}, loss_weight=loss_weight)


def _built(net: Spec, name: str) -> Net:
    built = net.to_proto()
    built.name = name
    return built
