"""The score of BOP's 2D detection task: COCO's, with objects that are ignored."""

import io
import logging
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from rgbd_rcnn.datasets.frame import Frame, FrameId
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.scores import require_objects
from rgbd_rcnn.files import read_json
from rgbd_rcnn.ops.boxes import areas, to_corner_and_size

log = logging.getLogger(__name__)

TARGETS = "test_targets_bop19.json"
_OVERLAPS = {"AP": slice(None), "AP50": 0, "AP75": 5}
"""Places among the IoU thresholds 0.5, 0.55, ... 0.95."""


class _Evaluation(COCOeval):
    def _prepare(self) -> None:
        """pycocotools overwrites `ignore` with `iscrowd`, and a crowd is matched in another way."""
        super()._prepare()
        for objects in self._gts.values():
            for entry in objects:
                entry["ignore"] = entry["ignored"]


def metrics(frames: Sequence[Frame], detections: Mapping[FrameId, Detections]) -> dict[str, Any]:
    frames = _targets(frames)
    require_objects(frames)
    labels = sorted({label for frame in frames for label in frame.objects[1]})
    numbers = {label: number for number, label in enumerate(labels)}
    truth, found = [], []
    for image, frame in enumerate(frames):
        guesses = detections.get(frame.id) or Detections()
        truth += _records(image, frame.boxes, [numbers.get(label) for label in frame.labels], ignored=frame.ignored)
        found += _records(image, guesses.boxes, [numbers.get(label) for label in guesses.labels], score=guesses.scores)
    with redirect_stdout(io.StringIO()):
        evaluation = _Evaluation(*(_indexed(side, len(frames), len(labels)) for side in (truth, found)), "bbox")
        # BOP has no use for the scores of small, medium and large objects.
        evaluation.params.areaRng = evaluation.params.areaRng[:1]
        evaluation.evaluate()
        evaluation.accumulate()
    # The axes are overlap, recall (for precision only), class, size and the most detections.
    precision, recall = evaluation.eval["precision"][..., 0, -1], evaluation.eval["recall"]
    per_class = precision.mean(axis=(0, 1))
    return {
        "protocol": "bop",
        **{name: float(precision[places].mean()) for name, places in _OVERLAPS.items()},
        **{f"AR{most}": float(recall[..., place].mean()) for place, most in enumerate(evaluation.params.maxDets)},
        "AP_per_class": dict(zip(map(str, labels), per_class.tolist(), strict=True)),
        "frames": len(frames),
    }


def _targets(frames: Sequence[Frame]) -> Sequence[Frame]:
    """Of a BOP test split, only the frames that the data set's list of targets names."""
    split = frames[0].colour_path.parent.parent.parent
    if not (split.name.startswith("test") and (path := split.with_name(TARGETS)).exists()):
        return frames
    with blaming(path, KeyError, TypeError):
        named = {(target["scene_id"], target["im_id"]) for target in read_json(path)}
    if not (kept := [frame for frame in frames if frame.id in named]):
        raise InputError(f"{path}: names none of these frames")
    log.info("%s names %d of the %d frames. Only those count.", TARGETS, len(kept), len(frames))
    return kept


def _records(image: int, edges: np.ndarray, classes: list[int | None], **columns: np.ndarray) -> list[dict[str, Any]]:
    columns |= {"bbox": to_corner_and_size(edges), "area": areas(edges)}
    return [
        dict(zip(columns, values, strict=True), image_id=image, category_id=number)
        for number, *values in zip(classes, *(column.tolist() for column in columns.values()), strict=True)
        if number is not None
    ]


def _indexed(records: list[dict[str, Any]], image_count: int, class_count: int) -> COCO:
    indexed = COCO()
    indexed.dataset = {
        "images": [{"id": number} for number in range(image_count)],
        "categories": [{"id": number} for number in range(class_count)],
        "annotations": [record | {"id": number, "iscrowd": 0} for number, record in enumerate(records, 1)],
    }
    indexed.createIndex()
    return indexed
