"""Weights from py-faster-rcnn and from Caffe's model zoo. They take BGR in 0..255, less `PIXEL_MEANS`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rgbd_rcnn.errors import InputError
from rgbd_rcnn.nets.caffemodel import WeightsFile
from rgbd_rcnn.nets.prototxt import INPUT_SCALE, Net

FOLDED_LAYER = "bbox_pred"
"""py-faster-rcnn folds the targets' normalisation into a layer of this name only."""

_RPN_NAMES = ("rpn_conv/3x3", "rpn_conv1")


def with_rgb_input(given: WeightsFile, first_layer: str, pixel_means: Sequence[float]) -> WeightsFile:
    """Weights that compute the same from RGB in -1..1. Those that have an `input_scale` already do."""
    if first_layer not in given.weights:
        raise InputError(f"{given.source}: has no weights for the layer {first_layer}; is it for another net?")
    if INPUT_SCALE in given.weights:
        return given
    filters, *bias = given.weights[first_layer]
    if filters.ndim != 4 or filters.shape[1] != 3:
        raise InputError(
            f"{given.source}: the layer {first_layer} has weights of shape {filters.shape}; expected 3 inputs"
        )
    scale = [np.full(3, 127.5), 127.5 - np.array(pixel_means[::-1])]
    return replace(given, weights=given.weights | {INPUT_SCALE: scale, first_layer: [filters[:, ::-1], *bias]})


def named_for(net: Net, given: WeightsFile) -> WeightsFile:
    """ZF's RPN convolution has one name in end-to-end training and another in alternating. Either suits either."""
    names, weights = {layer.name for layer in net.layer}, dict(given.weights)
    for wanted, other in (_RPN_NAMES, _RPN_NAMES[::-1]):
        if wanted in names and wanted not in weights and other in weights and other not in names:
            weights[wanted] = weights.pop(other)
    return replace(given, weights=weights)
