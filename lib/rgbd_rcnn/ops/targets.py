"""What the two stages should predict. All boxes are inclusive, in the scaled image."""

from dataclasses import dataclass

import numpy as np

from rgbd_rcnn.ops.boxes import encode, overlaps
from rgbd_rcnn.ops.sampling import best_matches, draw_batch


@dataclass(frozen=True)
class AnchorRules:
    """With `near_objects_only`, anchors that touch no labelled object are left out: they may show unlabelled ones."""

    batchsize: int = 256
    fg_fraction: float = 0.5
    positive_overlap: float = 0.7
    negative_overlap: float = 0.3
    clobber_positives: bool = False
    allowed_border: float = 0
    near_objects_only: bool = False


@dataclass(frozen=True)
class RegionRules:
    """`jittered_boxes` shaken copies of each object join the proposals, so the head learns before the RPN has.

    With `shared_boxes`, every class' box regressor learns from every object.
    """

    batch_size: int = 128
    fg_fraction: float = 0.25
    fg_thresh: float = 0.5
    bg_thresh_hi: float = 0.5
    bg_thresh_lo: float = 0.0
    bbox_normalize_means: tuple[float, ...] = (0, 0, 0, 0)
    bbox_normalize_stds: tuple[float, ...] = (0.1, 0.1, 0.2, 0.2)
    jittered_boxes: int = 0
    shared_boxes: bool = False


def anchor_targets(
    anchors: np.ndarray, gt_boxes: np.ndarray, im_info: np.ndarray, rules: AnchorRules, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The indices of the sampled positive and negative anchors, and the positives' (P, 4) deltas."""
    x1, y1, x2, y2 = anchors.T
    border = rules.allowed_border
    inside = np.flatnonzero((x1 >= -border) & (y1 >= -border) & (x2 < im_info[1] + border) & (y2 < im_info[0] + border))
    matches, best, is_best = best_matches(overlaps(anchors.take(inside, axis=0), gt_boxes, 1.0))
    positive = is_best | ((best >= rules.positive_overlap) & (best > 0))
    negative = best < rules.negative_overlap
    if rules.clobber_positives:
        positive &= ~negative
    negative &= ~positive
    if rules.near_objects_only:
        negative &= best > 0
    positives, negatives = draw_batch(
        positive, negative, rules.batchsize, int(rules.fg_fraction * rules.batchsize), rng
    )
    return inside[positives], inside[negatives], encode(anchors[inside[positives]], gt_boxes[matches[positives], :4])


def region_targets(
    proposals: np.ndarray, gt_boxes: np.ndarray, rules: RegionRules, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(R, 4) sampled regions, foreground first; their classes; and the foreground's normalised deltas.

    `gt_boxes` is (G, 5), with the class last. Class 0 is the background.
    """
    regions = np.vstack([proposals, gt_boxes[:, :4], _jittered(gt_boxes[:, :4], rules.jittered_boxes, rng)])
    matches, best, _ = best_matches(overlaps(regions, gt_boxes, 1.0))
    positive = (best >= rules.fg_thresh) & (best > 0)
    negative = (best < rules.bg_thresh_hi) & (best >= rules.bg_thresh_lo) & ~positive
    positives, negatives = draw_batch(
        positive, negative, rules.batch_size, round(rules.fg_fraction * rules.batch_size), rng
    )
    objects = gt_boxes[matches[positives]]
    deltas = (encode(regions[positives], objects[:, :4]) - rules.bbox_normalize_means) / rules.bbox_normalize_stds
    classes = np.concatenate([objects[:, 4], np.zeros(len(negatives))]).astype(np.int64)
    return regions[np.concatenate([positives, negatives])], classes, deltas


def _jittered(boxes: np.ndarray, copies: int, rng: np.random.Generator) -> np.ndarray:
    boxes = np.repeat(boxes, copies, axis=0)
    size = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    return (boxes + size * rng.normal(0, 0.12, boxes.shape).clip(-0.4, 0.4)).astype(np.float32)
