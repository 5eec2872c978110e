"""Matplotlib figures that stand on their own, as PNG files."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rgbd_rcnn.evaluation.scores import Scores

PANEL_INCHES = (4.4, 3.5)
CURVES_INCHES, LETTER_INCHES = 5.2, 0.07
_RECALLS = np.linspace(0.001, 1, 500)
_STYLE = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


@contextmanager
def plotting(packed: io.BytesIO) -> Iterator[Figure]:
    """Saves the figure into `packed` at the end. Text is never taken for a formula."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure()
        yield figure
        figure.savefig(packed, format="png", dpi=100, bbox_inches="tight", metadata={"Software": None})


def panels(figure: Figure, columns: int = 1, rows: int = 1, inches: tuple[float, float] = PANEL_INCHES) -> list[Axes]:
    """Row by row."""
    figure.set_size_inches(columns * inches[0], rows * inches[1])
    return list(figure.subplots(rows, columns, squeeze=False).flat)


def show_picture(axes: Axes, picture: np.ndarray, title: str) -> None:
    axes.imshow(picture)
    axes.set(title=title, xticks=[], yticks=[], frame_on=False)


def plot_precision(axes: Axes, scores: Mapping[str, Scores], styles: Sequence[str] = ()) -> dict[str, float]:
    """A curve for each entry, in Matplotlib's formats such as "C0--". Returns each one's mAP."""
    means = {label: each.mean_average_precision for label, each in scores.items()}
    for number, (label, each) in enumerate(scores.items()):
        style = styles[number] if styles else f"C{number}"
        axes.plot(_RECALLS, each.mean_precision(_RECALLS), style, label=f"{label}: {means[label]:.3f}")
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="recall", ylabel="precision, mean of the classes")
    axes.figure.set_figwidth(CURVES_INCHES + LETTER_INCHES * max(map(len, scores)))  # type: ignore[union-attr]
    axes.legend(title="mAP", loc="upper left", bbox_to_anchor=(1, 1), alignment="left")
    return means
