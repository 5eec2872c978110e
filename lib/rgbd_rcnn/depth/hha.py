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


def depth_height_angle(filled_mm: np.ndarray, camera: np.ndarray, table_down: np.ndarray | None = None) -> np.ndarray:
    """(H, W, 3): depth and height in millimetres, and the normal's degrees from upright.

    Height is over the lowest surface; or, given the direction into a table, over the level at which most pixels lie.
    """
    normals = surface_normals(filled_mm, camera)
    down = estimate_down(normals[::4, ::4].reshape(-1, 3).astype(np.float64)) if table_down is None else table_down
    rows, columns = np.ogrid[: filled_mm.shape[0], : filled_mm.shape[1]]
    rays_down = down[0] * (columns - camera[0, 2]) / camera[0, 0] + down[1] * (rows - camera[1, 2]) / camera[1, 1]
    drop_mm = filled_mm * (rays_down + down[2])
    sample_mm = drop_mm[::4, ::4].ravel()
    height_mm = (np.percentile(sample_mm, 99) if table_down is None else _commonest(sample_mm)) - drop_mm
    angle = np.degrees(np.arccos(np.clip(-normals @ down, -1, 1)))
    return np.dstack([filled_mm, height_mm.round(), angle.round()]).astype(np.float32)


def _commonest(values: np.ndarray) -> float:
    """The middle of the narrowest range that holds a tenth of the values."""
    ordered, count = np.sort(values), len(values) // 10
    start = np.argmin(ordered[count:] - ordered[: len(ordered) - count])
    return float(ordered[start + count // 2])
