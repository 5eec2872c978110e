"""Two-stage and one-stage nets are fitted by modules with the same functions."""

from types import ModuleType

from rgbd_rcnn.nets import fitting, one_stage_fitting
from rgbd_rcnn.nets.prototxt import Net


def is_one_stage(net: Net) -> bool:
    return one_stage_fitting.last_layer(net) is not None


def family_of(net: Net) -> ModuleType:
    """It has `output_layers`, `fit_training_net`, `spare_unlabelled_classes`, `detection_net`, `fit_detection_net`."""
    return one_stage_fitting if is_one_stage(net) else fitting
