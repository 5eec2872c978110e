"""The large planes of a frame, by RANSAC, and what they tell: gravity, the room's directions, and its bare surfaces."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from rgbd_rcnn.depth.cloud import Cloud, tilt_for
from rgbd_rcnn.depth.fill import fill_depth
from rgbd_rcnn.depth.hha import estimate_down
from rgbd_rcnn.depth.normals import surface_normals

SAMPLE_POINTS = 4000
GUESSES, NEIGHBOURS = 120, 24
MOST_PLANES = 6
TOLERANCE_PER_DISTANCE = 0.01
LEAST_SHARE = 0.04
MOST_SHARE_BEHIND = 0.03
SQUARE_DEGREES = 12
LEAST_TABLE_PER_WALL = 0.25


@dataclass(frozen=True)
class Plane:
    """`normal` faces the camera, which is `distance` from the plane. The shares are of the frame's points."""

    normal: np.ndarray
    distance: float
    tolerance: float
    share: float
    share_behind: float

    @property
    def is_level(self) -> bool:
        return abs(self.normal[2]) > np.cos(np.radians(SQUARE_DEGREES))

    @property
    def is_upright(self) -> bool:
        return abs(self.normal[2]) < np.sin(np.radians(SQUARE_DEGREES))

    def heights(self, points: np.ndarray) -> np.ndarray:
        return np.einsum("ni,i->n", points, self.normal) + self.distance


def find_planes(cloud: Cloud) -> list[Plane]:
    """The largest first. A guess is the plane through a random point's neighbours. The result is repeatable."""
    points = cloud.points(cloud.pixels(SAMPLE_POINTS))
    if len(points) < NEIGHBOURS:
        return []
    tolerance = TOLERANCE_PER_DISTANCE * float(np.median(np.linalg.norm(points, axis=1)))
    seeds = points[np.random.default_rng(0).integers(len(points), size=GUESSES)]
    normals, distances = _fit(points[KDTree(points).query(seeds, NEIGHBOURS)[1]])
    near = abs(np.einsum("gi,ni->gn", normals, points) + distances[:, None]) < tolerance
    planes, free = [], np.ones(len(points), bool)
    for _ in range(MOST_PLANES):
        members = near[np.count_nonzero(near & free, axis=1).argmax()] & free
        for _ in range(3):
            if members.sum() >= 3:
                normal, distance = _fit(points[members])
                members = free & (abs(points @ normal + distance) < tolerance)
        if members.sum() < max(LEAST_SHARE * len(points), 3):
            break
        behind = float(np.mean(points @ normal + distance < -3 * tolerance))
        planes.append(Plane(normal, float(distance), tolerance, float(members.mean()), behind))
        free &= ~members
    return sorted(planes, key=lambda plane: -plane.share)


def estimate_tilt(depth_mm: np.ndarray, camera: np.ndarray, *, in_room: bool) -> np.ndarray:
    """In a room, from all the normals, for a camera within 45 degrees of level. Else up is the table's normal."""
    if not in_room:
        planes = find_planes(Cloud(depth_mm, camera, np.eye(3)))
        if planes:
            return tilt_for(_table(planes).normal)
    normals = surface_normals(fill_depth(depth_mm), camera)[::4, ::4][depth_mm[::4, ::4] > 0]
    return tilt_for(-estimate_down(normals.astype(np.float64)))


def _table(planes: list[Plane]) -> Plane:
    """The largest that does not face down the picture, unless that is the wall behind a fair-sized table."""
    square = np.sin(np.radians(SQUARE_DEGREES))
    largest, *others = [plane for plane in planes if plane.normal[1] < square] or planes
    rivals = [plane for plane in others if abs(plane.normal @ largest.normal) < square]
    rivals = [plane for plane in rivals if plane.share > LEAST_TABLE_PER_WALL * largest.share]
    return min([largest, *rivals], key=lambda plane: plane.normal[1])


def room_yaw(planes: list[Plane]) -> float:
    """In a Manhattan world, the largest upright plane gives all the directions. The yaw is within 45 degrees of 0."""
    wall = next((plane for plane in planes if plane.is_upright), None)
    return float((np.arctan2(wall.normal[1], wall.normal[0]) + np.pi / 4) % (np.pi / 2) - np.pi / 4) if wall else 0.0


def is_bare(points: np.ndarray, planes: list[Plane], *, in_room: bool) -> np.ndarray:
    """(N,): whether each point is on a wall, floor or ceiling, which have nothing behind them, or on the table."""
    bare = [
        plane for plane in planes if plane.share_behind < MOST_SHARE_BEHIND and (plane.is_level or plane.is_upright)
    ]
    if not in_room:
        bare += [plane for plane in planes if plane.is_level][:1]
    on_any = np.zeros(len(points), bool)
    for plane in bare:
        on_any |= abs(plane.heights(points)) < plane.tolerance
    return on_any


def _fit(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares planes of (..., N, 3) points: normals that face the origin, and distances from it."""
    centres = points.mean(axis=-2)
    offsets = points - centres[..., None, :]
    normals = np.linalg.eigh(np.einsum("...ni,...nj->...ij", offsets, offsets))[1][..., 0]
    distances = -np.sum(normals * centres, axis=-1)
    return normals * np.copysign(1, distances)[..., None], abs(distances)
