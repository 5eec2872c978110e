"""Relief: how far each pixel stands out from its surroundings.

Disparity is linear across a plane, so its local mean takes away a table or a wall at any slant and distance. What is
left is the objects' shape, with no need for intrinsics or a depth range.
"""

import cv2
import numpy as np

from rgbd_rcnn.depth.fill import fill_depth

REACH_PER_SIDE = 1 / 16
HALF_SCALE = 0.05
"""Standing out by this share of the distance gives half of `LIMIT`."""
LIMIT = 0.25
"""The first layer starts by adding this channel to the brightness. Any stronger, its outlines drown the objects'
detail.
"""


def relief(depth_mm: np.ndarray) -> np.ndarray:
    """(H, W) within ±`LIMIT`, positive towards the camera. Holes, which are 0, are filled first."""
    if not depth_mm.any():
        return np.zeros_like(depth_mm)
    disparity = 1 / fill_depth(depth_mm)
    side = 2 * round(REACH_PER_SIDE * max(disparity.shape)) + 1
    rise = disparity / cv2.blur(disparity, (side, side)) - 1
    return np.float32(LIMIT) * rise / (abs(rise) + np.float32(HALF_SCALE))
