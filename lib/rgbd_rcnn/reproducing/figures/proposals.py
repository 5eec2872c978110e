"""Figures 6.4 to 6.7: how good a model's proposals are, and where they lie."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.engine.proposing import propose_all
from rgbd_rcnn.engine.testing import detect_all
from rgbd_rcnn.evaluation.recall import Proposals
from rgbd_rcnn.evaluation.thesis import CONFIDENT, MATCH_OVERLAP, THESIS, true_positives
from rgbd_rcnn.layers.device import choose_device
from rgbd_rcnn.ops.boxes import areas, overlaps
from rgbd_rcnn.report.plots import panels, show_picture
from rgbd_rcnn.reproducing.figures import Models, Numbers
from rgbd_rcnn.reproducing.material import Material

OBJECTNESS_SHOWN = (0.5, 0.95)
BINS = 40
LONGEST_MAP_SIDE = 720


def examples(figure: Figure, material: Material, models: Models) -> Numbers:
    frame = max(material.sample().frames, key=lambda frame: len(frame.labels))
    found, counts = _proposals(material, *models.values())[frame.name], {}
    for axes, least in zip(panels(figure, 2), OBJECTNESS_SHOWN, strict=True):
        shown, title = found[found[:, 4] > least], f"objectness > {least}"
        show_picture(axes, frame.read_colour(), title)
        for x1, y1, x2, y2 in shown[:, :4] - 0.5:
            axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color="lime", linewidth=0.7))
        counts[title] = len(shown)
    return {"frame": frame.name, "proposals": counts}


def objectness_against_overlap(figure: Figure, material: Material, models: Models) -> Numbers:
    proposals = _proposals(material, *models.values())
    pairs = [pairings(proposals[frame.name], frame.objects[0]) for frame in material.sample().frames]
    titles, numbers = ("each proposal with its best object", "each object with its best proposal"), {}
    for axes, title, parts in zip(panels(figure, 2), titles, zip(*pairs, strict=True), strict=True):
        overlap, objectness = np.concatenate(parts).T
        counts = np.histogram2d(objectness, overlap, BINS, ((0, 1), (0, 1)))[0]
        image = axes.imshow(counts, origin="lower", extent=(0, 1, 0, 1), norm=LogNorm(1, max(counts.max(), 10)))
        figure.colorbar(image, format="%g", label="pairs")
        axes.set(title=title, xlabel="IoU", ylabel="objectness")
        good, likely = overlap > MATCH_OVERLAP, objectness > CONFIDENT
        numbers[title] = {
            "pairs": len(overlap),
            "IoU above 0.7": int(good.sum()),
            "objectness above 0.5": int(likely.sum()),
            "both": int((good & likely).sum()),
            "objectness above 0.5 and IoU below 0.3": int((likely & (overlap < 0.3)).sum()),
        }
    return numbers


def pairings(proposals: np.ndarray, objects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """IoU and objectness, (N, 2): of each proposal with its best object, and of each object with its best proposal."""
    table = overlaps(proposals[:, :4].astype(np.float64), objects, 0.0)
    if not table.size:
        return np.zeros((0, 2)), np.zeros((0, 2))
    by_object = np.column_stack([table.max(axis=0), proposals[table.argmax(axis=0), 4]])
    return np.column_stack([table.max(axis=1), proposals[:, 4]]), by_object


def distributions(figure: Figure, material: Material, models: Models) -> Numbers:
    maps, numbers = _maps(material, *models.values())
    for axes, (title, counts) in zip(panels(figure, 2, 2, (4.4, 3)), maps.items(), strict=True):
        show_picture(axes, counts, title)
        axes.images[0].set_clim(0, max(counts.max(), 1))
        figure.colorbar(axes.images[0], label="boxes on the pixel")
    return numbers


def marginals(figure: Figure, material: Material, models: Models) -> Numbers:
    maps, numbers = _maps(material, *models.values())
    for axis, axes in enumerate(panels(figure, 2)):
        for label, counts in maps.items():
            sums = counts.sum(axis=axis)
            axes.plot((np.arange(len(sums)) + 0.5) / len(sums), len(sums) * sums / max(sums.sum(), 1), label=label)
        axes.set(xlim=(0, 1), ylim=0, xlabel=("left to right", "top to bottom")[axis], ylabel="density")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return numbers


def coverage_map(shares: np.ndarray, width: int, height: int) -> np.ndarray:
    """(H, W): how many boxes cover each pixel. `shares` are (N, 4) edges, as fractions of the picture's sides."""
    x1, y1, x2, y2 = np.rint(shares.clip(0, 1) * (width, height, width, height)).astype(int).T
    corners = np.zeros((height + 1, width + 1), np.int64)
    for rows, columns, sign in ((y1, x1, 1), (y1, x2, -1), (y2, x1, -1), (y2, x2, 1)):
        np.add.at(corners, (rows, columns), sign)
    return corners.cumsum(axis=0).cumsum(axis=1)[:-1, :-1]


@lru_cache(maxsize=1)
def _proposals(material: Material, model: Path) -> Proposals:
    return propose_all(material.proposer(model), material.sample(), choose_device(material.gpu, material.cpu))


@lru_cache(maxsize=1)
def _maps(material: Material, model: Path) -> tuple[dict[str, np.ndarray], Numbers]:
    proposals, detector = _proposals(material, model), material.detector(model)
    dataset = detector.model.prepared(material.sample())
    frames, found = dataset.frames, detect_all(detector, dataset)[0]
    kinds = {
        "proposals": _shares(frames, [proposals[frame.name][:, :4] for frame in frames]),
        "detections": _shares(frames, [THESIS.shortlist(found[frame.id]).boxes for frame in frames]),
        "true positives": _shares(frames, [true_positives(frame, found[frame.id]).boxes for frame in frames]),
        "ground truth": _shares(frames, [frame.objects[0] for frame in frames]),
    }
    sides = np.array([frames[0].width, frames[0].height])
    width, height = np.ceil(sides * min(LONGEST_MAP_SIDE / sides.max(), 1)).astype(int)
    numbers = {
        label: {"boxes": len(shares), "mean_share_of_picture": float(areas(shares).sum() / max(len(shares), 1))}
        for label, shares in kinds.items()
    }
    return {label: coverage_map(shares, width, height) for label, shares in kinds.items()}, numbers


def _shares(frames: Sequence[Frame], boxes: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([each / ((frame.width, frame.height) * 2) for frame, each in zip(frames, boxes, strict=True)])
