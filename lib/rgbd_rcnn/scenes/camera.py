"""A pinhole camera. Its frame is OpenCV's: x right, y down, z forward, pixel centres at whole coordinates."""

import math
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import read_json, read_yaml

KINECT_FOCAL_LENGTH_PER_WIDTH = 572 / 640
SHORTEST_SIDE, LONGEST_SIDE = 16, 8192
NARROWEST_VIEW_DEGREES, WIDEST_VIEW_DEGREES = 0.5, 150


@dataclass(frozen=True)
class Camera:
    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, points_mm: np.ndarray) -> np.ndarray:
        """Points (N, 3) in front of the camera, as pixel coordinates (N, 2): x, y."""
        return points_mm[:, :2] / points_mm[:, 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def rays(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Directions (..., 3) through pixels (...). Their z is 1, so a ray times a depth is a point."""
        across, down = (columns - self.cx) / self.fx, (rows - self.cy) / self.fy
        return np.stack([across, down, np.ones_like(across)], axis=-1, dtype=np.float32)


def kinect_like_camera(width: int, height: int) -> Camera:
    """Square pixels, and 58 degrees across the longer side."""
    _check_size(width, height, "--size")
    focal_length = KINECT_FOCAL_LENGTH_PER_WIDTH * max(width, height)
    return Camera(focal_length, focal_length, (width - 1) / 2, (height - 1) / 2, width, height)


def read_camera(path: Path) -> Camera:
    """From BOP's `camera.json` or SIXD's `camera.yml`."""
    content = read_json(path) if path.suffix.lower() == ".json" else read_yaml(path)
    names = [field.name for field in fields(Camera)]
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected the keys {', '.join(names)}")
    with blaming(path, KeyError):
        fx, fy, cx, cy, width, height = (_number(content[name], f"{path}: {name}") for name in names)
    _check_size(width, height, path)
    _check_axis(fx, cx, width, f"{path}: fx and cx")
    _check_axis(fy, cy, height, f"{path}: fy and cy")
    return Camera(fx, fy, cx, cy, int(width), int(height))


def _number(value: object, source: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{source} must be a number, not {value!r}")
    return float(value)


def _check_size(width: float, height: float, source: object) -> None:
    if not all(SHORTEST_SIDE <= side <= LONGEST_SIDE and side == int(side) for side in (width, height)):
        raise InputError(
            f"{source}: width and height must be whole numbers from {SHORTEST_SIDE} to {LONGEST_SIDE}, "
            f"not {width:g}x{height:g}"
        )


def _check_axis(focal_length: float, centre: float, side: float, source: str) -> None:
    view_degrees = math.degrees(2 * math.atan2(side / 2, focal_length))
    if not (NARROWEST_VIEW_DEGREES <= view_degrees <= WIDEST_VIEW_DEGREES and 0 <= centre <= side):
        raise InputError(f"{source} must be in pixels: {focal_length:g} and {centre:g} do not fit a side of {side:g}")
