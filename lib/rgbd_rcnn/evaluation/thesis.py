"""The scoring protocol of section 5.2 of the thesis."""

from collections.abc import Mapping, Sequence

import numpy as np

from rgbd_rcnn.datasets.frame import Frame, FrameId
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.scores import Curve, Protocol, Scores, require_objects
from rgbd_rcnn.ops.boxes import overlaps
from rgbd_rcnn.ops.kernels import kernel
from rgbd_rcnn.ops.nms import best_first, suppress

MOST_DETECTIONS = 100
NMS_OVERLAP = 0.7
MATCH_OVERLAP = 0.7
CONFIDENT = 0.5

MISS, HIT, IGNORED = 0, 1, 2


def _shortlist(found: Detections) -> Detections:
    best = best_first(found.scores)[:MOST_DETECTIONS]
    return found.take(best[suppress(found.boxes[best], NMS_OVERLAP, 0.0, MOST_DETECTIONS)])


THESIS = Protocol(
    "thesis", "IoU", MATCH_OVERLAP, _shortlist, lambda found, frame: overlaps(found.boxes, frame.boxes, 0.0)
)


def score(
    frames: Sequence[Frame],
    detections: Mapping[FrameId, Detections],
    protocol: Protocol = THESIS,
    confident: float = CONFIDENT,
) -> Scores:
    """Detections on other frames do not count. A frame that is not in `detections` has none.

    The confusion matrix counts those that score `confident` or more.
    """
    require_objects(frames)
    labels = tuple(sorted({label for frame in frames for label in frame.labels}))
    extra = {label for frame in frames if frame.id in detections for label in detections[frame.id].labels}
    labels += tuple(sorted(extra - set(labels), key=str))
    numbers = {label: number for number, label in enumerate(labels)}
    object_counts = np.zeros(len(labels), np.int64)
    confusion = np.zeros((len(labels) + 1, len(labels)), np.int64)
    rows = []
    for frame in frames:
        found = protocol.shortlist(detections.get(frame.id) or Detections())
        found_classes = np.array([numbers[label] for label in found.labels], np.int64)
        true_classes = np.array([numbers[label] for label in frame.labels], np.int64)
        overlap = protocol.overlaps(found, frame)
        outcomes = match(overlap * (found_classes[:, None] == true_classes), frame.ignored, protocol.threshold)
        rows.append((found_classes, found.scores, outcomes))
        np.add.at(object_counts, true_classes[~frame.ignored], 1)
        counted = (found.scores >= confident) & (outcomes != IGNORED)
        truths = _true_rows(overlap * ~frame.ignored, true_classes, found_classes, outcomes, protocol.threshold)
        np.add.at(confusion, (truths[counted], found_classes[counted]), 1)

    classes, scores, outcomes = map(np.concatenate, zip(*rows, strict=True))
    order = best_first(scores)
    order = order[outcomes[order] != IGNORED]
    classes, hits = classes[order], outcomes[order] == HIT
    curves = {
        labels[number]: Curve.from_hits(hits[classes == number], int(object_counts[number]))
        for number in np.flatnonzero(object_counts)
    }
    return Scores(curves, confusion, labels, len(frames), protocol)


def true_positives(frame: Frame, detections: Detections) -> Detections:
    found = _shortlist(detections)
    same_class = np.array(found.labels, object)[:, None] == np.array(frame.labels, object)
    outcomes = match(overlaps(found.boxes, frame.boxes, 0.0) * same_class, frame.ignored, MATCH_OVERLAP)
    return found.take(np.flatnonzero(outcomes == HIT))


@kernel
def match(overlap: np.ndarray, ignored: np.ndarray, threshold: float) -> np.ndarray:
    """`HIT`, `MISS` or `IGNORED` for each row of (detections, objects) overlaps, best detection first.

    Each takes the free object that it overlaps most, by more than `threshold`; an ignored one only if it must.
    """
    outcomes = np.full(len(overlap), MISS)
    free = np.ones(len(ignored), np.bool_)
    for row in range(len(overlap)):
        chosen, best = -1, 0.0
        for column in range(len(ignored)):
            merit = overlap[row, column] + (0 if ignored[column] else 1)
            if free[column] and overlap[row, column] > threshold and merit > best:
                chosen, best = column, merit
        if chosen >= 0:
            free[chosen] = False
            outcomes[row] = IGNORED if ignored[chosen] else HIT
    return outcomes


def _true_rows(
    overlap: np.ndarray, true_classes: np.ndarray, classes: np.ndarray, outcomes: np.ndarray, threshold: float
) -> np.ndarray:
    """Each detection's row in the confusion matrix. A miss is another class' if it lies on one of its objects."""
    elsewhere = np.column_stack([np.full(len(classes), threshold), overlap * (classes[:, None] != true_classes)])
    return np.where(outcomes == HIT, classes + 1, np.append(0, true_classes + 1)[elsewhere.argmax(axis=1)])
