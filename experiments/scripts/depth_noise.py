"""Measures depth, so that rendered frames can be compared with real ones. Usage: depth_noise.py DATA..."""

import sys

import cv2
import numpy as np

from rgbd_rcnn.datasets.dataset import open_dataset

FRAMES, SIDE = 12, 15
DISTANCES_MM = (700, 1200)


def measured(depth_mm: np.ndarray) -> tuple[float, float, float]:
    """The share of holes; and the noise and the step between neighbours on flat patches, as shares of the distance."""
    disparity, window = np.divide(1, depth_mm, where=depth_mm > 0, out=np.zeros(depth_mm.shape)), (SIDE, SIDE)
    is_whole = cv2.erode((depth_mm > 0).view(np.uint8), np.ones((2 * SIDE, 2 * SIDE), np.uint8)) > 0
    errors = depth_mm * (disparity - cv2.blur(disparity, window))
    noise = np.sqrt(np.maximum(cv2.blur(errors**2, window), 0))
    is_flat = is_whole & (depth_mm > DISTANCES_MM[0]) & (depth_mm < DISTANCES_MM[1]) & (noise < 0.005)
    steps = (abs(np.diff(depth_mm, axis=1)) * disparity[:, 1:])[is_flat[:, 1:]]
    return np.mean(depth_mm == 0), np.median(noise[is_flat]), np.median(steps[steps > 0])


for source in sys.argv[1:]:
    figures = np.nanmedian(
        [measured(frame.read_depth()) for frame in open_dataset(source).thinned(FRAMES).frames], axis=0
    )
    print("{}: holes {:.1%}, noise {:.2%}, steps {:.2%}".format(source, *figures))
