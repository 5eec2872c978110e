"""The ways a solid can lie on a table."""

import numpy as np
from scipy.spatial import ConvexHull

from rgbd_rcnn.scenes.geometry import dot, normalised


def resting_directions(hull: ConvexHull, centre_of_mass: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where gravity points, in the solid's frame, in each stable pose (N, 3), and each pose's probability (N,).

    A dropped solid lands on a triangle of its hull, in proportion to the solid angle that this fills as seen from the
    centre of mass. It then topples from triangle to triangle until the centre of mass is above the one it lies on.
    """
    normals = hull.equations[:, :3]
    corners = hull.points[hull.simplices] - centre_of_mass
    support = _edge_support(corners, normals)
    is_stable = support.min(axis=1) >= -1e-9 * hull.area
    triangles = np.arange(len(corners))
    destination = np.where(is_stable, triangles, hull.neighbors[triangles, support.argmin(axis=1)])
    for _ in range(len(triangles).bit_length()):
        destination = destination[destination]
    weights = np.bincount(destination, _solid_angles(corners), len(triangles))[is_stable]
    return normals[is_stable], weights / weights.sum()


def _edge_support(corners: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(T, 3): negative where the origin, dropped onto a triangle, falls beyond the edge opposite that corner."""
    areas = dot(np.cross(np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1)), normals[:, None])
    return np.where(areas.sum(axis=1, keepdims=True) < 0, -areas, areas)


def _solid_angles(corners: np.ndarray) -> np.ndarray:
    """(T,) of triangles (T, 3, 3) as seen from the origin."""
    first, second, third = normalised(corners).transpose(1, 0, 2)
    volume = np.abs(dot(first, np.cross(second, third)))
    return 2 * np.arctan2(volume, 1 + dot(first, second) + dot(second, third) + dot(third, first))
