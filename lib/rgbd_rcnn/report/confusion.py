"""The confusion matrix, as in figure 7.5 of the thesis: a picture of the cells, labelled in SVG."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps

from rgbd_rcnn.evaluation.scores import Scores
from rgbd_rcnn.report.markup import escape, note, png_url

_DECADES = 3
_SMALLEST_CELL_PX = 11
_LARGEST_CELL_PX = 56
_SMALLEST_CELL_WITH_COUNT_PX = 32
_PREFERRED_SIDE_PX = 880
_LONGEST_NAME = 26
_TITLE_PX = 28
_GAP_PX = 6


def render_confusion(scores: Scores) -> str:
    if not scores.confusion.any():
        return note("No detection scores 0.5 or more.")
    return (
        note(
            "Detections that score 0.5 or more. The first row holds the false positives: detections on no object. "
            "The colour is a cell's share of its row, on a logarithmic scale."
        )
        + _colour_bar()
        + f'<div class="scroll">{_matrix(scores.confusion, [str(label) for label in scores.confusion_labels])}</div>'
    )


def log_shares(counts: np.ndarray) -> np.ndarray:
    """Each cell's share of its row on the colour scale: 0 for a thousandth or less, 1 for the whole row."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return 1 + np.log10(np.maximum(shares, 10.0**-_DECADES)) / _DECADES


def _colours(levels: np.ndarray) -> np.ndarray:
    """RGB for levels in 0..1. The palest colours are skipped, so that a rare mistake differs from none."""
    return colormaps["YlGnBu"](0.1 + 0.85 * levels, bytes=True)[..., :3]


def _colour_bar() -> str:
    ticks = "".join(f"<span>{100 * 10.0**power:g}%</span>" for power in range(-_DECADES, 1))
    gradient = png_url(_colours(np.linspace(0, 1, 256)[None]))
    return f'<div class="colour-bar"><img src="{gradient}" alt="Colour scale"><div>{ticks}</div></div>'


def _matrix(counts: np.ndarray, names: Sequence[str]) -> str:
    """`counts` is (classes + 1, classes)."""
    cell = int(np.clip(_PREFERRED_SIDE_PX // len(names), _SMALLEST_CELL_PX, _LARGEST_CELL_PX))
    font = int(np.clip(0.6 * cell, 10, 13))
    width, height = cell * len(names), cell * (len(names) + 1)
    row_names = ["no object", *names]
    widest_column_name = _label_width(names, font)
    upright = widest_column_name <= cell
    left = _TITLE_PX + _label_width(row_names, font) + _GAP_PX
    top = _TITLE_PX + (font if upright else widest_column_name) + _GAP_PX
    levels = log_shares(counts)
    cells = np.where(counts[..., None] > 0, _colours(levels), np.uint8(255))
    return (
        f'<svg class="confusion" width="{left + width + 1}" height="{top + height + 1}" font-size="{font}">'
        f'<g transform="translate({left} {top})" text-anchor="middle">'
        f'<image class="pixels" href="{png_url(cells)}" width="{width}" height="{height}"/>'
        f'<path class="grid" d="{_grid(width, height, cell)}"/>'
        f'<path class="axis" d="M0 0H{width}V{height}H0ZM0 {cell}H{width}"/>'
        f'<text class="title" x="{min(width, _PREFERRED_SIDE_PX) / 2}" y="{10 - top}">Detected</text>'
        f'<text class="title" transform="rotate(-90)" x="{-min(height, _PREFERRED_SIDE_PX) / 2}" y="{10 - left}">'
        "True</text>"
        f"{_row_labels(row_names, cell)}{_column_labels(names, cell, upright)}{_cell_counts(counts, levels, cell)}"
        "</g></svg>"
    )


def _grid(width: int, height: int, cell: int) -> str:
    rows = "".join(f"M0 {y}H{width}" for y in range(cell, height, cell))
    return rows + "".join(f"M{x} 0V{height}" for x in range(cell, width, cell))


def _row_labels(names: Sequence[str], cell: int) -> str:
    return "".join(
        _label(name, f'text-anchor="end" x="{-_GAP_PX}" y="{(row + 0.5) * cell}"') for row, name in enumerate(names)
    )


def _column_labels(names: Sequence[str], cell: int, upright: bool) -> str:
    turned = f'text-anchor="start" transform="rotate(-90)" x="{_GAP_PX}" y="{{}}"'
    placement = f'x="{{}}" y="{-2 * _GAP_PX}"' if upright else turned
    return "".join(_label(name, placement.format((column + 0.5) * cell)) for column, name in enumerate(names))


def _cell_counts(counts: np.ndarray, levels: np.ndarray, cell: int) -> str:
    if cell < _SMALLEST_CELL_WITH_COUNT_PX:
        return ""
    return "".join(
        f'<text x="{(column + 0.5) * cell}" y="{(row + 0.5) * cell}" font-size="{min(13, 0.3 * cell):.1f}" '
        f'fill="{"#fff" if levels[row, column] > 0.55 else "#000"}">{counts[row, column]:.0f}</text>'
        for row, column in np.argwhere(counts)
    )


def _label(name: str, placement: str) -> str:
    return f"<text {placement}>{escape(_shorten(name))}<title>{escape(name)}</title></text>"


def _shorten(name: str) -> str:
    """Cuts the middle, because long names often differ only at their ends."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def _label_width(names: Sequence[str], font_px: int) -> int:
    """A generous guess at the widest label, in pixels: only the browser knows its font."""
    return round(font_px * max(sum(map(_width_in_ems, _shorten(name))) for name in names))


def _width_in_ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.1
    return 0.8 if character.isupper() else 0.65
