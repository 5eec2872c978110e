"""Surface normals, after Hinterstoisser et al., "Gradient Response Maps for Real-Time Detection of Texture-Less
Objects".
"""

import math

import numpy as np

from rgbd_rcnn.ops.kernels import kernel

REACH = 5
LARGEST_STEP_MM = 50


@kernel
def surface_normals(filled_mm: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """(H, W, 3) unit normals that face the camera, in its frame: x right, y down, z forward.

    The depth gradient is fitted to the 8 pixels at `REACH` that lie within `LARGEST_STEP_MM` of the centre.
    Where those do not fix a plane, the normal is (0, 0, -1).
    """
    height, width = filled_mm.shape
    normals = np.empty((height, width, 3), np.float32)
    for y in range(height):
        for x in range(width):
            slope_x, slope_y = _depth_gradient(filled_mm, y, x)
            across, down = camera[0, 0] * slope_x, camera[1, 1] * slope_y
            forward = -(filled_mm[y, x] + (x - camera[0, 2]) * slope_x + (y - camera[1, 2]) * slope_y)
            shrink = 1 / math.sqrt(across * across + down * down + forward * forward)
            normals[y, x, 0], normals[y, x, 1], normals[y, x, 2] = across * shrink, down * shrink, forward * shrink
    return normals


@kernel
def _depth_gradient(depth_mm: np.ndarray, y: int, x: int) -> tuple[float, float]:
    xx = xy = yy = x_step = y_step = 0.0
    for dy in range(-REACH, REACH + 1, REACH):
        for dx in range(-REACH, REACH + 1, REACH):
            if 0 <= y + dy < depth_mm.shape[0] and 0 <= x + dx < depth_mm.shape[1]:
                step = depth_mm[y + dy, x + dx] - depth_mm[y, x]
                if abs(step) < LARGEST_STEP_MM:
                    xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
                    x_step, y_step = x_step + dx * step, y_step + dy * step
    determinant = xx * yy - xy * xy
    if determinant == 0:
        return 0.0, 0.0
    return (yy * x_step - xy * y_step) / determinant, (xx * y_step - xy * x_step) / determinant
