"""The fast detector's predictions: a box, its quality and a class at every cell of one map.

A cell's values are the box's shift and log size, the logit of its IoU with an object, and the classes' logits. Boxes
are pixel edges. The loss follows Li et al., "Generalized Focal Loss", and Rezatofighi et al., "Generalized Intersection
over Union". Cells are assigned much as in Feng et al., "TOOD: Task-aligned One-stage Object Detection".
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import expit, log_softmax

from rgbd_rcnn.ops.boxes import overlaps

BOX, QUALITY, CLASSES = slice(0, 4), 4, slice(5, None)
SHIFT_CELLS, SIDE_CELLS = 2.0, 4.0
"""A prediction of 1 shifts a box by this many cells, and one of 0 gives it sides of that many."""
LARGEST_LOG_SIDE = 6.0
QUALITY_OFFSET, NEIGHBOUR_PENALTY = -3.0, 4.0
CELLS_PER_OBJECT, FEWEST_OBJECTS = 9, 4
CENTRE_SPREAD = 0.2
BOX_WEIGHT, CLASS_WEIGHT = 2.0, 0.5


@dataclass(frozen=True)
class Targets:
    """For the P cells that answer for an object. `labelled` (K,) is 1 for the classes that the frame labels."""

    cells: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray
    qualities: np.ndarray
    labelled: np.ndarray


def cell_centres(height: int, width: int, stride: int) -> np.ndarray:
    """(H·W, 2) x and y."""
    return (np.indices((height, width), np.float32).reshape(2, -1).T[:, ::-1] + 0.5) * stride


def cells_of(predictions: np.ndarray, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 5 + K) values of a (5 + K, H, W) map, and the cells' centres."""
    count, height, width = predictions.shape
    return predictions.reshape(count, -1).T, cell_centres(height, width, stride)


def boxes_of(values: np.ndarray, centres: np.ndarray, stride: int) -> np.ndarray:
    """(N, 4), from (N, 5 + K) predictions."""
    middles = centres + SHIFT_CELLS * stride * values[:, :2]
    reach = SIDE_CELLS * stride / 2 * np.exp(np.minimum(values[:, 2:4], LARGEST_LOG_SIDE))
    return np.hstack([middles - reach, middles + reach])


def candidates(predictions: np.ndarray, stride: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The boxes (R, 4) and class scores (R, K) of the best cells of a (5 + K, H, W) map.

    A cell with a better neighbour ranks lower, so that one object's many cells do not crowd out other objects.
    """
    values, centres = cells_of(predictions, stride)
    logits = predictions[QUALITY]
    ranks = logits - np.float32(NEIGHBOUR_PENALTY) * (logits < maximum_filter(logits, 3))
    best = np.argsort(-ranks.ravel(), kind="stable")[:most]
    quality, shares = expit(values[best, QUALITY] + QUALITY_OFFSET), np.exp(log_softmax(values[best, CLASSES], axis=1))
    return boxes_of(values[best], centres[best], stride), quality[:, None] * shares


def assign(
    values: np.ndarray, centres: np.ndarray, stride: int, boxes: np.ndarray, classes: np.ndarray, labelled: np.ndarray
) -> Targets:
    """Each of the (G, 4) `boxes` takes the cells that are near its middle and already fit it. Classes count from 0."""
    if not len(boxes):
        return Targets(np.zeros(0, np.int64), boxes, classes, np.zeros(0), labelled)
    fit = overlaps(boxes_of(values, centres, stride), boxes, 0.0)
    spread = np.maximum(CENTRE_SPREAD * (boxes[:, 2:] - boxes[:, :2]), stride / 2)
    across, down = ((centres[:, axis, None] - boxes[:, axis::2].mean(axis=1)) / spread[:, axis] for axis in (0, 1))
    merit = 2 * np.log(fit + 0.05) - (across**2 + down**2) / 2
    count = min(CELLS_PER_OBJECT, len(values))
    least = np.partition(merit, -count, axis=0)[-count]
    merit[merit < least] = -np.inf
    cells = np.flatnonzero(np.isfinite(merit).any(axis=1))
    objects = merit[cells].argmax(axis=1)
    return Targets(cells, boxes[objects], classes[objects], fit[cells, objects], labelled)


def losses(values: np.ndarray, centres: np.ndarray, stride: int, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """The losses of quality, box and class, and each one's gradient, as (3,) and (3, N, 5 + K)."""
    gradients, cells = np.zeros((3, *values.shape), values.dtype), targets.cells
    logs = log_softmax(values[:, CLASSES], axis=1)
    shares = np.exp(logs)
    quality_loss = _quality_loss(values[:, QUALITY], shares, targets, gradients[0])

    found = boxes_of(values[cells], centres[cells], stride)
    box_losses, by_edge = generalised_overlap_loss(found, targets.boxes)
    reach = (found[:, 2:] - found[:, :2]) / 2
    by_shift, by_size = SHIFT_CELLS * stride * (by_edge[:, 2:] + by_edge[:, :2]), by_edge[:, 2:] - by_edge[:, :2]
    gradients[1, cells, BOX] = np.hstack([by_shift, by_size * reach])

    gradients[2, cells, CLASSES] = shares[cells] - np.eye(shares.shape[1])[targets.classes]
    weights = np.array([1, BOX_WEIGHT, CLASS_WEIGHT]) / max(len(cells), CELLS_PER_OBJECT * FEWEST_OBJECTS)
    gradients *= weights[:, None, None]
    return weights * (quality_loss, box_losses.sum(), -logs[cells, targets.classes].sum()), gradients


def _quality_loss(logits: np.ndarray, shares: np.ndarray, targets: Targets, gradient: np.ndarray) -> float:
    """Cross entropy, weighed by the squared error. A background cell answers only for the labelled classes' share."""
    wanted, answerable = np.zeros(len(logits)), np.einsum("nk,k->n", shares, targets.labelled).astype(np.float64)
    wanted[targets.cells], answerable[targets.cells] = targets.qualities, 1
    quality = expit(logits.astype(np.float64) + QUALITY_OFFSET)
    score = np.clip(quality * answerable, 1e-12, 1 - 1e-12)
    error, entropy = score - wanted, -wanted * np.log(score) - (1 - wanted) * np.log1p(-score)
    by_score = 2 * error * entropy + error**3 / (score * (1 - score))
    gradient[:, QUALITY] = by_score * score * (1 - quality)
    if not targets.labelled.all():
        gradient[:, CLASSES] = (by_score * quality)[:, None] * shares * (targets.labelled - answerable[:, None])
        gradient[targets.cells, CLASSES] = 0
    return float(np.sum(error**2 * entropy))


def generalised_overlap_loss(found: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """1 - GIoU of (P, 4) pairs of boxes, and its gradient by the edges of `found`."""
    outward = np.array([-1, -1, 1, 1])
    ours, theirs = found * outward, wanted * outward

    def area(reaches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sides = np.maximum(reaches[:, :2] + reaches[:, 2:], 0)
        return sides.prod(axis=1, keepdims=True), np.tile(sides[:, ::-1] * (sides > 0), 2)

    (own, by_own), (shared, by_shared), (hull, by_hull) = map(
        area, (ours, np.minimum(ours, theirs), np.maximum(ours, theirs))
    )
    by_shared, by_hull = by_shared * (ours < theirs), by_hull * (ours >= theirs)
    union, by_union = own + area(theirs)[0] - shared, by_own - by_shared
    slope = (shared * by_union - by_shared * union) / union**2 + (union * by_hull - by_union * hull) / hull**2
    return (2 - shared / union - union / hull)[:, 0], slope * outward
