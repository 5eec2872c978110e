"""Slow, obvious twins of the 3D kernels."""

import itertools

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection
from scipy.spatial.transform import Rotation


def axes_of(solid):
    """One a row."""
    return Rotation.from_euler("z", solid[6]).as_matrix().T


def overlap(first, second):
    """By Qhull, from the twelve faces."""
    faces = np.array(
        [
            [*sign * axis, -sign * axis @ solid[:3] - edge / 2]
            for solid in (first, second)
            for axis, edge in zip(axes_of(solid), solid[3:6], strict=True)
            for sign in (1, -1)
        ]
    )
    *inside, room = linprog([0, 0, 0, -1], np.c_[faces[:, :3], np.ones(12)], -faces[:, 3], bounds=(None, None)).x
    shared = ConvexHull(HalfspaceIntersection(faces, np.array(inside)).intersections).volume if room > 1e-6 else 0
    return shared / (first[3:6].prod() + second[3:6].prod() - shared)


def max_pool(volume, size, stride, pad):
    padded = np.pad(volume, [(0, 0)] * 2 + [(pad, pad)] * 3, constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (size,) * 3, (2, 3, 4))
    return windows[:, :, ::stride, ::stride, ::stride].max(axis=(5, 6, 7))


def point_at(cloud, row, column):
    return cloud.tilt @ np.linalg.solve(cloud.camera, [column, row, 1]) * cloud.depth_mm[row, column] / 1000


def tsdf(cloud, rgb, solid, sides, encoding):
    """Every voxel against every point."""
    pixels, axes, edges = np.argwhere(cloud.depth_mm), axes_of(solid), solid[3:6] / sides
    points = (np.array([point_at(cloud, *pixel) for pixel in pixels]) - solid[:3]) @ axes.T
    point_voxels = np.floor(points / edges + np.divide(sides, 2))
    volume = np.zeros((encoding.channels, *sides))
    for voxel in itertools.product(*map(range, sides)):
        centre = (np.add(voxel, 0.5) - np.divide(sides, 2)) * edges
        seen = cloud.camera @ cloud.tilt.T @ (solid[:3] + centre @ axes)
        pixel = tuple(np.floor(seen[1::-1] / seen[2] + 0.5).astype(int))
        if seen[2] <= 0 or min(pixel) < 0 or (np.array(pixel) >= cloud.depth_mm.shape).any():
            continue
        near = (pixels == pixel).all(axis=1) if encoding.projective else (abs(point_voxels - voxel) <= 2).all(axis=1)
        offsets, colour = np.full(3, np.inf), np.zeros(3)
        if near.any():
            nearest = np.flatnonzero(near)[np.linalg.norm(points[near] - centre, axis=1).argmin()]
            offsets, colour = abs(points[nearest] - centre), rgb[tuple(pixels[nearest])] / 255
        distances = (
            [min(np.linalg.norm(offsets), 2 * edges.mean())] if encoding.scalar else np.minimum(offsets, 2 * edges)
        )
        sign = 1 if 1000 * seen[2] < cloud.depth_mm[pixel] else -1
        volume[(slice(None), *voxel)] = [*np.multiply(distances, sign * encoding.gain), *colour[: 3 * encoding.colour]]
    return volume
