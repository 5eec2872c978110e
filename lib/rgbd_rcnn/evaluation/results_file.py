"""Detections in BOP's result format."""

import json
import logging
import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.frame import FrameId, Label, class_name
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.files import read_json, write_atomically

log = logging.getLogger(__name__)


def as_rows(found: Detections) -> list[dict[str, Any]]:
    """`bbox` is x, y, width and height."""
    boxes = np.hstack([found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]]).round(3)
    return [
        {"category_id": label, "score": score, "bbox": box}
        for label, score, box in zip(found.labels, found.scores.tolist(), boxes.tolist(), strict=True)
    ]


def write_results(path: Path, detections: Mapping[FrameId, Detections], seconds: Mapping[FrameId, float]) -> None:
    lines = []
    for (scene_id, image_id), found in detections.items():
        frame = {"image_id": image_id} if scene_id is None else {"scene_id": scene_id, "image_id": image_id}
        lines += [json.dumps(frame | row | {"time": round(seconds[scene_id, image_id], 5)}) for row in as_rows(found)]
    write_atomically(path, "[" + ",\n".join(lines) + "]\n")


def read_results(path: Path, dataset: Dataset) -> dict[FrameId, Detections]:
    """Ids are read as the data set has them, so that `"5"` and `5` are one class."""
    rows = read_json(path)
    if not isinstance(rows, list):
        raise InputError(f"{path}: expected a list of detections")
    has_scenes = dataset.frames[0].id[0] is not None
    by_frame: dict[FrameId, list[tuple[list[float], Label]]] = defaultdict(list)
    for number, row in enumerate(rows, 1):
        with blaming(f"{path}, detection {number}", KeyError, TypeError, ValueError, OverflowError):
            (x, y, width, height), score = map(float, row["bbox"]), float(row["score"])
            if not math.isfinite(x + y + width + height + score) or min(width, height) < 0:
                raise ValueError("its box is inverted, or its box or score is not a number")
            frame_id = (int(row["scene_id"]), int(row["image_id"])) if has_scenes else (None, str(row["image_id"]))
            label = _object_id(row["category_id"]) if has_scenes else class_name(str(row["category_id"]))
        by_frame[frame_id].append(([x, y, x + width, y + height, score], label))
    if rows and not any(frame.id in by_frame for frame in dataset.frames):
        raise InputError(f"{path}: none of its detections is on a frame of {dataset.source}")
    known = {label for frame in dataset.frames for label in frame.labels}
    if unknown := {label for found in by_frame.values() for _, label in found} - known:
        log.info(
            "%s has no object of these detected classes: %s.", dataset.source, ", ".join(sorted(map(str, unknown)))
        )
    return {frame_id: _as_detections(found) for frame_id, found in by_frame.items()}


def _object_id(label: Any) -> Label:
    return label if isinstance(label, str) and not label.isdecimal() else int(label)


def _as_detections(found: list[tuple[list[float], Label]]) -> Detections:
    table = np.array([values for values, _ in found])
    return Detections(table[:, :4], table[:, 4], [label for _, label in found])
