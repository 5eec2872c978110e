"""The outcome of scoring, and average precision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rgbd_rcnn.datasets.frame import Frame, Label
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.evaluation.detections import Detections


def require_objects(frames: Sequence[Frame]) -> None:
    if all(frame.ignored.all() for frame in frames):
        raise InputError(f"{frames[0].colour_path}: neither this frame nor the others has a labelled object to score")


class Protocol(NamedTuple):
    """A hit has more than `threshold` of its `measure`. `shortlist` gives the detections that count, best first."""

    name: str
    measure: str
    threshold: float
    shortlist: Callable[[Detections], Detections]
    overlaps: Callable[[Detections, Frame], np.ndarray]


@dataclass(frozen=True)
class Curve:
    """One class' precision and recall after each of its detections, best score first. Both may be empty."""

    precision: np.ndarray
    recall: np.ndarray
    object_count: int

    @classmethod
    def from_hits(cls, hits: np.ndarray, object_count: int) -> Curve:
        """`hits` says for each detection, best score first, whether it is a true positive."""
        found = np.cumsum(hits)
        return cls(found / np.arange(1, len(hits) + 1), found / object_count, object_count)

    @property
    def envelope(self) -> np.ndarray:
        """The best precision at this recall or a higher one."""
        return np.maximum.accumulate(self.precision[::-1])[::-1]

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.envelope)

    @property
    def eleven_point_precision(self) -> float:
        return float(self.precision_at(np.arange(11) * 0.1).mean())

    def precision_at(self, recalls: np.ndarray) -> np.ndarray:
        """The envelope, which is 0 at a recall that is never reached."""
        return np.append(self.envelope, 0)[np.searchsorted(self.recall, recalls)]


@dataclass(frozen=True)
class Scores:
    """`curves` holds the classes that have ground truth.

    `confusion` counts confident detections. Its columns are the detected classes, in the order of
    `confusion_labels`. Its first row is detections on no object; the rows below are the true classes.
    """

    curves: Mapping[Label, Curve]
    confusion: np.ndarray
    confusion_labels: tuple[Label, ...]
    frame_count: int
    protocol: Protocol

    @property
    def mean_average_precision(self) -> float:
        return float(np.mean([curve.average_precision for curve in self.curves.values()]))

    def mean_precision(self, recalls: np.ndarray) -> np.ndarray:
        """The classes' mean envelope at each recall. The area under it is the mAP."""
        return np.mean([curve.precision_at(recalls) for curve in self.curves.values()], axis=0)

    def as_json(self) -> dict[str, object]:
        return {
            "protocol": self.protocol.name,
            "mAP": self.mean_average_precision,
            "AP_per_class": {str(label): curve.average_precision for label, curve in self.curves.items()},
            "frames": self.frame_count,
        }
