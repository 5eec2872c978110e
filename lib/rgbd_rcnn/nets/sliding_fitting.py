"""Fitting the 3D nets to the data's anchors, channels and classes, and making the nets that detect."""

import copy
from collections.abc import Mapping, Sequence

from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.layers.volumes import PER_ANCHOR
from rgbd_rcnn.nets.prototxt import Net, is_ours, options_of, producer, python_layer, set_options, upstream

_ACTIVATIONS = {"ReLU": "relu_param", "Sigmoid": "sigmoid_param", "TanH": "tanh_param"}

CELL_VOXELS = 4
"""The proposal net's stride. Its heads have one output more than the volume has cells, on each axis."""


def fit_proposal_net(net: Net, channels: int, anchor_counts: Mapping[int, int]) -> Net:
    """A level without anchors is left out."""
    net = copy.deepcopy(net)
    _set_shapes(net, {"data": (channels,)})
    for level, count in anchor_counts.items():
        producer(net, f"rpn_head{level}").convolution_param.num_output = PER_ANCHOR * count
    return _cut(net, [f"rpn_loss_{kind}{level}" for level in anchor_counts for kind in ("cls", "bbox")])


def fit_recognition_net(net: Net, volume: tuple[int, ...], image_features: int, classes: int, deltas: int) -> Net:
    """`volume` is a region's channels and sides. `classes` counts the background, and each has that many `deltas`."""
    net = copy.deepcopy(net)
    widths = {
        "image_features": max(image_features, 1),
        "targets": classes * deltas or 1,
        "weights": classes * deltas or 1,
    }
    _set_shapes(net, {"data": volume} | {top: (width,) for top, width in widths.items()})
    if not image_features:
        producer(net, "orn_joined").bottom.remove("image_features")
    producer(net, "cls_score").inner_product_param.num_output = classes
    producer(net, "bbox_pred").inner_product_param.num_output = classes * deltas
    return _cut(net, ["loss_cls", "loss_bbox"] if deltas else ["loss_cls"])


def detection_net(training: Net) -> Net:
    """It ends in the heads, or in `cls_score` and `bbox_pred`."""
    wanted = ("rpn_head1", "rpn_head2", "cls_score", "bbox_pred")
    net = _cut(training, [top for layer in training.layer for top in layer.top if top in wanted])
    batch, used = python_layer(net, "BatchLayer"), {bottom for layer in net.layer for bottom in layer.bottom}
    shapes = {top: shape for top, shape in zip(batch.top, options_of(batch)["shapes"], strict=True) if top in used}
    inputs = {"shape": [{"dim": shape} for shape in shapes.values()]}
    batch.CopyFrom(caffe_pb2.LayerParameter(name=batch.name, type="Input", top=shapes, input_param=inputs))
    for layer in net.layer:
        for options in ("convolution_param", "inner_product_param"):
            if layer.HasField(options):
                getattr(layer, options).ClearField("weight_filler")
    return net


def joint_features(recognition: Net) -> str:
    """The blob that the class scores are made from."""
    return producer(recognition, "cls_score").bottom[0]


def margin_cells(proposal: Net) -> int:
    """How many cells around an anchor its head can see. A part of the volume with this margin gives the same values."""
    fields = {"data": (1, 0, 1)}
    for layer in proposal.layer:
        if not (known := [fields[bottom] for bottom in layer.bottom if bottom in fields]):
            continue
        (step, before, after), (size, stride, pad) = map(max, zip(*known, strict=True)), (1, 1, 0)
        if layer.type == "Convolution":
            stock = layer.convolution_param
            size, stride, pad = max(stock.kernel_size), max(stock.stride, default=1), max(stock.pad, default=0)
        elif is_ours(layer, "MaxPooling3DLayer"):
            size, stride, pad = options_of(layer)["window"]
        fields |= dict.fromkeys(layer.top, (step * stride, before + pad * step, after + (size - 1 - pad) * step))
    return -(-max(max(field[1:]) for field in fields.values()) // CELL_VOXELS)


def _set_shapes(net: Net, per_item: Mapping[str, Sequence[int]]) -> None:
    """Replaces the lengths that follow the first axis."""
    batch = python_layer(net, "BatchLayer")
    shapes = dict(zip(batch.top, options_of(batch)["shapes"], strict=True))
    for top, lengths in per_item.items():
        shapes[top][1 : 1 + len(lengths)] = lengths
    set_options(batch, shapes=list(shapes.values()))


def _cut(net: Net, ends: Sequence[str]) -> Net:
    cut = caffe_pb2.NetParameter(name=net.name, layer=upstream(net, [producer(net, blob) for blob in ends]))
    for layer in cut.layer:
        # On a GPU, Caffe would choose cuDNN's layer, which aborts on a blob with five axes.
        if options := _ACTIVATIONS.get(layer.type):
            getattr(layer, options).engine = caffe_pb2.ReLUParameter.CAFFE
    return cut
