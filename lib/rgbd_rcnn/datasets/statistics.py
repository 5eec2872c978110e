"""Measurements of a data set, from which training fits its settings."""

from collections.abc import Sequence

import numpy as np

from rgbd_rcnn.datasets.cache import known_digest
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import short_hash
from rgbd_rcnn.ops.anchors import BASE_SIZE
from rgbd_rcnn.ops.boxes import areas
from rgbd_rcnn.progress import map_cached, map_in_threads

MOST_FRAMES = 200
RANGE_MARGIN = 0.25


def object_sizes(frame: Frame) -> np.ndarray:
    """The square root of each box's area, in pixels."""
    return np.sqrt(areas(frame.objects[0]))


def anchor_overlaps(boxes: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """(N,) each box's best IoU with any anchor of an endless grid, given the first cell's inclusive anchors."""
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    to_nearest = abs(centres % BASE_SIZE - BASE_SIZE / 2)
    best = np.zeros(len(boxes))
    for anchor in cell[:, 2:] - cell[:, :2] + 1:
        shared = np.clip((sizes + anchor) / 2 - to_nearest, 0, np.minimum(sizes, anchor)).prod(axis=1)
        best = np.maximum(best, shared / (sizes.prod(axis=1) + anchor.prod() - shared))
    return best


def measure_depth_range(frames: Sequence[Frame]) -> tuple[float, float]:
    """The 1st to 99th percentile of the depth in labelled boxes, widened on both sides, in millimetres.

    A far wall would otherwise squeeze the objects into a sliver of the input's range.
    """
    labelled = [frame for frame in frames if len(frame.objects[0])]
    chosen = labelled[:: -(-len(labelled) // MOST_FRAMES)]
    samples_mm = np.concatenate(map_in_threads(_depth_in_boxes, chosen, "Measuring depth"))
    if not samples_mm.size:
        raise InputError(f"{chosen[0].depth_path}: no box here or in other frames has valid depth; set DEPTH_RANGE")
    near, far = np.percentile(samples_mm, (1, 99))
    margin = max(RANGE_MARGIN * (far - near), 0.1 * far)
    return float(np.floor(max(near - margin, near / 2, 1))), float(np.ceil(far + margin))


def fingerprints(frames: Sequence[Frame]) -> list[str]:
    """A hash of each colour file, which recognises a training frame after it has been moved or renamed."""
    return map_cached(known_digest, [frame.colour_path for frame in frames], "Reading frames")


def content_digest(frames: Sequence[Frame]) -> str:
    """Changes with any picture, depth file, camera or label, but not with the data set's place."""
    return short_hash(map_cached(_content, frames, "Reading frames"))


def _content(frame: Frame) -> tuple[object, ...]:
    files = [known_digest(path) for path in (frame.colour_path, frame.depth_path) if path]
    arrays = [array.tolist() for array in (frame.camera, frame.boxes, frame.ignored, frame.solids) if array is not None]
    return frame.name, frame.labels, frame.mm_per_unit, files, arrays


def _depth_in_boxes(frame: Frame) -> np.ndarray:
    depth_mm = frame.read_depth()
    inside = np.zeros(depth_mm.shape, bool)
    for x1, y1, x2, y2 in frame.objects[0].round().astype(int):
        inside[y1:y2, x1:x2] = True
    samples_mm = depth_mm[inside & (depth_mm > 0)]
    return samples_mm[:: len(samples_mm) // 5000 + 1]
