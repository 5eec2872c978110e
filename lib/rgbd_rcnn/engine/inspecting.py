"""Checking a whole data set as training would, and measuring it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rgbd_rcnn import shipped
from rgbd_rcnn.datasets.beside import colour_pictures
from rgbd_rcnn.datasets.dataset import Dataset, open_dataset
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.images import check_picture, depth_sample
from rgbd_rcnn.datasets.listing import plain
from rgbd_rcnn.datasets.prepared import fillable, prepared_channels
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.datasets.statistics import anchor_overlaps, measure_depth_range, object_sizes
from rgbd_rcnn.depth.channels import NEED_CAMERA, NEED_RANGE, Channels, depth_channels
from rgbd_rcnn.depth.stack import image_scale
from rgbd_rcnn.engine.recipe import fit_settings, usual_channels
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.ops.anchors import RATIOS, SCALES, cell_anchors
from rgbd_rcnn.progress import map_in_threads
from rgbd_rcnn.settings import Settings

COVERED_OVERLAP = 0.5
ODD_DEPTH_FACTOR = 5


@dataclass(frozen=True)
class Inspection:
    """`summary` is what `--json` prints. `sound` are the frames whose pictures can be read, with depth if it can."""

    dataset: Dataset
    summary: dict[str, Any]
    sound: list[Frame]


class _Checked(NamedTuple):
    """`frame` has lost a depth file that cannot be read, and is None if its picture cannot be."""

    frame: Frame | None
    colour_problems: list[str]
    depth_problems: list[str]
    holes: float
    median_mm: float


def inspect(source: str, channels: Channels | None = None, mm_per_unit: float | None = None) -> Inspection:
    """Problems stop training with these channels. Notes do not."""
    problems, notes = Problems(collecting=True), []
    dataset = open_dataset(source, mm_per_unit, problems=problems)
    frames = dataset.frames
    channels = channels or usual_channels(frames)
    checked = map_in_threads(partial(_check, channels), frames, "Checking frames")
    needs_depth = bool(depth_channels(channels))
    for result in checked:
        for message in result.colour_problems + result.depth_problems * needs_depth:
            problems.note(InputError(message))
        notes += result.depth_problems * (not needs_depth)
    for name in sorted(set(channels) & set(NEED_CAMERA)):
        with problems.noting():
            for frame in frames:
                frame.required_camera(name)
    if not dataset.classes and not problems.messages:
        problems.note(InputError(f"{source}: has no labelled object to train on"))

    with_depth = [result for result in checked if result.frame and result.frame.depth_path]
    depth = _describe_depth(with_depth, problems if set(channels) & set(NEED_RANGE) else Problems(collecting=True))
    if not needs_depth and 0 < len(with_depth) < len(frames):
        notes.append(f"Only {len(with_depth)} of the {len(frames)} frames have depth, and these channels use none.")
    notes += _odd_depths(with_depth) + ([] if problems.messages else _unused_pictures(frames))
    summary = {
        "format": dataset.kind,
        "splits": dataset.splits,
        "channels": "+".join(channels),
        **_describe_labels(dataset),
        "anchors": _describe_anchors(frames) if dataset.classes else None,
        "depth": depth,
        "notes": list(map(plain, notes)),
        "problems": list(map(plain, problems.messages)),
    }
    return Inspection(dataset, summary, [result.frame for result in checked if result.frame])


def _check(channels: Channels, frame: Frame) -> _Checked:
    colour, depth = Problems(collecting=True), Problems(collecting=True)
    holes, median_mm = np.nan, np.nan
    with colour.noting():
        check_picture(frame.colour_path)
        frame.read_colour()
    if frame.depth_path or depth_channels(channels):
        with depth.noting():
            depth_mm = frame.read_depth()
            if prepared_channels(channels):
                fillable(depth_mm, frame)
            holes, sample_mm = float(np.mean(depth_mm == 0)), depth_sample(depth_mm)
            median_mm = float(np.median(sample_mm)) if sample_mm.size else np.nan
    sound = None if colour.messages else replace(frame, depth_path=None) if depth.messages else frame
    return _Checked(sound, colour.messages, depth.messages, holes, median_mm)


def _describe_labels(dataset: Dataset) -> dict[str, Any]:
    frames = dataset.frames
    counts = Counter(label for frame in frames for label in frame.objects[1])
    sizes = Counter(f"{frame.width}x{frame.height}" for frame in frames)
    box_sizes = None
    if counts:
        spread = np.percentile(np.concatenate([object_sizes(frame) for frame in frames]), (0, 5, 50, 95, 100))
        box_sizes = dict(zip(("min", "p5", "median", "p95", "max"), spread.round(1).tolist(), strict=True))
    return {
        "frames": len(frames),
        "empty_frames": sum(not frame.labels for frame in frames),
        "image_sizes": dict(sizes.most_common()),
        "boxes": counts.total(),
        "ignored_boxes": sum(int(frame.ignored.sum()) for frame in frames),
        "classes": {str(label): counts[label] for label in dataset.classes},
        "box_sizes": box_sizes,
    }


def _describe_anchors(frames: Sequence[Frame]) -> dict[str, Any]:
    """For the default recipe, which fits them, and for py-faster-rcnn's."""
    fitted = fit_settings(Settings().overridden(shipped.DEFAULT_CONFIG), frames, ("rgb",))
    return {"fitted": _coverage(frames, fitted), "stock": _coverage(frames, Settings())}


def _coverage(frames: Sequence[Frame], settings: Settings) -> dict[str, Any]:
    assert not isinstance(settings.train.scales, str) and not isinstance(settings.anchor_scales, str)
    side, scales = max(settings.train.scales), settings.anchor_scales or SCALES
    boxes = [
        frame.objects[0] * image_scale(frame.width, frame.height, side, settings.train.max_size) for frame in frames
    ]
    overlaps = anchor_overlaps(np.concatenate(boxes), cell_anchors(scales, settings.anchor_ratios or RATIOS))
    return {"short_side": side, "scales": scales, "coverage": float(np.mean(overlaps >= COVERED_OVERLAP))}


def _describe_depth(checked: Sequence[_Checked], problems: Problems) -> dict[str, Any] | None:
    frames = [result.frame for result in checked if result.frame]
    if not frames:
        return None
    range_mm = None
    if any(frame.objects[1] for frame in frames):
        with problems.noting():
            range_mm = measure_depth_range(frames)
    holes = [result.holes for result in checked]
    return {"frames": len(frames), "holes": float(np.mean(holes)), "most_holes": max(holes), "range_mm": range_mm}


def _odd_depths(checked: Sequence[_Checked]) -> list[str]:
    """Files in another unit than the rest can pass one by one."""
    medians_mm = {
        result.frame.depth_path: result.median_mm for result in checked if result.frame and result.median_mm > 0
    }
    usual_mm = np.median([*medians_mm.values()] or [1])
    return [
        f"{path}: its median depth is {median_mm:g} mm, but {usual_mm:g} mm is usual here; check its unit."
        for path, median_mm in medians_mm.items()
        if not 1 / ODD_DEPTH_FACTOR < median_mm / usual_mm < ODD_DEPTH_FACTOR
    ]


def _unused_pictures(frames: Sequence[Frame]) -> list[str]:
    used = {frame.colour_path for frame in frames}
    notes = []
    for folder in sorted({path.parent for path in used}):
        if unused := [path.name for path in colour_pictures(folder).values() if path not in used]:
            notes.append(
                f"{folder}: pictures that are not labelled or not selected: {len(unused)}, such as {unused[0]}"
            )
    return notes
