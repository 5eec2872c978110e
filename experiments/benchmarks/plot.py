"""The plot of mAP against time per frame."""

from collections.abc import Mapping
from pathlib import Path
from statistics import mean, median

import matplotlib.figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter
from table import Figure
from trainings import RECIPES


def draw(scores: Mapping[str, Figure], times: Mapping[str, Figure], title: str, path: Path) -> None:
    """A point for each entrant that has both. Its bars span the seeds and the rounds."""
    sheet = matplotlib.figure.Figure((6.4, 3.8), layout="constrained")
    axes = sheet.add_subplot(xscale="log", xlabel="Milliseconds per frame", ylabel="mAP at IoU 0.7", title=title)
    for entrant in [entrant for entrant in scores if entrant in times]:
        rounds, seeds = times[entrant].values, scores[entrant].values
        x, y, colour = median(rounds), mean(seeds), "C0" if entrant in RECIPES else "C7"
        axes.plot([min(rounds), max(rounds)], [y, y], [x, x], [min(seeds), max(seeds)], color=colour)
        axes.plot(x, y, "o", color=colour)
        name = f"rgbd-rcnn, {RECIPES[entrant]}" if entrant in RECIPES else times[entrant].side.partition(",")[0]
        axes.annotate(name, (x, y), (0, 8), textcoords="offset points", ha="center", fontsize=9)
    axes.margins(0.22)
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    sheet.savefig(path, dpi=110)
