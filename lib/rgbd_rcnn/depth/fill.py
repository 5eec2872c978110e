"""Filling the holes of a depth image (section 4.2 of the thesis)."""

import numpy as np
from numba import uint64

from rgbd_rcnn.errors import InputError
from rgbd_rcnn.ops.kernels import kernel

_HOLE, _VALID, _QUEUED, _OUTSIDE = 0, 1, 2, 3


def with_zero_holes(depth_mm: np.ndarray) -> np.ndarray:
    """A float32 copy in which NaN, infinity, negative and masked values are 0."""
    depth = np.asarray(np.ma.filled(depth_mm, 0))
    if depth.ndim != 2 or depth.dtype.kind not in "uif":
        raise InputError(f"depth must be an (H, W) array of numbers, not {depth.dtype} of shape {depth.shape}")
    copy = depth.astype(np.float32, order="C")
    if depth.dtype.kind != "u":
        _zero_invalid(copy.ravel())
    return copy


def fill_depth(depth_mm: np.ndarray) -> np.ndarray:
    """Fills holes (0 or NaN) by the iterative median filter, and returns (H, W) float32 millimetres.

    In each pass, a hole with a valid pixel among its 8 neighbours takes their median. A pass reads only the pass
    before it, and valid pixels never change.
    """
    depth = _fillable(depth_mm)
    state = np.full(np.add(depth.shape, 2), _OUTSIDE, np.uint8)
    # The comparison's 0 and 1 are `_HOLE` and `_VALID`.
    np.greater(depth, 0, out=state.view(bool)[1:-1, 1:-1])
    _fill_by_median(depth.ravel(), state.ravel(), depth.shape[1], np.flatnonzero(state == _HOLE))
    return depth


def fill_nearest(depth_mm: np.ndarray) -> np.ndarray:
    """Gives each hole the value of the closest valid pixel."""
    from scipy.ndimage import distance_transform_edt  # Slow to import, and seldom used.

    depth = _fillable(depth_mm)
    return depth[tuple(distance_transform_edt(depth == 0, return_distances=False, return_indices=True))]


def _fillable(depth_mm: np.ndarray) -> np.ndarray:
    depth = with_zero_holes(depth_mm)
    if not depth.max(initial=0):
        raise InputError("the depth image has no valid pixel")
    return depth


@kernel
def _zero_invalid(depth: np.ndarray) -> None:
    for pixel in range(len(depth)):
        value = depth[pixel]
        depth[pixel] = value if (value > 0) & (value < np.inf) else np.float32(0)


@kernel
def _fill_by_median(depth: np.ndarray, state: np.ndarray, width: int, queue: np.ndarray) -> None:
    """Visits each hole once: a pass is the stretch of the queue that the pass before it added.

    `state` has a frame of one pixel around the picture, and `queue` starts as the holes' places in it.
    """
    framed, end = width + 2, 0
    for cell in queue:
        is_at_edge = False
        for down in range(-1, 2):
            for across in range(-1, 2):
                is_at_edge |= state[uint64(cell + down * framed + across)] == _VALID
        queue[end], state[cell] = cell, _QUEUED if is_at_edge else _HOLE
        end += is_at_edge
    start, ordered = 0, np.empty(8, np.float32)
    while start < end:
        pass_end = end
        for cell in queue[start:pass_end]:
            count, pixel = 0, cell - 2 * (cell // framed) - width - 1
            for down in range(-1, 2):
                for across in range(-1, 2):
                    neighbour = uint64(cell + down * framed + across)
                    if state[neighbour] == _VALID:
                        value, slot = depth[uint64(pixel + down * width + across)], count
                        while slot > 0 and ordered[slot - 1] > value:
                            ordered[slot] = ordered[slot - 1]
                            slot -= 1
                        ordered[slot] = value
                        count += 1
                    elif state[neighbour] == _HOLE:
                        queue[end], state[neighbour] = neighbour, _QUEUED
                        end += 1
            depth[pixel] = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
        for cell in queue[start:pass_end]:
            state[cell] = _VALID
        start = pass_end
