"""Scoring 3D boxes, as Song and Xiao do: a hit overlaps its object by more than 0.25 of their joint volume."""

from collections.abc import Mapping, Sequence

import numpy as np

from rgbd_rcnn.datasets.frame import Frame, FrameId
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.scores import Protocol
from rgbd_rcnn.ops.nms import best_first
from rgbd_rcnn.ops.solids import overlaps


def _overlaps(found: Detections, frame: Frame) -> np.ndarray:
    return overlaps(found.boxes.reshape(-1, 7), frame.solids)


PROTOCOL = Protocol("3d", "3D IoU", 0.25, lambda found: found.take(best_first(found.scores)), _overlaps)


def proposal_quality(frames: Sequence[Frame], proposals: Mapping[FrameId, np.ndarray]) -> dict[str, float]:
    """The share of the objects that some proposal hits, and their mean best IoU. Both are means over the classes."""
    best = np.concatenate([overlaps(frame.objects_3d, proposals[frame.id]).max(axis=1, initial=0) for frame in frames])
    classes = np.unique([label for frame in frames for label in frame.objects[1]], return_inverse=True)[1]
    recall, overlap = (
        np.bincount(classes, values) / np.bincount(classes) for values in (best > PROTOCOL.threshold, best)
    )
    return {
        "proposal_recall": float(recall.mean()),
        "proposal_overlap": float(overlap.mean()),
        "proposals_per_frame": float(np.mean([len(proposals[frame.id]) for frame in frames])),
    }
