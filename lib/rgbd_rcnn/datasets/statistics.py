"""Measurements of a data set, from which training fits its settings."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from rgbd_rcnn.datasets.cache import known_digest
from rgbd_rcnn.datasets.frame import Frame, Label
from rgbd_rcnn.depth.sizes import MOST_EXAMPLES, ClassSizes, box_sizes_mm
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import short_hash
from rgbd_rcnn.ops.anchors import BASE_SIZE
from rgbd_rcnn.ops.boxes import areas
from rgbd_rcnn.progress import map_cached, map_in_threads

MOST_FRAMES, MOST_SIZED_FRAMES = 200, 300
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


def measure_sizes(frames: Sequence[Frame], classes: Sequence[Label]) -> ClassSizes:
    """From a sample of the frames. Without intrinsics for all, only those of the commonest picture size count."""
    is_calibrated = all(frame.camera is not None for frame in frames)
    size = Counter((frame.width, frame.height) for frame in frames).most_common(1)[0][0]
    alike = [frame for frame in frames if (frame.width, frame.height) == size]

    def focal_length(frame: Frame) -> float:
        return float(frame.camera[0, 0] if is_calibrated and frame.camera is not None else frame.width)

    def measured(frame: Frame) -> np.ndarray:
        return box_sizes_mm(frame.objects[0].astype(np.float64), frame.read_depth(), focal_length(frame))

    chosen, examples = _spread_over_classes(frames if is_calibrated else alike), defaultdict[Label, list](list)
    for frame, sizes_mm in zip(chosen, map_in_threads(measured, chosen, "Measuring sizes"), strict=True):
        for label, sides_mm in zip(frame.objects[1], sizes_mm, strict=True):
            examples[label] += [sides_mm] if np.isfinite(sides_mm).all() else []
    examples_mm = [np.reshape(examples[label][:MOST_EXAMPLES], (-1, 2)).round(1) for label in classes]
    return ClassSizes(examples_mm, float(np.median(list(map(focal_length, alike)))), size, is_calibrated)


def _spread_over_classes(frames: Sequence[Frame]) -> list[Frame]:
    """Random frames, with each class' first ones ahead of any class' later ones."""
    seen, ranked = Counter[Label](), list[tuple[int, int, Frame]]()
    for index in np.random.default_rng(0).permutation(len(frames)):
        labels = frames[index].objects[1]
        ranked.append((min((seen[label] for label in labels), default=MOST_EXAMPLES), len(ranked), frames[index]))
        seen.update(labels)
    return [frame for rank, _, frame in sorted(ranked)[:MOST_SIZED_FRAMES] if rank < MOST_EXAMPLES]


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
