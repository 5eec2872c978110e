"""Fitting the volume, the voxels and the anchors to the training frames."""

import logging

import numpy as np
from scipy.cluster.vq import kmeans

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.solids import shows_rooms
from rgbd_rcnn.engine.sliding.model import Model3D, proportions, require_bounded
from rgbd_rcnn.ops.solids import SIZE, corners
from rgbd_rcnn.settings_3d import Settings3D

log = logging.getLogger(__name__)

PAPER_VOLUME = (-2.6, 2.6, 0.4, 5.6, -1.5, 1.0)
PAPER_VOXEL_SIZE = 0.025
PAPER_ANCHORS = (
    (1, 0.5, 0.5, 0.2), (1, 0.3, 0.3, 0.5), (1, 0.6, 0.2, 0.4),
    (2, 0.55, 0.55, 0.65), (2, 0.6, 0.6, 1), (2, 0.95, 0.95, 0.9), (2, 1.25, 1.25, 0.75), (2, 2, 2, 0.95),
    (2, 0.5, 0.25, 0.7), (2, 0.7, 0.3, 1.1), (2, 1.2, 0.5, 0.8), (2, 1.6, 0.8, 0.75), (2, 2, 1.5, 1),
)  # fmt: skip

ANCHOR_SHAPES = 6
VOXELS_PER_SMALL_OBJECT = {"room": 10, "table": 6}
MOST_SIDE_VOXELS = 256
LEVEL_1_VOXELS = 12
SQUARE_RATIO = 1.3
VOLUME_MARGIN = 0.15

Anchors = list[tuple[float, ...]]


def fit_model(settings: Settings3D, dataset: Dataset) -> Model3D:
    """What the settings give stays as it is. The paper's geometry is for rooms alone."""
    solids = np.concatenate([frame.objects_3d for frame in dataset.frames])
    labels = np.array([label for frame in dataset.frames for label in frame.objects[1]], object)
    in_room = shows_rooms(dataset)
    as_paper = in_room and settings.geometry == "paper"
    volume = settings.volume or (PAPER_VOLUME if in_room else _fitted_volume(solids))
    voxel_size = settings.voxel_size or (PAPER_VOXEL_SIZE if as_paper else _fitted_voxel_size(solids, volume, in_room))
    anchors = settings.anchors or _with_turned(list(PAPER_ANCHORS) if as_paper else _fitted_anchors(solids, voxel_size))
    settings = settings.changed({"VOLUME": volume, "VOXEL_SIZE": voxel_size, "ANCHORS": anchors})
    limits = [np.percentile(proportions(solids[labels == label]), (1, 99), axis=0) for label in dataset.classes]
    require_bounded(model := Model3D(dataset.classes, in_room, settings, np.array(limits)))
    log.info(
        "The volume has %s voxels of %g mm, and %d anchors.",
        "×".join(map(str, 4 * model.cells)),
        1000 * voxel_size,
        len(anchors),
    )
    return model


def _fitted_volume(solids: np.ndarray) -> tuple[float, ...]:
    low, high = np.percentile(corners(solids).reshape(-1, 3), (0.1, 99.9), axis=0)
    margin = VOLUME_MARGIN * (high - low).max()
    return tuple(np.column_stack([low - margin, high + margin]).ravel().round(3).tolist())


def _fitted_voxel_size(solids: np.ndarray, volume: tuple[float, ...], in_room: bool) -> float:
    small = np.percentile(solids[:, SIZE].prod(axis=1) ** (1 / 3), 10)
    longest_side = np.diff(volume)[::2].max()
    least = 2 * PAPER_VOXEL_SIZE if in_room else longest_side / MOST_SIDE_VOXELS
    return float(f"{max(small / VOXELS_PER_SMALL_OBJECT['room' if in_room else 'table'], least):.2g}")


def _fitted_anchors(solids: np.ndarray, voxel_size: float) -> Anchors:
    """The centres of clusters of the objects' edges, on a logarithmic scale."""
    shapes = np.log(np.maximum(proportions(solids)[:, :3], voxel_size))
    centres = np.exp(kmeans(shapes, min(ANCHOR_SHAPES, len(shapes)), seed=0)[0])
    anchors: Anchors = []
    for short, long, height in sorted(centres.tolist(), key=np.prod):
        edges = (long, short, height) if long > SQUARE_RATIO * short else (*[(long * short) ** 0.5] * 2, height)
        anchors.append((1 + (max(edges) > LEVEL_1_VOXELS * voxel_size), *(float(f"{edge:.3g}") for edge in edges)))
    return anchors


def _with_turned(anchors: Anchors) -> Anchors:
    return list(dict.fromkeys(each for level, x, y, z in anchors for each in ((level, x, y, z), (level, y, x, z))))
