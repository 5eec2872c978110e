"""Normalising a frame's planes to -1..1 (section 4.5 of the thesis), resizing them, and stacking them into a blob."""

from dataclasses import dataclass

import cv2
import numpy as np

from rgbd_rcnn.depth.channels import WIDTHS, Planes, channel_count
from rgbd_rcnn.depth.relief import relief_mm

DepthRange = tuple[float, float]

TALLEST_PER_NEAREST = 0.5
RELIEF_PER_DISTANCE = 0.06
"""Standing out by this share of the middle of the depth range gives half of `RELIEF_LIMIT`."""
RELIEF_LIMIT = 0.25
"""The first layer starts by adding relief to the brightness. Any stronger, its outlines drown the objects' detail."""


@dataclass(frozen=True)
class View:
    """The part of a frame that a net sees: mirrored if `flipped`, resized by `scale`, then cut to a window.

    Where the window leaves the picture, the blob is 0. `zoom` is the share of `scale` that imitates a nearer
    camera, so distances are divided by it.
    """

    scale: float
    width: int
    height: int
    left: int = 0
    top: int = 0
    flipped: bool = False
    zoom: float = 1.0

    @classmethod
    def whole(cls, width: int, height: int, scale: float) -> View:
        return cls(scale, max(round(width * scale), 1), max(round(height * scale), 1))

    @classmethod
    def square(cls, width: int, height: int, side: int) -> View:
        """The whole picture in the top left of a square."""
        return cls(side / max(width, height), side, side)


def image_scale(width: int, height: int, short_side: int, max_size: int) -> float:
    """The factor that gives the short side this length, unless the long side would then pass `max_size`."""
    scale = short_side / min(width, height)
    return scale if round(scale * max(width, height)) <= max_size else max_size / max(width, height)


def stack(planes: Planes, view: View, depth_range: DepthRange | None) -> np.ndarray:
    """The (C, H, W) float32 blob, with the channels in the order of `planes`."""
    blob = np.zeros((channel_count(list(planes)), view.height, view.width), np.float32)
    first, seen = 0, dict[tuple[int, bool], np.ndarray]()
    for name, plane in planes.items():
        blend = name != "raw"
        if (key := (id(plane), blend)) not in seen:
            seen[key] = resize(cv2.flip(plane, 1) if view.flipped else plane, view.scale, blend)
        resized = relief_mm(seen[key]) if name == "relief" else seen[key]
        top, left = max(view.top, 0), max(view.left, 0)
        window = resized[top : view.top + view.height, left : view.left + view.width]
        target = blob[first : first + WIDTHS[name], top - view.top :, left - view.left :]
        _normalise(name, window, view, depth_range, target[:, : window.shape[0], : window.shape[1]])
        first += WIDTHS[name]
    return blob


def resize(plane: np.ndarray, scale: float, blend: bool) -> np.ndarray:
    """Raw depth is not blended, so that no hole leaks into a valid pixel."""
    if scale == 1:
        return plane
    method = cv2.INTER_LINEAR if blend else cv2.INTER_NEAREST_EXACT
    scale_y, scale_x = (max(scale, 1 / side) for side in plane.shape[:2])
    return cv2.resize(plane, None, fx=scale_x, fy=scale_y, interpolation=method)


def _normalise(name: str, plane: np.ndarray, view: View, depth_range: DepthRange | None, target: np.ndarray) -> None:
    if name in ("rgb", "gray", "normals"):
        layers = [cv2.cvtColor(plane, cv2.COLOR_RGB2GRAY)] if name == "gray" else cv2.split(plane)
        for layer, output in zip(layers, target, strict=True):
            _rescale(layer, 0, 255, output)
        if name == "normals" and view.flipped:
            target[0] *= -1
        return
    assert depth_range is not None
    if name == "relief":
        target[0] = RELIEF_LIMIT * plane / (abs(plane) + RELIEF_PER_DISTANCE * sum(depth_range) / 2)
        return
    near, far = (distance * view.zoom for distance in depth_range)
    if name in ("hha", "table_hha"):
        tallest_mm = depth_range[1] - depth_range[0] if name == "hha" else TALLEST_PER_NEAREST * depth_range[0]
        _rescale(1 / plane[..., 0], 1 / far, 1 / near, target[0])
        _rescale(plane[..., 1], 0, tallest_mm, target[1])
        _rescale(plane[..., 2], 0, 180, target[2])
    else:
        _rescale(plane, near, far, target[0])
    np.clip(target, -1, 1, out=target)


def _rescale(values: np.ndarray, low: float, high: float, output: np.ndarray) -> None:
    np.multiply(values, np.float32(2 / (high - low)), out=output)
    output -= np.float32((high + low) / (high - low))
