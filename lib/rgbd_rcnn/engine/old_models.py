"""What a detector from py-faster-rcnn does not say about itself: its classes, its input and its settings."""

import logging
from pathlib import Path

from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.engine.model import Model
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.nets.caffemodel import WeightsFile
from rgbd_rcnn.nets.fitting import output_layers
from rgbd_rcnn.nets.old_weights import FOLDED_LAYER
from rgbd_rcnn.nets.prototxt import Net
from rgbd_rcnn.nets.surgery import COLOUR
from rgbd_rcnn.settings import Settings

log = logging.getLogger(__name__)

_VOC = (
    "aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse, motorbike, person, "
    "pottedplant, sheep, sofa, train, tvmonitor"
)
_COCO = (
    "person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, stop sign, "
    "parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, backpack, umbrella, "
    "handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat, baseball glove, skateboard, "
    "surfboard, tennis racket, bottle, wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, "
    "broccoli, carrot, hot dog, pizza, donut, cake, chair, couch, potted plant, bed, dining table, toilet, tv, laptop, "
    "mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, book, clock, vase, scissors, "
    "teddy bear, hair drier, toothbrush"
)
_USUAL_CLASSES = {20: ("PASCAL VOC", _VOC), 80: ("COCO", _COCO)}


def released_model(name: Path) -> tuple[Path, Path] | None:
    """The weights and the net that `--net zf` and `--net vgg16` stand for in py-faster-rcnn's demo."""
    if str(name) not in ("zf", "vgg16") or name.exists():
        return None
    net = str(name).upper()
    weights = Path(f"data/faster_rcnn_models/{net}_faster_rcnn_final.caffemodel")
    return weights, Path(f"models/{net}/faster_rcnn_end2end/test.prototxt")


def old_model(weights: WeightsFile, net: Net, settings: Settings, with_classes: bool) -> Model:
    for key, value in (("TEST.SCALES", settings.test.scales), ("ANCHOR_SCALES", settings.anchor_scales)):
        if value == "auto":
            raise InputError(f"{weights.source}: {key} cannot be auto; give what this model was trained with")
    if not with_classes:
        return Model((), COLOUR, settings)
    outputs = output_layers(net)
    if (scores := outputs["cls_score"].name) not in weights.weights:
        raise InputError(f"{weights.source}: is not a detector for this net; it has no weights for the layer {scores}")
    if (boxes := outputs["bbox_pred"].name) != FOLDED_LAYER:
        log.warning(
            "py-faster-rcnn saves usable box weights only for a layer named %s, so the boxes from %s may be off.",
            FOLDED_LAYER,
            boxes,
        )
    count = weights.weights[scores][0].shape[-2] - 1
    return Model(_classes(count, settings.classes, weights.source), COLOUR, settings)


def old_classes(count: int, named: tuple[Label, ...] | None) -> tuple[Label, ...] | None:
    """Those that the user named, or else the usual ones of that number."""
    return named or (tuple(_USUAL_CLASSES[count][1].split(", ")) if count in _USUAL_CLASSES else None)


def _classes(count: int, named: tuple[Label, ...] | None, source: str) -> tuple[Label, ...]:
    if named is None and count in _USUAL_CLASSES:
        origin = _USUAL_CLASSES[count][0]
        log.info("%s names no classes, so its %d are taken to be %s's. --classes names others.", source, count, origin)
    named = old_classes(count, named)
    if named is None or len(named) != count:
        raise InputError(
            f"{source}: has {count} classes besides the background, and {len(named or ()) or 'none'} are named. "
            "Name them in order, with --classes or the setting CLASSES."
        )
    return named
