"""Checking the arrays that a program hands to a detector."""

import numpy as np

from rgbd_rcnn.datasets.images import check_depth_unit
from rgbd_rcnn.errors import InputError


def checked_colour(rgb: np.ndarray) -> np.ndarray:
    rgb = np.ascontiguousarray(rgb)
    if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
        raise InputError(f"rgb must be an (H, W, 3) array of uint8, not {rgb.dtype} of shape {rgb.shape}")
    return rgb


def checked_depth(depth_mm: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    depth_mm = np.asarray(np.ma.filled(depth_mm, 0))
    if depth_mm.shape != shape:
        raise InputError(f"depth has shape {depth_mm.shape} but colour {shape}; they must be aligned")
    if depth_mm.dtype.kind not in "uif" or depth_mm.itemsize < 2:
        raise InputError(f"depth must be millimetres, in 16 bits or more, not {depth_mm.dtype}")
    check_depth_unit(depth_mm, "depth_mm")
    return depth_mm
