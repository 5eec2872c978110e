"""Box arithmetic, with py-faster-rcnn's numerics.

Inside a net, boxes are x1, y1, x2, y2 of their first and last pixels ("inclusive"), so a width is x2 - x1 + 1.
Everywhere else they are pixel edges. Functions that serve both take `pixel`: 1 for inclusive boxes, 0 for edges.
"""

import math

import numpy as np
from numba import float32

from rgbd_rcnn.ops.kernels import element, kernel

Box = tuple[float, float, float, float]


def to_inclusive(edges: np.ndarray) -> np.ndarray:
    """A box that is under a pixel wide becomes one pixel wide."""
    return np.hstack([edges[:, :2], np.maximum(edges[:, 2:] - 1, edges[:, :2])])


def to_corner_and_size(edges: np.ndarray) -> np.ndarray:
    """COCO's x, y, width and height."""
    return np.hstack([edges[:, :2], edges[:, 2:] - edges[:, :2]])


def areas(edges: np.ndarray) -> np.ndarray:
    return (edges[:, 2] - edges[:, 0]) * (edges[:, 3] - edges[:, 1])


def clip(edges: np.ndarray, width: float, height: float) -> np.ndarray:
    return np.clip(edges, 0, (width, height, width, height))


@element
def box_at(boxes: np.ndarray, row: int) -> Box:
    return boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]


@element
def overlap(first: Box, second: Box, pixel: float) -> float:
    """Intersection over union."""
    width = min(first[2], second[2]) - max(first[0], second[0]) + pixel
    height = min(first[3], second[3]) - max(first[1], second[1]) + pixel
    first_area = (first[2] - first[0] + pixel) * (first[3] - first[1] + pixel)
    second_area = (second[2] - second[0] + pixel) * (second[3] - second[1] + pixel)
    shared = width * height
    return shared / (first_area + second_area - shared) if min(width, height) > float32(0) else float32(0)


@kernel
def overlaps(first: np.ndarray, second: np.ndarray, pixel: float) -> np.ndarray:
    """(N, M) intersection over union of (N, 4) and (M, 4) boxes."""
    result = np.empty((len(first), len(second)))
    for row in range(len(first)):
        for column in range(len(second)):
            result[row, column] = overlap(box_at(first, row), box_at(second, column), pixel)
    return result


def encode(references: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(N, 4) deltas dx, dy, dw, dh that lead from inclusive `references` to inclusive `targets`."""
    reference_size = references[:, 2:] - references[:, :2] + 1
    target_size = targets[:, 2:] - targets[:, :2] + 1
    shift = (targets[:, :2] + target_size / 2) - (references[:, :2] + reference_size / 2)
    return np.hstack([shift / reference_size, np.log(target_size / reference_size)])


@element
def decoded(reference: Box, deltas: Box, right: float, bottom: float) -> Box:
    """Applies deltas to an inclusive box, and clips to 0..`right` and 0..`bottom`.

    As in py-faster-rcnn, no pixel is taken off the far corner. The result is thus the encoded target's pixel edges.
    """
    zero, half, one = float32(0), float32(0.5), float32(1)
    width, height = reference[2] - reference[0] + one, reference[3] - reference[1] + one
    x, y = reference[0] + (half + deltas[0]) * width, reference[1] + (half + deltas[1]) * height
    reach_x, reach_y = half * width * math.exp(deltas[2]), half * height * math.exp(deltas[3])
    return (
        min(max(x - reach_x, zero), right),
        min(max(y - reach_y, zero), bottom),
        min(max(x + reach_x, zero), right),
        min(max(y + reach_y, zero), bottom),
    )


@kernel
def decode(references: np.ndarray, deltas: np.ndarray, right: float, bottom: float) -> np.ndarray:
    """`decoded` for (N, 4) boxes and deltas."""
    boxes = np.empty((len(references), 4))
    for row in range(len(references)):
        boxes[row] = decoded(box_at(references, row), box_at(deltas, row), right, bottom)
    return boxes
