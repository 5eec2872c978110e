"""Filling the holes of a depth image (section 4.2 of the thesis)."""

import numpy as np

from rgbd_rcnn.errors import InputError
from rgbd_rcnn.ops.kernels import kernel

_HOLE, _QUEUED, _VALID, _OUTSIDE = 0, 1, 2, 3


def with_zero_holes(depth_mm: np.ndarray) -> np.ndarray:
    """A float32 copy in which NaN, infinity, negative and masked values are 0."""
    depth = np.asarray(np.ma.filled(depth_mm, 0))
    if depth.ndim != 2 or depth.dtype.kind not in "uif":
        raise InputError(f"depth must be an (H, W) array of numbers, not {depth.dtype} of shape {depth.shape}")
    copy = depth.astype(np.float32, order="C")
    if depth.dtype.kind != "u":
        copy[~((copy > 0) & (copy < np.inf))] = 0
    return copy


def fill_depth(depth_mm: np.ndarray) -> np.ndarray:
    """Fills holes (0 or NaN) by the iterative median filter, and returns (H, W) float32 millimetres.

    In each pass, a hole with a valid pixel among its 8 neighbours takes their median. A pass reads only the pass
    before it, and valid pixels never change.
    """
    depth = _fillable(depth_mm)
    state = np.pad((depth > 0).view(np.uint8) * np.uint8(_VALID), 1, constant_values=_OUTSIDE)
    padded = np.pad(depth, 1)
    _fill_by_median(padded.ravel(), state.ravel(), padded.shape[1])
    return np.ascontiguousarray(padded[1:-1, 1:-1])


def fill_nearest(depth_mm: np.ndarray) -> np.ndarray:
    """Gives each hole the value of the closest valid pixel."""
    from scipy.ndimage import distance_transform_edt  # Slow to import, and seldom used.

    depth = _fillable(depth_mm)
    return depth[tuple(distance_transform_edt(depth == 0, return_distances=False, return_indices=True))]


def _fillable(depth_mm: np.ndarray) -> np.ndarray:
    depth = with_zero_holes(depth_mm)
    if not depth.any():
        raise InputError("the depth image has no valid pixel")
    return depth


@kernel
def _fill_by_median(depth: np.ndarray, state: np.ndarray, width: int) -> None:
    """Visits each hole once: a pass is the stretch of the queue that the pass before it added."""
    steps = (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1)
    queue = np.empty(len(depth), np.int64)
    end = 0
    for pixel in range(len(depth)):
        if state[pixel] == _HOLE:
            for step in steps:
                if state[pixel + step] == _VALID:
                    queue[end], state[pixel] = pixel, _QUEUED
                    end += 1
                    break
    start = 0
    ordered = np.empty(8, np.float32)
    while start < end:
        pass_end = end
        for pixel in queue[start:pass_end]:
            count = 0
            for step in steps:
                if state[pixel + step] == _VALID:
                    value, slot = depth[pixel + step], count
                    while slot > 0 and ordered[slot - 1] > value:
                        ordered[slot] = ordered[slot - 1]
                        slot -= 1
                    ordered[slot] = value
                    count += 1
                elif state[pixel + step] == _HOLE:
                    queue[end], state[pixel + step] = pixel + step, _QUEUED
                    end += 1
            depth[pixel] = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
        for pixel in queue[start:pass_end]:
            state[pixel] = _VALID
        start = pass_end
