"""The depth image, as a structured-light sensor would measure it.

The sensor is scaled to the scene, so that small parts and furniture get like noise for their size. Lengths below are
fractions of the viewing distance; at one metre they are near a Kinect's.
"""

import cv2
import numpy as np

from rgbd_rcnn.scenes.geometry import dot, normalised
from rgbd_rcnn.scenes.layout import Scene
from rgbd_rcnn.scenes.tracing import BACKDROP, View, in_shadow

BASELINE = 0.075
NOISE = 0.0015
STEP = 0.003
STEEPEST_DEGREES = 78
STEEPEST_SPREAD_DEGREES = 4


def depth_image_mm(scene: Scene, view: View, random: np.random.Generator) -> np.ndarray:
    """(H, W) along the camera's z axis; 0 is a hole."""
    shape = view.owners.shape
    # The sensor measures disparity, so in depth its noise and its steps grow with the square of the range.
    disparity = scene.distance_mm / view.points_mm[..., 2] + NOISE * _blotchy_noise(shape, random)
    depth_mm = scene.distance_mm / (STEP * np.maximum(np.rint(disparity / STEP), 1))

    steepest = np.radians(STEEPEST_DEGREES + STEEPEST_SPREAD_DEGREES * _blotchy_noise(shape, random))
    is_steep = -dot(view.normals, normalised(view.points_mm)) < np.cos(steepest)
    is_unlit = in_shadow(scene, np.array([BASELINE * scene.distance_mm, 0, 0]), view.points_mm)
    return np.where(is_steep | is_unlit | (view.owners == BACKDROP), 0, depth_mm)


def _blotchy_noise(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """(H, W) with a deviation near 1. Neighbours agree, as they do when matched in overlapping windows."""
    height, width = shape
    coarse = random.standard_normal((height // 3, width // 3), np.float32)
    return 1.15 * cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
