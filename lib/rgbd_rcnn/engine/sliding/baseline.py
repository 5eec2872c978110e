"""The 2D-to-3D baseline: a 2D detector's boxes, lifted by the points in them."""

import numpy as np

from rgbd_rcnn.depth.cloud import Cloud
from rgbd_rcnn.engine.detector import Detector
from rgbd_rcnn.engine.sliding.anchoring import object_points
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.ops.solids import turned

PERCENTILES = (2, 98)
FEWEST_POINTS = 4


class Lifted:
    """As in the paper, a box holds all but the outermost points. Unlike there, bare surfaces are left out first."""

    def __init__(self, detector: Detector, in_room: bool) -> None:
        self._detector, self._in_room = detector, in_room
        self.classes, self.run, self.runtime = detector.classes, detector.run, f"{detector.runtime}, lifted to 3D"

    def detect_in(self, cloud: Cloud, rgb: np.ndarray) -> tuple[Detections, np.ndarray]:
        """The detections, and their boxes as the proposals."""
        found = self._detector.detect(rgb, cloud.depth_mm, cloud.camera)
        (rows, columns), points, _, yaw = object_points(cloud, self._in_room)
        points, kept, boxes = turned(points, -yaw), [], []
        for index, (x1, y1, x2, y2) in enumerate(found.boxes - 0.5):
            inside = points[(columns >= x1) & (columns <= x2) & (rows >= y1) & (rows <= y2)]
            if len(inside) >= FEWEST_POINTS:
                low, high = np.percentile(inside, PERCENTILES, axis=0)
                kept.append(index)
                boxes.append([*turned((low + high) / 2, yaw), *high - low, yaw])
        found, solids = found.take(np.array(kept, np.int64)), np.reshape(boxes, (-1, 7))
        return Detections(solids, found.scores, found.labels, cloud.tilt), solids
