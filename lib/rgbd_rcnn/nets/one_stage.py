"""The one-stage nets: the fast detector, and YOLO as section 3.2 of the thesis describes it."""

from collections.abc import Callable
from typing import Any

from rgbd_rcnn.nets import trunks
from rgbd_rcnn.nets.prototxt import Net
from rgbd_rcnn.nets.trunks import CLASSES, TRAINED, L, P, Spec, Top, convolution, gaussian, python, rectified, xavier
from rgbd_rcnn.ops import dense, yolo

GRID, BOXES_PER_CELL = 7, 2
LEAK = 0.1
POOL = None

FULL_LAYERS = (
    (64, 7, 2), POOL, (192, 3, 1), POOL, (128, 1, 1), (256, 3, 1), (256, 1, 1), (512, 3, 1), POOL,
    *[(256, 1, 1), (512, 3, 1)] * 4, (512, 1, 1), (1024, 3, 1), POOL,
    *[(512, 1, 1), (1024, 3, 1)] * 2, (1024, 3, 1), (1024, 3, 2), (1024, 3, 1), (1024, 3, 1),
)  # fmt: skip
"""Each convolution's outputs, kernel and stride."""
LIGHT_LAYERS = (*(step for stage in range(6) for step in ((16 << stage, 3, 1), POOL)), *[(1024, 3, 1)] * 3)

PAPER_SOLVER = {
    "base_lr": 0.001,
    "lr_policy": "multistep",
    "gamma": 0.1,
    "stepvalue": [20000, 30000],
    "max_iter": 40000,
    "momentum": 0.9,
    "weight_decay": 0.0005,
    "iter_size": 64,
}


def fast_net() -> Net:
    """ResNet-18 without two of its blocks, merged back to stride 8."""
    net, top = trunks.new_net()
    top = trunks.resnet18_trunk(net, top, skipped=("res2b", "res4b"))
    top = net.features_relu = L.ReLU(top, in_place=True)
    top = rectified(net, "head", convolution(top, 96, 3, **xavier()), "head_relu")
    net.predictions = convolution(top, dense.CLASSES.start + CLASSES - 1, 1, **gaussian(0.01))
    return _finished(net, "Fast", "DenseLossLayer", {"feat_stride": 8, "most_boxes": 200})


def yolo_net(name: str, trunk: Callable[[Spec, Top], Top], hidden: int, dropout: float, input_size: int) -> Net:
    net, top = trunks.new_net()
    top = _leaky(net, "fc_hidden", L.InnerProduct(trunk(net, top), num_output=hidden, **xavier()))
    if dropout:
        top = net.drop = L.Dropout(top, dropout_ratio=dropout, in_place=True)
    outputs = GRID * GRID * (yolo.BOX_VALUES * BOXES_PER_CELL + CLASSES - 1)
    # A box of no size would have no IoU, and so no responsible predictor.
    start = gaussian(0.001) | {"bias_filler": {"type": "constant", "value": 0.3}}
    net.predictions = L.InnerProduct(top, num_output=outputs, **start)
    options = {"grid": GRID, "boxes_per_cell": BOXES_PER_CELL, "input_size": input_size}
    return _finished(net, name, "YoloLossLayer", options)


def _calmed(net: Net) -> Net:
    """Adam moves all weights alike, and a full step of so many would swamp outputs that lie between 0 and 1."""
    for layer in net.layer:
        trunks.scale_rates(layer, 0.5 if layer.name == "predictions" else 0.25)
    return net


def yolo_nets() -> dict[str, Net]:
    """By folder."""
    return {
        "full": yolo_net("YOLO", lambda net, top: _plain_trunk(net, top, FULL_LAYERS), 4096, 0.5, 448),
        "light": yolo_net("YOLO light", lambda net, top: _plain_trunk(net, top, LIGHT_LAYERS), 512, 0.5, 448),
        "resnet18": _calmed(yolo_net("YOLO on ResNet18", _resnet_trunk, 512, 0, 224)),
    }


def _plain_trunk(net: Spec, top: Top, layers: tuple) -> Top:
    number = 0
    for layer in layers:
        if layer is POOL:
            top = net[f"pool{number}"] = L.Pooling(top, pool=P.Pooling.MAX, kernel_size=2, stride=2)
        else:
            number += 1
            filler: dict[str, Any] = {"weight_filler": {"type": "msra"}} if number > 1 else {}
            top = _leaky(net, f"conv{number}", convolution(top, *layer, param=TRAINED, **filler))
    return top


def _resnet_trunk(net: Spec, top: Top) -> Top:
    return _leaky(net, "conv_grid", convolution(trunks.resnet18_stages(net, top), 64, 3, 2, **xavier()))


def _leaky(net: Spec, name: str, layer: Top) -> Top:
    net[name] = layer
    net[f"{name}_relu"] = L.ReLU(layer, in_place=True, negative_slope=LEAK)
    return net[f"{name}_relu"]


def _finished(net: Spec, name: str, loss: str, options: dict[str, Any]) -> Net:
    bottoms = [net.predictions, net.gt_boxes, net.im_info]
    losses = python(loss, bottoms, options, name="loss", ntop=3, loss_weight=[1] * 3)
    net.loss_confidence, net.loss_bbox, net.loss_cls = losses
    built = net.to_proto()
    built.name = name
    return built
