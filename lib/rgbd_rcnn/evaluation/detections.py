"""The objects found in one frame."""

from dataclasses import dataclass, field, replace

import numpy as np

from rgbd_rcnn.datasets.frame import Label


@dataclass(frozen=True, eq=False)
class Detections:
    """`boxes` is (N, 4): x1, y1, x2, y2 of the pixel edges, so that a box's width is x2 - x1.

    `scores` is (N,). `labels` are the data set's own classes: object ids or names.

    From a 3D model, `boxes` is (N, 7): the centre, the three edges and the yaw, in metres and radians. They are in the
    upright frame, to which the 3×3 `tilt` takes the camera's.
    """

    boxes: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    scores: np.ndarray = field(default_factory=lambda: np.zeros(0))
    labels: list[Label] = field(default_factory=list)
    tilt: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, indices: np.ndarray) -> Detections:
        labels = [self.labels[index] for index in indices]
        return replace(self, boxes=self.boxes[indices], scores=self.scores[indices], labels=labels)

    def above(self, score: float) -> Detections:
        return self.take(np.flatnonzero(self.scores >= score))
