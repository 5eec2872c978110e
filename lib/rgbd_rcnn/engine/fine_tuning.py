"""What a trained detector's weights carry into a new training, besides their values."""

import logging
from dataclasses import replace

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.depth.channels import depth_channels
from rgbd_rcnn.engine.old_models import old_classes
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.nets.families import family_of, is_one_stage
from rgbd_rcnn.nets.prototxt import Net
from rgbd_rcnn.nets.surgery import Start
from rgbd_rcnn.settings import Settings

log = logging.getLogger(__name__)


def matched_to(dataset: Dataset, start: Start, net: Net, settings: Settings) -> Start:
    """With the heads' rows in the order of the data's classes, or with empty heads, which start afresh."""
    heads = [layer.name for name, layer in family_of(net).output_layers(net).items() if not name.startswith("rpn_")]
    if not start.given or heads[0] not in start.given.weights:
        return start
    given, weights = start.given, dict(start.given.weights)
    scale = given.notes.get("settings", {}).get("DEPTH_SCALE")
    if scale and None in dataset.stated_units and depth_channels(start.channels):
        raise InputError(
            f"{given.source}: was trained with DEPTH_SCALE {scale:g}, and {dataset.source} states no depth unit. "
            "Give it with --set DEPTH_SCALE."
        )
    if is_one_stage(net):
        is_same = tuple(given.notes.get("classes", ())) == dataset.classes
        return start if is_same else replace(start, given=replace(given, weights=weights | {heads[0]: []}))
    count = weights[heads[0]][0].shape[-2] - 1
    had = given.notes.get("classes") or old_classes(count, settings.classes)
    if had is None:
        log.info("%s names no classes. If they are the data's, give their order as CLASSES.", given.source)
        return start
    for name in filter(weights.__contains__, heads):
        if len(had) == count and set(had) == set(dataset.classes):
            rows = [0, *(had.index(label) + 1 for label in dataset.classes)]
            weights[name] = [values.reshape(count + 1, -1)[rows].reshape(values.shape) for values in weights[name]]
        else:
            weights[name] = []
    return replace(start, given=replace(given, weights=weights))
