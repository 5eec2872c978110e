"""AP and the precision-recall curve of each class.

The curves are inline SVG: hundreds of Matplotlib axes would take many seconds, and its font lacks many scripts.
"""

from collections.abc import Mapping

import numpy as np

from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.evaluation.scores import Curve
from rgbd_rcnn.report.markup import class_name, escape, note

_ROWS_IN_ONE_TABLE = 12
_MOST_LARGE_CURVES = 20
_RECALL_STEPS = 200
_AXES = (
    '<path class="grid" d="M0 0H100V100M0 50H100M50 0V100"/><path class="axis" d="M0 0V100H100"/>'
    '<g text-anchor="end"><text x="-3" y="4">1</text><text x="-3" y="108">0</text><text x="101" y="108">1</text></g>'
    '<g text-anchor="middle"><text x="50" y="108">recall</text>'
    '<text transform="translate(-4 50) rotate(-90)">precision</text></g>'
)


def render_average_precision(curves: Mapping[Label, Curve]) -> str:
    """One table, or two side by side for many classes."""
    if not curves:
        return ""
    rows = [_row(label, curve) for label, curve in curves.items()]
    half = (len(rows) + 1) // 2
    parts = [rows] if len(rows) <= _ROWS_IN_ONE_TABLE else [rows[:half], rows[half:]]
    head = '<tr><th class="name">Class</th><th>Objects</th><th>AP, %</th><th class="bar"></th></tr>'
    tables = "".join(f"<table><thead>{head}</thead><tbody>{''.join(part)}</tbody></table>" for part in parts)
    return note("Classes without ground truth are left out, as in the mean.") + f'<div class="tables">{tables}</div>'


def render_curves(curves: Mapping[Label, Curve]) -> str:
    if not curves:
        return ""
    size = "large" if len(curves) <= _MOST_LARGE_CURVES else "small"
    figures = "".join(_figure(label, curve) for label, curve in curves.items())
    return (
        note("The line is the best precision at each recall or a higher one. The area under it is AP.")
        + f'<div class="curves {size}">{figures}</div>'
    )


def envelope_corners(curve: Curve) -> np.ndarray:
    """(N, 2) recall and precision at the right end of each step, thinned to a few hundred. Empty without a hit."""
    reached = curve.recall > 0
    recall, precision = curve.recall[reached], curve.envelope[reached]
    if len(recall) == 0:
        return np.zeros((0, 2))
    kept = np.unique(np.searchsorted(recall, np.linspace(0, recall[-1], _RECALL_STEPS)))
    kept = kept[np.diff(precision[kept], append=-1) != 0]
    return np.column_stack([recall[kept], precision[kept]])


def _row(label: Label, curve: Curve) -> str:
    percent = f"{100 * curve.average_precision:.1f}"
    return (
        f'<tr><th class="name" scope="row">{class_name(label)}</th><td>{curve.object_count:,}</td>'
        f'<td><b>{percent}</b></td><td class="bar"><div><div style="width:{percent}%"></div></div></td></tr>'
    )


def _figure(label: Label, curve: Curve) -> str:
    return (
        f'<figure><figcaption><span title="{escape(label)}">{class_name(label)}</span>'
        f"<b>{100 * curve.average_precision:.1f}</b></figcaption>"
        f'<svg viewBox="-12 -3 114 114" role="img" aria-label="Precision against recall">{_AXES}{_steps(curve)}</svg>'
        "</figure>"
    )


def _steps(curve: Curve) -> str:
    corners = envelope_corners(curve)
    if len(corners) == 0:
        reason = "no correct detection" if len(curve.recall) else "no detections"
        return f'<text x="50" y="44" text-anchor="middle">{reason}</text>'
    steps = "".join(f"V{100 * (1 - precision):.1f}H{100 * recall:.1f}" for recall, precision in corners)
    line = f"M0 {100 * (1 - corners[0, 1]):.1f}{steps}V100"
    return f'<path class="area" d="{line}H0Z"/><path class="line" d="{line}"/>'
