"""The score of the PASCAL VOC challenge, as py-faster-rcnn computes it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rgbd_rcnn.datasets.frame import Frame, FrameId, Label
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.scores import Curve, require_objects
from rgbd_rcnn.ops.boxes import overlaps
from rgbd_rcnn.ops.nms import best_first

MATCH_OVERLAP = 0.5


def metrics(frames: Sequence[Frame], detections: Mapping[FrameId, Detections]) -> dict[str, Any]:
    """In a folder named `VOC2007` to `VOC2009`, AP is the mean of 11 points, as it was in those years."""
    require_objects(frames)
    outcomes: dict[Label, list[tuple[float, bool]]] = defaultdict(list)
    for frame in frames:
        for label, score, hit in _judged(frame, detections.get(frame.id) or Detections()):
            outcomes[label].append((score, hit))
    eleven_points = bool(re.fullmatch(r"VOC200\d", frames[0].colour_path.parent.parent.name))
    per_class = {}
    for label, count in sorted(Counter(label for frame in frames for label in frame.objects[1]).items()):
        scores, hits = np.reshape(outcomes[label], (-1, 2)).T
        curve = Curve.from_hits(hits[best_first(scores)], count)
        per_class[str(label)] = curve.eleven_point_precision if eleven_points else curve.average_precision
    return {
        "protocol": "voc",
        "mAP": float(np.mean(list(per_class.values()))),
        "AP_per_class": per_class,
        "eleven_points": eleven_points,
        "frames": len(frames),
    }


def _judged(frame: Frame, found: Detections) -> Iterator[tuple[Label, float, bool]]:
    """Each detection goes to the object of its class that it overlaps most, even if that one is taken."""
    overlap, taken = overlaps(found.boxes, frame.boxes, 0.0), set()
    for row in best_first(found.scores):
        label = found.labels[row]
        merits = np.append(overlap[row] * [label == true for true in frame.labels], 0)
        best = int(merits.argmax())
        if merits[best] <= MATCH_OVERLAP:
            yield label, found.scores[row], False
        elif not frame.ignored[best]:
            yield label, found.scores[row], best not in taken
            taken.add(best)
