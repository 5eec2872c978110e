"""Figures 7.1 to 7.5, from what finished runs have stored."""

from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from rgbd_rcnn.depth.channels import WIDTHS
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.trained import Trained
from rgbd_rcnn.evaluation.results_file import read_results
from rgbd_rcnn.evaluation.scores import Scores
from rgbd_rcnn.evaluation.thesis import score
from rgbd_rcnn.report.filters import tile_filters
from rgbd_rcnn.report.losses import smooth
from rgbd_rcnn.report.plots import panels, plot_precision, show_picture
from rgbd_rcnn.reproducing.figures import WIDE_INCHES, Models, Numbers
from rgbd_rcnn.reproducing.material import Material

MOST_LOSS_POINTS = 1000


def precision_and_recall(figure: Figure, material: Material, models: Models) -> Numbers:
    scores = {row: _stored_scores(material, folder) for row, folder in models.items()}
    return {"mAP": plot_precision(panels(figure, inches=WIDE_INCHES)[0], scores)}


def losses(figure: Figure, _: Material, models: Models) -> Numbers:
    (axes,), last = panels(figure, inches=WIDE_INCHES), {}
    for row, folder in models.items():
        if columns := Run(folder).read_losses():
            iterations = columns.pop("iteration")
            total = smooth(np.sum(list(columns.values()), axis=0), len(iterations) // 50)
            step = len(iterations) // MOST_LOSS_POINTS + 1
            axes.plot(iterations[::step], total[::step], label=row)
            last[row] = float(total[-1])
    axes.set(ylim=0, xlabel="iteration", ylabel="sum of the losses, smoothed")
    if last:
        axes.legend()
    return {"last_loss": last}


def first_filters(figure: Figure, _: Material, models: Models) -> Numbers:
    grid, root_mean_square = panels(figure, 2, len(models), (4.6, 1.5)), {}
    for axes in grid:
        axes.set_axis_off()
    for number, (row, folder) in enumerate(models.items()):
        trained = Trained.open(folder)
        channels = trained.model.channels
        parts = np.split(trained.first_filters, np.cumsum([WIDTHS[name] for name in channels])[:-1], axis=1)
        for name, filters in zip(channels, parts, strict=True):
            show_picture(grid[2 * number + (name != "rgb")], tile_filters(filters), f"{row}: {name}")
            root_mean_square[f"{row}: {name}"] = float(np.sqrt(np.mean(filters**2)))
    return {"root_mean_square": root_mean_square}


def confusion(figure: Figure, material: Material, models: Models) -> Numbers:
    scores = _stored_scores(material, *models.values())
    counts, names = scores.confusion, [str(label) for label in scores.confusion_labels]
    side = float(np.clip(2.5 + 0.14 * len(names), 4, 30))
    (axes,) = panels(figure, inches=(side + 1, side))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure.colorbar(axes.imshow(shares, "YlGnBu", LogNorm(1e-3, 1)), format="%g", label="share of the row")
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(names) + 1), ["no object", *names], fontsize=7)
    axes.set(xlabel="detected", ylabel="true")
    return {"classes": names, "counts": counts.tolist()}


def _stored_scores(material: Material, folder: Path) -> Scores:
    dataset = material.testing()
    return score(dataset.frames, read_results(folder / "detections.json", dataset), confident=0)
