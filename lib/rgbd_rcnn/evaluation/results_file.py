"""Detections in BOP's result format, which is COCO's with a scene."""

import json
import logging
import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.frame import FrameId, Label, Numbering, class_name
from rgbd_rcnn.datasets.listing import plain
from rgbd_rcnn.datasets.objects import MALFORMED, corner_and_size, whole_number
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.files import read_json, write_atomically
from rgbd_rcnn.ops.boxes import to_corner_and_size
from rgbd_rcnn.ops.solids import CENTRE, SIZE, YAW

log = logging.getLogger(__name__)

Names = Mapping[int | str, str]


def as_rows(found: Detections) -> list[dict[str, Any]]:
    """`bbox` is x, y, width and height. A 3D box has `center`, `size` and `yaw` in its place."""
    if found.boxes.shape[1] == 4:
        boxes = [{"bbox": box} for box in to_corner_and_size(found.boxes).round(3).tolist()]
    else:
        boxes = [{"center": box[CENTRE], "size": box[SIZE], "yaw": box[YAW]} for box in found.boxes.round(6).tolist()]
    return [
        {"category_id": label, "score": score, **box}
        for label, score, box in zip(found.labels, found.scores.tolist(), boxes, strict=True)
    ]


def write_results(
    path: Path,
    detections: Mapping[FrameId, Detections],
    seconds: Mapping[FrameId, float],
    numbering: Numbering | None = None,
) -> None:
    """With a data set's `numbering`, its frames and classes are written as their COCO ids."""
    image_ids, class_ids = (_ids(numbering.frames), _ids(numbering.classes)) if numbering else ({}, {})
    lines = []
    for (scene_id, image_id), found in detections.items():
        frame = ({} if scene_id is None else {"scene_id": scene_id}) | {"image_id": image_ids.get(image_id, image_id)}
        for row in as_rows(found):
            row["category_id"] = class_ids.get(row["category_id"], row["category_id"])
            lines.append(json.dumps(frame | row | {"time": round(seconds[scene_id, image_id], 5)}))
    write_atomically(path, "[" + ",\n".join(lines) + "]\n")


def read_results(path: Path, dataset: Dataset) -> dict[FrameId, Detections]:
    """Ids are read as the data set has them, so that `"5"` and `5` are one class. COCO takes its ids or names."""
    rows = read_json(path)
    if not isinstance(rows, list):
        raise InputError(f"{path}: expected a list of detections")
    numbering, is_3d = dataset.numbering, bool(rows) and isinstance(rows[0], dict) and "center" in rows[0]
    names = (_names(numbering.frames), _names(numbering.classes)) if numbering else None
    by_frame: dict[FrameId, list[tuple[list[float], Label]]] = defaultdict(list)
    for number, row in enumerate(rows, 1):
        with blaming(f"{path}, detection {number}", *MALFORMED):
            values = [*(_solid(row) if is_3d else _edges(row)), float(row["score"])]
            if not math.isfinite(sum(values)):
                raise ValueError("its box or score is not a number")
            frame_id, label = _frame_and_class(row, dataset, names)
        by_frame[frame_id].append((values, label))
    if rows and not any(frame.id in by_frame for frame in dataset.frames):
        raise InputError(f"{path}: none of its detections is on a frame of {dataset.source}")
    known = {label for frame in dataset.frames for label in frame.labels}
    if unknown := {label for found in by_frame.values() for _, label in found} - known:
        log.info(
            "%s has no object of these detected classes: %s.", dataset.source, ", ".join(sorted(map(str, unknown)))
        )
    return {frame_id: _as_detections(found) for frame_id, found in by_frame.items()}


def _edges(row: Mapping[str, Any]) -> list[float]:
    x, y, width, height = corner_and_size(row["bbox"])
    return [x, y, x + width, y + height]


def _solid(row: Mapping[str, Any]) -> list[float]:
    if len(row["center"]) != 3 or len(row["size"]) != 3 or min(row["size"]) < 0:
        raise ValueError("center and size must be three numbers each, and no size can be negative")
    return list(map(float, (*row["center"], *row["size"], row["yaw"])))


def _frame_and_class(
    row: Mapping[str, Any], dataset: Dataset, names: tuple[Names, Names] | None
) -> tuple[FrameId, Label]:
    image, label = row["image_id"], row["category_id"]
    if dataset.frames[0].id[0] is not None:
        is_name = isinstance(label, str) and not label.isdecimal()
        return (whole_number(row["scene_id"]), whole_number(image)), label if is_name else whole_number(label)
    if names:
        image, label = _name(image, names[0]), _name(label, names[1])
    elif dataset.frames[0].numbering and not isinstance(image, str):
        raise ValueError(f"has a COCO id, but {dataset.source} joins several files; choose one, as in DATA:val")
    return (None, plain(str(image))), class_name(str(label))


def _ids(names: Names) -> dict[int | str, int | str]:
    return {name: number for number, name in names.items()}


def _names(by_id: Names) -> Names:
    """An id may have been written as text, but text that is a name stays one."""
    return {str(number): name for number, name in by_id.items()} | {name: name for name in by_id.values()} | dict(by_id)


def _name(value: int | str, names: Names) -> str:
    """An id that the file lacks must not pass for a name that is a number."""
    return names.get(value, value if isinstance(value, str) else f"id {value}")


def _as_detections(found: list[tuple[list[float], Label]]) -> Detections:
    table = np.array([values for values, _ in found])
    return Detections(table[:, :-1], table[:, -1], [label for _, label in found])
