"""The directional truncated signed distance function, after Song and Xiao, "Deep Sliding Shapes for Amodal 3D Object
Detection in RGB-D Images".

A voxel holds its distance to a surface point along each of its grid's axes, capped at two of its edges. All three are
positive in front of the surface, negative behind it or at a hole, and 0 outside the picture.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import float32

from rgbd_rcnn.depth.cloud import Cloud, transformed
from rgbd_rcnn.ops.kernels import kernel
from rgbd_rcnn.ops.solids import CENTRE, SIZE, YAW, turned

REACH = 2
POINTS_PER_EDGE = 2
_SPAN = 2 * REACH + 1
_NO_POINT, _NO_OFFER = -1, 2**63 - 1


@dataclass(frozen=True)
class Encoding:
    """`gain` multiplies metres. The accurate surface point is the nearest in the 5×5×5 voxels around; the
    `projective` one is what the camera sees in the voxel's direction. `scalar` gives one distance in place of three,
    and `colour` adds the point's RGB in 0..1.
    """

    gain: float
    projective: bool = False
    scalar: bool = False
    colour: bool = False

    @property
    def channels(self) -> int:
        return (1 if self.scalar else 3) + 3 * self.colour


def tsdf(
    cloud: Cloud,
    rgb: np.ndarray | None,
    solids: np.ndarray,
    sides: tuple[int, ...],
    encoding: Encoding,
    step: int | None = None,
) -> np.ndarray:
    """(N, C, X, Y, Z) float32: each solid, cut into `sides` voxels.

    The points are those of every `step`th row and column. By default that leaves two or more to a voxel's edge.
    """
    result = np.empty((len(solids), encoding.channels, *sides), np.float32)
    edges = solids[:, SIZE] / sides
    steps = turned(np.eye(3) * edges[:, None], solids[:, None, YAW])
    firsts = solids[:, CENTRE] - np.einsum("nai,a->ni", steps, (np.array(sides) - 1) / 2)
    margined = np.column_stack([solids[:, CENTRE], solids[:, SIZE] + 2 * REACH * edges, solids[:, YAW]])
    windows = cloud.windows(margined, edges.prod(axis=1) ** (1 / 3) / POINTS_PER_EDGE)
    if step:
        windows[:, :2], windows[:, 4] = windows[:, :2] // step * step, step
    # Takes a voxel's x, y, z and 1 to its column and row times its depth, and its depth.
    to_pixels = cloud.to_pixels @ np.concatenate([steps, firsts[:, None]], axis=1).transpose(0, 2, 1)
    to_voxels = np.linalg.inv(to_pixels[..., :3])
    to_voxels = np.concatenate([to_voxels, -to_voxels @ to_pixels[..., 3:]], axis=2)
    colours = rgb.reshape(-1, 3) if rgb is not None and encoding.colour else np.zeros((0, 3), np.uint8)
    owners = np.empty(sides, np.int32)
    for number, volume in enumerate(result):
        signs = _look(cloud.depth_mm, to_pixels[number], owners)
        if not encoding.projective:
            _find_nearest(cloud.depth_mm, to_voxels[number], windows[number], edges[number], owners)
        _fill(cloud.depth_mm, to_voxels[number], signs, owners, encoding.gain * edges[number], colours, volume)
    return result


@kernel
def _look(depth_mm: np.ndarray, to_pixels: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each voxel's sign. `owners` gets the flat index of the pixel in its direction, if that has depth."""
    height, width = depth_mm.shape
    signs, matrix = np.zeros(owners.shape, np.int8), to_pixels.astype(np.float32)
    pixels, depths = np.empty(owners.shape[2], np.int32), np.empty(owners.shape[2], np.float32)
    flat_mm, half = depth_mm.ravel(), float32(0.5)
    for x, y in np.ndindex(owners.shape[:2]):
        across = matrix[0, 0] * float32(x) + matrix[0, 1] * float32(y) + matrix[0, 3]
        down = matrix[1, 0] * float32(x) + matrix[1, 1] * float32(y) + matrix[1, 3]
        forward = matrix[2, 0] * float32(x) + matrix[2, 1] * float32(y) + matrix[2, 3]
        for z in range(len(pixels)):
            depths[z] = depth = forward + matrix[2, 2] * float32(z)
            column = (across + matrix[0, 2] * float32(z)) / depth + half
            row = (down + matrix[1, 2] * float32(z)) / depth + half
            seen = (depth > 0) & (column >= 0) & (column < width) & (row >= 0) & (row < height)
            pixels[z] = np.int32(row) * np.int32(width) + np.int32(column) if seen else np.int32(_NO_POINT)
        for z in range(len(pixels)):
            owners[x, y, z] = _NO_POINT
            if pixels[z] != _NO_POINT:
                surface_mm = flat_mm[pixels[z]]
                signs[x, y, z] = 1 if float32(1000) * depths[z] < surface_mm else -1
                owners[x, y, z] = pixels[z] if surface_mm > 0 else _NO_POINT
    return signs


@kernel
def _find_nearest(
    depth_mm: np.ndarray, to_voxels: np.ndarray, window: np.ndarray, edges: np.ndarray, owners: np.ndarray
) -> None:
    """Each point offers itself to the voxels around it. An offer is its squared distance, and then its pixel's index,
    in one integer, so that taking the least is all there is to do. The grid has a margin for offers that miss it.
    """
    length, width, height = owners.shape
    offers = np.full((length + 4 * REACH, width + 4 * REACH, height + 4 * REACH), _NO_OFFER, np.int64)
    squares, weights = np.empty((3, _SPAN), np.int64), edges**2 * (2**30 / ((REACH + 1) ** 2 * (edges**2).sum()))
    first = np.empty(3, np.uint64)
    left, top, right, bottom, step = window
    for row in range(top, bottom, step):
        for column in range(left, right, step):
            point = transformed(to_voxels, column, row, depth_mm[row, column])
            beyond = max(point[0] - length, point[1] - width, point[2] - height)
            if depth_mm[row, column] == 0 or min(point) + 0.5 < -REACH or beyond + 0.5 >= REACH:
                continue
            for axis in range(3):
                nearest = math.floor(point[axis] + 0.5)
                first[axis] = nearest + REACH
                for tap in range(_SPAN):
                    squares[axis, tap] = np.int64((nearest - REACH + tap - point[axis]) ** 2 * weights[axis]) << 32
            pixel, (x, y, z) = row * depth_mm.shape[1] + column, (first[0], first[1], first[2])
            along_z = squares[2, 0], squares[2, 1], squares[2, 2], squares[2, 3], squares[2, 4]
            for dx in range(_SPAN):
                for dy in range(_SPAN):
                    flat = squares[0, dx] + squares[1, dy] + pixel
                    for dz in range(_SPAN):
                        place = x + np.uint64(dx), y + np.uint64(dy), z + np.uint64(dz)
                        offers[place] = min(offers[place], flat + along_z[dz])
    for vx, vy, vz in np.ndindex(owners.shape):
        best = offers[vx + 2 * REACH, vy + 2 * REACH, vz + 2 * REACH]
        owners[vx, vy, vz] = _NO_POINT if best == _NO_OFFER else best % 2**32


@kernel
def _fill(
    depth_mm: np.ndarray,
    to_voxels: np.ndarray,
    signs: np.ndarray,
    owners: np.ndarray,
    edges: np.ndarray,
    colours: np.ndarray,
    volume: np.ndarray,
) -> None:
    distances = len(volume) - 3 * (len(colours) > 0)
    caps = REACH * (edges if distances == 3 else np.full(3, edges.mean()))
    for channel in range(len(volume)):
        plane, cap, flat_signs = (
            volume[channel].ravel(),
            float32(caps[channel] if channel < distances else 0),
            signs.ravel(),
        )
        for index in range(len(plane)):
            plane[index] = cap * flat_signs[index]
    for x, y, z in np.ndindex(owners.shape):
        if owners[x, y, z] == _NO_POINT or signs[x, y, z] == 0:
            continue
        row, column = divmod(owners[x, y, z], depth_mm.shape[1])
        px, py, pz = transformed(to_voxels, column, row, depth_mm[row, column])
        offsets = abs(x - px) * edges[0], abs(y - py) * edges[1], abs(z - pz) * edges[2]
        length = math.sqrt(offsets[0] ** 2 + offsets[1] ** 2 + offsets[2] ** 2)
        for axis in range(distances):
            volume[axis, x, y, z] = signs[x, y, z] * min(offsets[axis] if distances == 3 else length, caps[axis])
        for channel in range(len(volume) - distances):
            volume[distances + channel, x, y, z] = colours[owners[x, y, z], channel] / 255
