"""A frame as a nearer, farther or rolled camera would see it, on a canvas of the same size."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.scene_folders import LEAST_VISIBLE
from rgbd_rcnn.ops.boxes import areas, clip


@dataclass(frozen=True)
class Warp:
    """About the picture's centre. `degrees` are anticlockwise. What comes into view is black, and has no depth."""

    scale: float = 1
    degrees: float = 0

    def colour(self, rgb: np.ndarray) -> np.ndarray:
        if self.scale < 1:
            rgb = cv2.GaussianBlur(rgb, (0, 0), 0.5 * np.sqrt(self.scale**-2 - 1))
        return self._pixels(rgb, cv2.INTER_LINEAR)

    def depth(self, depth_mm: np.ndarray) -> np.ndarray:
        return self._pixels(depth_mm, cv2.INTER_NEAREST) / np.float32(self.scale)

    def labels(self, frame: Frame, outlines: list[np.ndarray] | None) -> Frame:
        """With the boxes around the warped outlines. A box's own corners serve only for right angles."""
        if outlines is None:
            assert self.degrees % 90 == 0
            outlines = list(frame.boxes.reshape(-1, 2, 2))
        matrix = self._matrix((frame.width / 2, frame.height / 2))
        points = [outline @ matrix[:, :2].T + matrix[:, 2] for outline in outlines]
        whole = np.reshape(
            [(*each.min(axis=0), *each.max(axis=0)) if len(each) else [0] * 4 for each in points], (-1, 4)
        )
        boxes = clip(whole.astype(np.float64), frame.width, frame.height)
        camera = None if frame.camera is None else frame.camera.copy()
        if camera is not None:
            camera[:2, 2] = matrix @ (*camera[:2, 2] + 0.5, 1) - 0.5
        ignored = frame.ignored | (areas(boxes) <= LEAST_VISIBLE * areas(whole))
        return replace(frame, boxes=boxes, ignored=ignored, camera=camera)

    def _matrix(self, centre: tuple[float, float]) -> np.ndarray:
        return cv2.getRotationMatrix2D(centre, self.degrees, self.scale)

    def _pixels(self, picture: np.ndarray, method: int) -> np.ndarray:
        height, width = picture.shape[:2]
        return cv2.warpAffine(picture, self._matrix(((width - 1) / 2, (height - 1) / 2)), (width, height), flags=method)
