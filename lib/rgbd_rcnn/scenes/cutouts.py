"""Cutting a lone object out of its black background, with its depth."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from rgbd_rcnn.datasets.frame import Frame, Label
from rgbd_rcnn.depth.fill import fill_depth

MARGIN = 4
BRIGHTEST_BLACK, LEAST_CONTRAST = 70, 12
EDGE_LEVEL = 0.3
"""An object begins at this share of the way from the background's brightness to its own."""


@dataclass(frozen=True)
class Cutout:
    """`layers` is (H, W, 6): RGB in 0..1, the mask, the depth beyond `distance_mm`, and 1 where that was measured."""

    label: Label
    layers: np.ndarray
    distance_mm: float
    mm_per_pixel: float

    @property
    def size_mm(self) -> float:
        return max(self.layers.shape[:2]) * self.mm_per_pixel


def cut_out(frame: Frame) -> Cutout | None:
    """The frame has one object. There is no cutout if that is not on black, is as dark, or has no depth."""
    (box,), (label,) = frame.objects
    left, top = np.maximum(np.floor(box[:2]).astype(int) - MARGIN, 0)
    right, bottom = np.ceil(box[2:]).astype(int) + MARGIN
    picture, window = frame.read_colour(), np.s_[top:bottom, left:right]
    rgb, depth_mm = picture[window] / np.float32(255), frame.read_depth()[window]
    mask = _mask(picture[window].max(axis=2), depth_mm)
    inner = cv2.erode(mask, np.ones((3, 3), np.uint8))
    measured = (depth_mm > 0) & (mask > 0)
    if not inner[measured].any():
        return None
    distance_mm = float(np.median(depth_mm[measured]))
    mm_per_pixel = distance_mm / frame.required_camera("compositing")[0, 0]
    # Depth that is far behind the object was seen past its edge.
    measured &= abs(depth_mm - distance_mm) <= max(mask.shape) * mm_per_pixel
    if not measured.any():
        return None
    beyond_mm = fill_depth(depth_mm * measured) - distance_mm
    layers = np.dstack([_without_dark_rim(rgb, inner), mask, beyond_mm, measured]).astype(np.float32)
    return Cutout(label, layers, distance_mm, mm_per_pixel)


def _mask(brightness: np.ndarray, depth_mm: np.ndarray) -> np.ndarray:
    """What is bright, and the dark patches within it that are no farther away."""
    black = np.median(np.concatenate([brightness[[0, -1]].ravel(), brightness[:, [0, -1]].ravel()]))
    if black > BRIGHTEST_BLACK:
        return np.zeros_like(brightness)
    bright = brightness > black + max(EDGE_LEVEL * (np.percentile(brightness, 85) - black), LEAST_CONTRAST)
    seen_mm = depth_mm[bright & (depth_mm > 0)]
    is_near = (depth_mm > 0) & (depth_mm <= (np.percentile(seen_mm, 95) if seen_mm.size else 0))
    return (bright | (binary_fill_holes(bright) & is_near)).view(np.uint8)


def _without_dark_rim(rgb: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Pixels on the outline are partly black background, so they take the colour of those further in."""
    weights = inner.astype(np.float32)[..., None]
    reach = cv2.blur(weights, (5, 5))[..., None]
    spread = cv2.blur(rgb * weights, (5, 5)) / np.maximum(reach, 1e-6)
    return np.where((weights == 0) & (reach > 1e-3), spread, rgb)
