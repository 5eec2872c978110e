"""The training losses, one plot each."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from rgbd_rcnn.report.markup import data_url, escape, note

_MOST_POINTS = 400
_BLUE = "#2563b0"
_GREY = "#5d6877"


def render_losses(losses: Mapping[str, np.ndarray]) -> str:
    """`losses` is as in `Content`. The names stay in HTML, so Matplotlib never parses them."""
    iterations = np.asarray(losses.get("iteration", ()), float)
    columns = {name: np.asarray(values, float) for name, values in losses.items() if name != "iteration"}
    if len(iterations) == 0 or not columns:
        return ""
    figures = "".join(_figure(name, iterations, values) for name, values in columns.items())
    return (
        note("Against the iteration. The dark line is a moving average, and the number is its last value.")
        + f'<div class="losses">{figures}</div>'
    )


def smooth(values: np.ndarray, radius: int) -> np.ndarray:
    """The mean of the finite values within `radius` rows of each row, or NaN where there is none."""
    finite = np.isfinite(values)
    sums, counts = (np.concatenate([[0], np.cumsum(column)]) for column in (np.where(finite, values, 0), finite))
    rows = np.arange(len(values))
    starts, stops = np.maximum(rows - radius, 0), np.minimum(rows + radius + 1, len(values))
    window_counts = counts[stops] - counts[starts]
    return (sums[stops] - sums[starts]) / np.where(window_counts > 0, window_counts, np.nan)


def _figure(name: str, iterations: np.ndarray, values: np.ndarray) -> str:
    smoothed = smooth(values, len(values) // 80)
    shown = np.linspace(0, len(values) - 1, min(len(values), _MOST_POINTS)).round().astype(int)
    url = data_url("image/svg+xml", _plot(iterations[shown], values[shown], smoothed[shown]))
    return (
        f"<figure><figcaption><span>{escape(name)}</span><b>{smoothed[-1]:.3g}</b></figcaption>"
        f'<img src="{url}" alt="{escape(name)} against the iteration"></figure>'
    )


def _plot(iterations: np.ndarray, values: np.ndarray, smoothed: np.ndarray) -> bytes:
    """An SVG file. The smoothed line sets the range, so that one spike does not flatten the rest."""
    figure = Figure(figsize=(4.6, 2.6))
    axes = figure.add_axes((0.13, 0.11, 0.83, 0.86))
    axes.plot(iterations, smoothed, color=_BLUE, linewidth=1.8, marker="o" if len(values) < 20 else "", zorder=3)
    axes.set_ylim(np.nanmin(smoothed, initial=0), 1.15 * np.nanmax(smoothed, initial=0) or 1)
    axes.plot(iterations, values, color=_BLUE, linewidth=0.7, alpha=0.25)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.tick_params(length=0, labelsize=10, colors=_GREY)
    axes.grid(color="#e3e7ed")
    axes.spines[:].set_visible(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
