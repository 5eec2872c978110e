"""Anchor boxes, inclusive, as py-faster-rcnn makes them."""

from collections.abc import Sequence

import numpy as np

BASE_SIZE = 16
SCALES = (8, 16, 32)
RATIOS = (0.5, 1, 2)


def cell_anchors(scales: Sequence[float] = SCALES, ratios: Sequence[float] = RATIOS) -> np.ndarray:
    """(ratios × scales, 4) anchors of the first cell. A ratio is height / width; a scale multiplies `BASE_SIZE`."""
    widths = np.maximum(np.round(BASE_SIZE / np.sqrt(ratios)), 1)
    shapes = np.column_stack([widths, np.maximum(np.round(widths * ratios), 1)])
    reach = ((shapes[:, None] * np.reshape(scales, (-1, 1))).reshape(-1, 2) - 1) / 2
    return ((BASE_SIZE - 1) / 2 + np.hstack([-reach, reach])).astype(np.float32)


def grid_anchors(cell: np.ndarray, height: int, width: int, stride: int) -> np.ndarray:
    """The anchors of a whole feature map, ordered by row, column and anchor."""
    rows, columns = np.mgrid[:height, :width].reshape(2, -1) * stride
    return (np.column_stack([columns, rows, columns, rows])[:, None] + cell).reshape(-1, 4).astype(np.float32)


def fitted_scales(sizes: np.ndarray) -> tuple[float, ...]:
    """Anchor scales that span objects of these sizes (square roots of areas, in pixels), at most 1.7 times apart."""
    small, large = np.percentile(sizes, (5, 95))
    middle, spread = np.sqrt(small * large), max(large / small, 1.7)
    count = min(max(int(np.ceil(np.log(spread) / np.log(1.7))) + 1, 3), 6)
    return tuple(round(float(middle * spread**step / BASE_SIZE), 2) for step in np.linspace(-0.5, 0.5, count))
