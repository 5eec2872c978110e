"""Parts of a fitted end-to-end net, for the four steps of alternating training in Ren et al., "Faster R-CNN".

Each function returns a new net. `weights` are the whole net's, and tell how many blobs each layer has.
"""

import copy
from collections.abc import Sequence

from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.nets.caffemodel import Weights
from rgbd_rcnn.nets.prototxt import LayerSpec, Net, python_layer, upstream

PROPOSER = "proposer/"
"""Begins the names of the frozen layers and blobs that make the second step's proposals."""


def first_rpn(net: Net, weights: Weights) -> Net:
    return _net_of(net, upstream(net, _losses(net, of_detector=False)))


def first_detector(net: Net, weights: Weights) -> Net:
    """The detector on a trunk of its own. A frozen copy of the trunk and the RPN proposes its regions."""
    data, proposal = python_layer(net, "RoIDataLayer"), python_layer(net, "ProposalLayer")
    proposer = copy.deepcopy([layer for layer in upstream(net, [proposal]) if layer != data])
    for layer in proposer:
        _freeze(layer, weights)
        layer.name = PROPOSER + layer.name
        for side in (layer.bottom, layer.top):
            side[:] = [blob if blob in (*data.top, *proposal.top) else PROPOSER + blob for blob in side]
        for param in layer.param:
            param.ClearField("name")
    return _net_of(net, [data, *proposer, *(layer for layer in _detector(net) if layer != data)])


def second_rpn(net: Net, weights: Weights) -> Net:
    return _frozen(first_rpn(net, weights), _detector(net), weights)


def second_detector(net: Net, weights: Weights) -> Net:
    whole = _net_of(net, upstream(net, _losses(net, of_detector=True)))
    return _frozen(whole, upstream(net, [python_layer(net, "ProposalLayer")]), weights)


def _losses(net: Net, of_detector: bool) -> list[LayerSpec]:
    proposal = python_layer(net, "ProposalLayer")
    losses = [layer for layer in net.layer if any(layer.loss_weight) or layer.type.endswith("Loss")]
    return [loss for loss in losses if (proposal in upstream(net, [loss])) == of_detector]


def _detector(net: Net) -> list[LayerSpec]:
    """The layers that the detector's losses need, if the proposals are given."""
    proposal = python_layer(net, "ProposalLayer")
    return upstream(_net_of(net, [layer for layer in net.layer if layer != proposal]), _losses(net, of_detector=True))


def _frozen(net: Net, layers: Sequence[LayerSpec], weights: Weights) -> Net:
    for layer in net.layer:
        if layer in layers:
            _freeze(layer, weights)
    return net


def _freeze(layer: LayerSpec, weights: Weights) -> None:
    for _ in range(len(layer.param), len(weights.get(layer.name, ()))):
        layer.param.add()
    for param in layer.param:
        param.lr_mult = param.decay_mult = 0
    if layer.type == "BatchNorm":
        layer.batch_norm_param.use_global_stats = True


def _net_of(net: Net, layers: Sequence[LayerSpec]) -> Net:
    return caffe_pb2.NetParameter(name=net.name, layer=layers)
