"""The geometry behind HHA, after Gupta et al., "Learning Rich Features from RGB-D Images for Object Detection and
Segmentation".
"""

import numpy as np

from rgbd_rcnn.depth.normals import surface_normals

_TOLERANCES_DEGREES = (45,) * 5 + (15,) * 5


def estimate_down(normals: np.ndarray) -> np.ndarray:
    """The direction, near the camera's y axis, that most of the (N, 3) normals lie along or square to."""
    down = np.array([0.0, 1.0, 0.0])
    for tolerance in np.radians(_TOLERANCES_DEGREES):
        alignment = np.abs(normals @ down)
        floors, walls = normals[alignment > np.cos(tolerance)], normals[alignment < np.sin(tolerance)]
        if len(floors) + len(walls) == 0:
            break
        # The last term settles a tie, such as a lone wall, in favour of the estimate so far.
        better = np.linalg.eigh(walls.T @ walls - floors.T @ floors - 0.01 * len(normals) * np.outer(down, down))[1][
            :, 0
        ]
        down = better * np.copysign(1, better @ down)
    return down


def depth_height_angle(filled_mm: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """(H, W, 3): depth and height over the lowest surface in millimetres, and the normal's degrees from upright."""
    normals = surface_normals(filled_mm, camera)
    down = estimate_down(normals[::4, ::4].reshape(-1, 3).astype(np.float64))
    rows, columns = np.ogrid[: filled_mm.shape[0], : filled_mm.shape[1]]
    rays_down = down[0] * (columns - camera[0, 2]) / camera[0, 0] + down[1] * (rows - camera[1, 2]) / camera[1, 1]
    drop_mm = filled_mm * (rays_down + down[2])
    height_mm = np.percentile(drop_mm[::4, ::4], 99) - drop_mm
    angle = np.degrees(np.arccos(np.clip(-normals @ down, -1, 1)))
    return np.dstack([filled_mm, height_mm.round(), angle.round()]).astype(np.float32)
