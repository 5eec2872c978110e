"""Upright 3D boxes. A solid is seven numbers: its centre, its three edges, and the yaw of the first edge.

Lengths are metres, z is up, and the yaw turns the x axis anticlockwise, in radians.
"""

import math

import cv2
import numpy as np

from rgbd_rcnn.ops.kernels import element, kernel

CENTRE, SIZE, YAW = slice(0, 3), slice(3, 6), 6
CORNER_SIGNS = np.array([[x, y, z] for z in (-1, 1) for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))])
"""Round the bottom, and then round the top."""


def turned(vectors: np.ndarray, yaws: np.ndarray | float) -> np.ndarray:
    """(..., 3) vectors, turned about the z axis. `yaws` broadcast against the leading axes."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    cos, sin = np.cos(yaws), np.sin(yaws)
    return np.stack(np.broadcast_arrays(cos * x - sin * y, sin * x + cos * y, z), axis=-1)


def corners(solids: np.ndarray) -> np.ndarray:
    """(N, 8, 3), in the order of `CORNER_SIGNS`."""
    return solids[:, None, CENTRE] + turned(CORNER_SIGNS * solids[:, None, SIZE] / 2, solids[:, None, YAW])


def enclosing(points: np.ndarray) -> np.ndarray:
    """The upright box with the least footprint around (N, 3) points."""
    middle = points.mean(axis=0)
    (x, y), footprint, degrees = cv2.minAreaRect((1000 * (points - middle)[:, :2]).astype(np.float32))
    low, high = points[:, 2].min(), points[:, 2].max()
    centre = middle[0] + x / 1000, middle[1] + y / 1000, (low + high) / 2
    return np.array([*centre, *np.divide(footprint, 1000), high - low, np.radians(degrees)])


def aligned(solids: np.ndarray, yaws: np.ndarray | float) -> np.ndarray:
    """The same boxes, each with the edge first that lies within 45 degrees of its one of `yaws`."""
    quarters = np.rint((solids[:, YAW] - yaws) / (np.pi / 2))
    sizes = np.where(quarters[:, None] % 2, solids[:, [4, 3, 5]], solids[:, SIZE])
    return np.column_stack([solids[:, CENTRE], sizes, solids[:, YAW] - quarters * np.pi / 2])


def encode(references: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(N, 7) deltas, along the references' axes: the shift over the edge, the edges' log ratio, and the turn."""
    targets = aligned(targets, references[:, YAW])
    shifts = turned(targets[:, CENTRE] - references[:, CENTRE], -references[:, YAW]) / references[:, SIZE]
    growths = np.log(targets[:, SIZE] / references[:, SIZE])
    return np.column_stack([shifts, growths, targets[:, YAW] - references[:, YAW]])


def decode(references: np.ndarray, deltas: np.ndarray) -> np.ndarray:
    """With six deltas, the yaw stays. No edge grows or shrinks more than twentyfold."""
    centres = references[:, CENTRE] + turned(deltas[:, CENTRE] * references[:, SIZE], references[:, YAW])
    sizes = references[:, SIZE] * np.exp(deltas[:, SIZE].clip(-3, 3))
    return np.column_stack([centres, sizes, references[:, YAW] + deltas[:, YAW:].sum(axis=1)])


@element
def _clamped_integral(value: float, limit: float) -> float:
    return value * value / 2 if abs(value) <= limit else limit * (abs(value) - limit / 2)


@element
def _area_under(x1: float, y1: float, x2: float, y2: float, half_x: float, half_y: float) -> float:
    """The signed area between a segment and the x axis, as far as it lies in the rectangle about the origin."""
    start, end = min(max(x1, -half_x), half_x), min(max(x2, -half_x), half_x)
    if start == end:
        return 0.0
    first, last = y1 + (y2 - y1) * (start - x1) / (x2 - x1), y1 + (y2 - y1) * (end - x1) / (x2 - x1)
    if abs(last - first) < 1e-7 * half_y:
        return (end - start) * min(max((first + last) / 2, -half_y), half_y)
    return (end - start) * (_clamped_integral(last, half_y) - _clamped_integral(first, half_y)) / (last - first)


@kernel
def _shared_footprint(first: np.ndarray, second: np.ndarray) -> float:
    """In the second's frame, the areas under the first's four sides add up to the area that both cover."""
    cos, sin = math.cos(second[6]), math.sin(second[6])
    dx, dy = first[0] - second[0], first[1] - second[1]
    x, y = cos * dx + sin * dy, cos * dy - sin * dx
    cos, sin = math.cos(first[6] - second[6]), math.sin(first[6] - second[6])
    along, across = (cos * first[3], sin * first[3]), (-sin * first[4], cos * first[4])
    x, y = x - (along[0] + across[0]) / 2, y - (along[1] + across[1]) / 2
    area = 0.0
    for dx, dy in (along, across, (-along[0], -along[1]), (-across[0], -across[1])):
        area += _area_under(x, y, x + dx, y + dy, second[3] / 2, second[4] / 2)
        x, y = x + dx, y + dy
    return abs(area)


@element
def _overlap(solids: np.ndarray, row: int, others: np.ndarray, other: int) -> float:
    height = min(solids[row, 5], others[other, 5])
    height = min(height, (solids[row, 5] + others[other, 5]) / 2 - abs(solids[row, 2] - others[other, 2]))
    gap = (solids[row, 0] - others[other, 0]) ** 2 + (solids[row, 1] - others[other, 1]) ** 2
    reach = (solids[row, 3] ** 2 + solids[row, 4] ** 2 + others[other, 3] ** 2 + others[other, 4] ** 2) / 2
    if height <= 0 or gap >= reach:
        return 0.0
    shared = height * _shared_footprint(solids[row], others[other])
    volumes = solids[row, 3] * solids[row, 4] * solids[row, 5] + others[other, 3] * others[other, 4] * others[other, 5]
    return shared / (volumes - shared) if shared > 0 else 0.0


@kernel
def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, M) exact intersection over union."""
    result = np.empty((len(first), len(second)))
    for row in range(len(first)):
        for column in range(len(second)):
            result[row, column] = _overlap(first, row, second, column)
    return result


@kernel
def suppress(solids: np.ndarray, threshold: float, limit: int) -> np.ndarray:
    """Indices of the first `limit` solids that overlap no earlier survivor by more than `threshold`."""
    kept, count = np.empty(min(limit, len(solids)), np.int64), 0
    for row in range(len(solids)):
        if count == len(kept):
            break
        other = 0
        while other < count and _overlap(solids, row, solids, kept[other]) <= threshold:
            other += 1
        if other == count:
            kept[count] = row
            count += 1
    return kept[:count]
