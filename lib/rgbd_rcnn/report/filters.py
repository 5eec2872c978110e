"""conv1's filters, one grid of tiles for each group of input channels."""

import math
from collections.abc import Sequence

import numpy as np

from rgbd_rcnn.report.markup import escape, note, png_url

_GRID_WIDTH_PX = 520
_GAP_PX = 3


def render_filters(filters: np.ndarray, groups: Sequence[tuple[str, int]]) -> str:
    """`filters` is (outputs, inputs, height, width); `groups` gives the name and width of each run of inputs."""
    if filters.size == 0 or not groups:
        return ""
    parts = np.split(filters, np.cumsum([width for _, width in groups])[:-1], axis=1)
    figures = "".join(_figure(name, part) for (name, _), part in zip(groups, parts, strict=True))
    return (
        note(
            "A filter has the same place in every grid. Mid-grey is zero. Each grid has its own scale, "
            "so compare them by the root mean square (RMS) of their weights."
        )
        + f'<div class="filters">{figures}</div>'
    )


def tile_filters(filters: np.ndarray) -> np.ndarray:
    """(outputs, inputs, height, width) weights as a uint8 RGB grid on white, row by row.

    Three inputs become red, green and blue; any other number is averaged to grey.
    """
    count, inputs, height, width = filters.shape
    weights = np.where(np.isfinite(filters), filters, 0)
    if inputs != 3:
        weights = weights.mean(axis=1, keepdims=True)
    limit = np.percentile(np.abs(weights), 99.5) or np.abs(weights).max() or 1
    tiles = np.rint(127.5 + 127.5 * np.clip(weights / limit, -1, 1)).astype(np.uint8).transpose(0, 2, 3, 1)
    columns = min(count, 16 if count % 16 == 0 else math.ceil(math.sqrt(2 * count)))
    zoom = max(1, (_GRID_WIDTH_PX // max(columns, 8) - _GAP_PX) // width)
    grid = np.full((math.ceil(count / columns) * columns, height * zoom + _GAP_PX, width * zoom + _GAP_PX, 3), 255)
    grid[:count, :-_GAP_PX, :-_GAP_PX] = tiles.repeat(zoom, axis=1).repeat(zoom, axis=2)
    rows = [np.hstack(list(grid[start : start + columns])) for start in range(0, count, columns)]
    return np.vstack(rows)[:-_GAP_PX, :-_GAP_PX].astype(np.uint8)


def _figure(name: str, filters: np.ndarray) -> str:
    root_mean_square = np.sqrt(np.mean(np.square(filters, dtype=float)))
    return (
        f"<figure><figcaption><span>{escape(name)}</span><b>RMS {root_mean_square:.3g}</b></figcaption>"
        f'<img src="{png_url(tile_filters(filters))}" alt="Filters for {escape(name)}"></figure>'
    )
