"""A depth image as points in the upright frame: metres, with x right, y forward, z up, and the origin at the camera."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rgbd_rcnn.ops.kernels import element, kernel
from rgbd_rcnn.ops.solids import CENTRE, SIZE, YAW, corners, turned

POINTS_ACROSS_A_BOX = 40
LEVEL = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
"""The tilt of a level camera. A tilt takes the camera's frame (x right, y down, z forward) to the upright one."""


def tilt_for(up: np.ndarray) -> np.ndarray:
    """The tilt that turns a level camera least, given the direction of up in the camera's frame."""
    x, y, z = LEVEL @ up / np.linalg.norm(up)
    if z < 1e-9 - 1:
        return np.diag([-1.0, 1, -1]) @ LEVEL
    cross = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
    return (np.eye(3) + cross + cross @ cross / (1 + z)) @ LEVEL


@dataclass(frozen=True, eq=False)
class Cloud:
    """`depth_mm` is (H, W) float32 with 0 for holes. `camera` has the first pixel's centre at 0."""

    depth_mm: np.ndarray
    camera: np.ndarray
    tilt: np.ndarray

    @cached_property
    def to_pixels(self) -> np.ndarray:
        """3×3: takes an upright point to its column and row times its depth, and its depth."""
        return self.camera @ self.tilt.T

    @cached_property
    def from_pixels(self) -> np.ndarray:
        return np.linalg.inv(self.to_pixels)

    def pixels(self, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns that have depth: all, or those on a grid of about `most`."""
        step = 1 if most is None else max(round((self.depth_mm.size / most) ** 0.5), 1)
        rows, columns = np.nonzero(self.depth_mm[::step, ::step])
        return rows * step, columns * step

    def points(self, pixels: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """(N, 3)."""
        rays = np.column_stack([pixels[1], pixels[0], np.ones(len(pixels[0]))])
        return np.einsum("ij,nj->ni", self.from_pixels, rays) * (self.depth_mm[pixels] / 1000)[:, None]

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) columns and rows. A point behind the camera counts as just in front of it."""
        seen = points @ self.tilt
        seen[..., 2] = np.maximum(seen[..., 2], 1e-3)
        return (seen / seen[..., 2:]) @ self.camera[:2].T

    def windows(self, solids: np.ndarray, spacings: np.ndarray) -> np.ndarray:
        """(N, 5): the left, top, right and bottom of the pixels that may lie in each solid, and a step between them.

        At that step, points on a surface that faces the camera are at most the solid's spacing apart, in metres.
        """
        points, size = corners(solids), self.depth_mm.shape[::-1]
        pixels, farthest = self.project(points), (points @ self.tilt[:, 2]).max(axis=1)
        steps = spacings * self.camera.diagonal()[:2].min() / np.maximum(farthest, 1e-3)
        low, high = np.floor(pixels.min(axis=1)).clip(0, size), np.ceil(pixels.max(axis=1) + 1).clip(0, size)
        return np.column_stack([low, high, steps.clip(1, max(size))]).astype(np.int64)

    def tight_boxes(self, solids: np.ndarray) -> np.ndarray:
        """(N, 4): the first and last pixels of the points in each solid, or of its corners if it holds none."""
        windows = self.windows(solids, solids[:, SIZE].max(axis=1) / POINTS_ACROSS_A_BOX)
        axes = turned(np.eye(3), solids[:, None, YAW]) / solids[:, SIZE, None]
        to_shares = np.concatenate([axes @ self.from_pixels, -axes @ solids[:, CENTRE, None]], axis=2)
        return _tight_boxes(self.depth_mm, to_shares, windows)


@element
def transformed(matrix: np.ndarray, column: int, row: int, depth_mm: float) -> tuple[float, float, float]:
    """A pixel's point, under a 3×4 matrix that takes its column and row times its depth in metres, and that depth."""
    depth = depth_mm / 1000
    return (
        (matrix[0, 0] * column + matrix[0, 1] * row + matrix[0, 2]) * depth + matrix[0, 3],
        (matrix[1, 0] * column + matrix[1, 1] * row + matrix[1, 2]) * depth + matrix[1, 3],
        (matrix[2, 0] * column + matrix[2, 1] * row + matrix[2, 2]) * depth + matrix[2, 3],
    )


@kernel
def _tight_boxes(depth_mm: np.ndarray, to_shares: np.ndarray, windows: np.ndarray) -> np.ndarray:
    boxes = np.empty((len(windows), 4), np.float32)
    for number, matrix in enumerate(to_shares):
        left, top, right, bottom, step = windows[number]
        x1, y1, x2, y2 = right, bottom, -1, -1
        for row in range(top, bottom, step):
            for column in range(left, right, step):
                x, y, z = transformed(matrix, column, row, depth_mm[row, column])
                if depth_mm[row, column] > 0 and max(abs(x), abs(y), abs(z)) <= 0.5:
                    x1, y1, x2, y2 = min(x1, column), min(y1, row), max(x2, column), max(y2, row)
        boxes[number] = (x1, y1, x2, y2) if x2 >= 0 else (left, top, max(right - 1, left), max(bottom - 1, top))
    return boxes
