"""Fitting the settings that say `auto` to the training frames."""

import logging
from collections.abc import Sequence

import numpy as np

from rgbd_rcnn.datasets.beside import has_depth
from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.known import is_linemod, thesis_depth_range
from rgbd_rcnn.datasets.statistics import measure_depth_range, measure_sizes, object_sizes
from rgbd_rcnn.depth.channels import NEED_RANGE, Channels
from rgbd_rcnn.depth.stack import image_scale
from rgbd_rcnn.engine.model import Model
from rgbd_rcnn.ops.anchors import fitted_scales
from rgbd_rcnn.settings import LONGEST_SHORT_SIDE, Settings, Training

log = logging.getLogger(__name__)

MOST_ENLARGEMENT = 2


def usual_channels(frames: Sequence[Frame], for_recipe: bool = True) -> Channels:
    """If there is depth, our recipes' best choice, or the thesis'."""
    if not (frames and has_depth(frames)):
        return ("rgb",)
    return ("rgb", "filled", "relief") if for_recipe else ("rgb", "filled")


def fitted_model(settings: Settings, dataset: Dataset, channels: Channels) -> Model:
    settings = fit_settings(settings, dataset.frames, channels)
    has_sizes = settings.test.use_sizes and set(channels) & set(NEED_RANGE)
    sizes = measure_sizes(dataset.frames, dataset.classes) if has_sizes else None
    return Model(dataset.classes, channels, settings, sizes)


def fit_settings(settings: Settings, frames: Sequence[Frame], channels: Channels) -> Settings:
    sides = _short_sides(frames, settings.train) if settings.train.scales == "auto" else settings.train.scales
    test_sides = (max(sides),) if settings.test.scales == "auto" else settings.test.scales
    train = {"SCALES": sides, "PARTIAL_LABELS": settings.train.partial_labels and is_linemod(frames)}
    changes: dict[str, object] = {"TRAIN": train, "TEST": {"SCALES": test_sides}}
    if settings.anchor_scales == "auto":
        changes["ANCHOR_SCALES"] = fitted_scales(_scaled_sizes(frames, sides, settings.train.max_size))
    if set(channels) & set(NEED_RANGE) and isinstance(settings.depth_range, str):
        from_table = thesis_depth_range(frames) if settings.depth_range == "thesis" else None
        changes["DEPTH_RANGE"] = depth_range = from_table or measure_depth_range(frames)
        log.info("Depth range: %g to %g mm, %s.", *depth_range, "from Table 4.1" if from_table else "measured")
    return settings.changed(changes)


def _short_sides(frames: Sequence[Frame], train: Training) -> tuple[int, ...]:
    """The short side, a multiple of 16, at which the median object has about `OBJECT_SIZE`."""
    shares = np.concatenate([object_sizes(frame) / min(frame.width, frame.height) for frame in frames])
    usual_side = np.median([min(frame.width, frame.height) for frame in frames])
    wanted = train.object_size / np.median(shares)
    side = max(min(wanted, MOST_ENLARGEMENT * usual_side, LONGEST_SHORT_SIDE), train.min_size)
    # A small change of size would blur the pictures for little gain.
    return (max(int(usual_side), 32) if 0.85 < side / usual_side < 1.15 else 16 * round(side / 16),)


def _scaled_sizes(frames: Sequence[Frame], sides: Sequence[int], max_size: int) -> np.ndarray:
    return np.concatenate(
        [
            object_sizes(frame) * image_scale(frame.width, frame.height, side, max_size)
            for frame in frames
            for side in sides
        ]
    )
