"""Figures 6.1 and 6.2: a model on scaled and rotated frames."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.poses import Poses
from rgbd_rcnn.depth.channels import depth_channels
from rgbd_rcnn.engine.detector import Detector
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.evaluation.scores import Scores
from rgbd_rcnn.evaluation.thesis import score
from rgbd_rcnn.ops.boxes import overlaps
from rgbd_rcnn.progress import tracked
from rgbd_rcnn.report.plots import panels, plot_precision
from rgbd_rcnn.reproducing.figures import WIDE_INCHES, Models, Numbers
from rgbd_rcnn.reproducing.halves import THESIS_SPLITS, spelt_out
from rgbd_rcnn.reproducing.material import Material
from rgbd_rcnn.reproducing.warping import Warp

log = logging.getLogger(__name__)

ENLARGEMENTS = (1.2, 1.4, 1.7)
DEGREES = (0, 10, 20, -20, 30, 45, 60, 90, 135, 180)
RIGHT_ANGLES = (0, 90, -90, 180)
LEAST_AGREEMENT = 0.8

Outlines = list[np.ndarray] | None


def lone_objects(material: Material) -> str:
    """T-LESS' root means its training split here, whose black background scaling and rotating cannot change."""
    return "+".join(spelt_out(material.source, ("train_primesense", *THESIS_SPLITS)))


def to_scale(figure: Figure, material: Material, models: Models) -> Numbers:
    scales = [1, *(factor**power for factor in ENLARGEMENTS for power in (1, -1))]
    styles = ["k", *(f"C{number}{line}" for number in range(len(ENLARGEMENTS)) for line in ("-", "--"))]
    detector, frames = _subject(material, models)
    scores = _scores(detector, frames, [None] * len(frames), {f"{scale:.0%}": Warp(scale) for scale in scales})
    return {"frames": len(frames), "mAP": plot_precision(panels(figure, inches=WIDE_INCHES)[0], scores, styles)}


def to_rotation(figure: Figure, material: Material, models: Models) -> Numbers:
    (detector, frames), poses = _subject(material, models), Poses()
    outlines = [poses.outlines(frame) for frame in frames]
    if without := [frame for frame, each in zip(frames, outlines, strict=True) if each is None and frame.labels]:
        log.info("%s has neither masks nor poses with meshes, so only right angles are tested.", without[0].colour_path)
        outlines = [None] * len(frames)
    else:
        outlines = [each or [] for each in outlines]
        _require_agreement(frames, outlines)
    warps = {f"{degrees}°": Warp(degrees=degrees) for degrees in (RIGHT_ANGLES if without else DEGREES)}
    scores = _scores(detector, frames, outlines, warps)
    return {"frames": len(frames), "mAP": plot_precision(panels(figure, inches=WIDE_INCHES)[0], scores)}


def _subject(material: Material, models: Models) -> tuple[Detector, Sequence[Frame]]:
    detector = material.detector(*models.values())
    return detector, detector.model.prepared(material.sample(lone_objects(material))).frames


def _require_agreement(frames: Sequence[Frame], outlines: Sequence[Outlines]) -> None:
    agreement = [
        overlaps(frame.boxes, Warp().labels(frame, each).boxes, 0.0).diagonal()
        for frame, each in zip(frames, outlines, strict=True)
    ]
    if np.median(np.concatenate(agreement)) < LEAST_AGREEMENT:
        raise InputError(f"{frames[0].colour_path}: the boxes here do not fit the masks, or the poses and meshes in mm")


def _scores(
    detector: Detector, frames: Sequence[Frame], outlines: Sequence[Outlines], warps: Mapping[str, Warp]
) -> dict[str, Scores]:
    labelled: dict[str, list[Frame]] = {label: [] for label in warps}
    found: dict[str, dict] = {label: {} for label in warps}
    for frame, shapes in tracked(zip(frames, outlines, strict=True), "Detecting", len(frames)):
        rgb, depth_mm = frame.read_colour(), frame.read_depth() if depth_channels(detector.channels) else None
        for label, warp in warps.items():
            labelled[label].append(warped := warp.labels(frame, shapes))
            moved_mm = None if depth_mm is None else warp.depth(depth_mm)
            found[label][frame.id] = detector.detect(warp.colour(rgb), moved_mm, warped.camera)
    return {label: score(labelled[label], found[label]) for label in warps}
