"""Relief: how far each pixel stands out from its surroundings.

Disparity is linear across a plane, so its local mean takes away a table or a wall at any slant and distance. What is
left is the objects' shape, with no need for intrinsics.
"""

import cv2
import numpy as np

REACH_PER_SIDE = 1 / 16


def relief_mm(filled_mm: np.ndarray) -> np.ndarray:
    """(H, W), positive towards the camera."""
    side = 2 * round(REACH_PER_SIDE * max(filled_mm.shape)) + 1
    return 1 / cv2.blur(1 / filled_mm, (side, side)) - filled_mm
