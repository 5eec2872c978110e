"""Vectors and rigid motions.

Products over pixels use `einsum`, not BLAS, whose own threads would compete with the threads that render frames.
"""

from dataclasses import dataclass

import numpy as np


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Along the last axis; the other axes broadcast."""
    return np.einsum("...i,...i->...", first, second)


def normalised(vectors: np.ndarray) -> np.ndarray:
    """Unit length along the last axis. A zero vector stays zero."""
    return vectors / np.sqrt(np.maximum(dot(vectors, vectors), 1e-30))[..., None]


def direction_at(azimuth_degrees: float, elevation_degrees: float) -> np.ndarray:
    """A unit vector (3,) in a frame with z up."""
    azimuth, elevation = np.radians([azimuth_degrees, elevation_degrees])
    return np.array([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])


@dataclass(frozen=True)
class Pose:
    """Takes a point `x` of one frame to `rotation @ x + translation_mm` in another."""

    rotation: np.ndarray
    translation_mm: np.ndarray

    def rotate(self, vectors: np.ndarray) -> np.ndarray:
        return np.stack([dot(vectors, row) for row in self.rotation.astype(vectors.dtype)], axis=-1)

    def apply(self, points_mm: np.ndarray) -> np.ndarray:
        return self.rotate(points_mm) + self.translation_mm.astype(points_mm.dtype)

    def inverse(self) -> Pose:
        return Pose(self.rotation.T, -self.rotation.T @ self.translation_mm)

    def then(self, other: Pose) -> Pose:
        return Pose(other.rotation @ self.rotation, other.apply(self.translation_mm))
