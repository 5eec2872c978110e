"""The grid and the loss of Redmon et al., "You Only Look Once: Unified, Real-Time Object Detection".

Predictions are (S, S, 5B + C). Each of a cell's B boxes is x and y within the cell, the square roots of its width and
height as shares of the picture, and a confidence. The C class probabilities follow. Boxes are edges, as shares of the
picture.
"""

from dataclasses import dataclass

import numpy as np

from rgbd_rcnn.ops.boxes import overlaps

BOX_VALUES = 5
COORDINATE_WEIGHT, NO_OBJECT_WEIGHT = 5.0, 0.5


@dataclass(frozen=True)
class Targets:
    """`values` is shaped like the predictions. `weights` has a layer of that shape for each of the three losses."""

    values: np.ndarray
    weights: np.ndarray


def boxes_of(predictions: np.ndarray, per_cell: int) -> np.ndarray:
    """(S, S, B, 4)."""
    side, values = len(predictions), _box_values(predictions, per_cell)
    corners = np.indices((side, side)).transpose(1, 2, 0)[:, :, None, ::-1]
    middles, reach = (corners + values[..., :2]) / side, values[..., 2:4] ** 2 / 2
    return np.concatenate([middles - reach, middles + reach], axis=-1)


def candidates(predictions: np.ndarray, per_cell: int) -> tuple[np.ndarray, np.ndarray]:
    """The boxes (S·S·B, 4) and their class scores (S·S·B, C)."""
    bounded = predictions.clip(0, 1)
    scores = _box_values(bounded, per_cell)[..., 4:] * bounded[:, :, None, BOX_VALUES * per_cell :]
    return boxes_of(predictions, per_cell).reshape(-1, 4), scores.reshape(-1, scores.shape[-1])


def assign(predictions: np.ndarray, per_cell: int, boxes: np.ndarray, classes: np.ndarray) -> Targets:
    """A cell answers for the first object whose middle is in it, by its box that fits best. Classes count from 0."""
    side, first_class, found = len(predictions), BOX_VALUES * per_cell, boxes_of(predictions, per_cell)
    values, weights = np.zeros_like(predictions), np.zeros((3, *predictions.shape), predictions.dtype)
    weights[0, :, :, 4:first_class:BOX_VALUES] = NO_OBJECT_WEIGHT
    for box, number in zip(boxes, classes, strict=True):
        middle = side * (box[:2] + box[2:]) / 2
        column, row = middle.astype(int).clip(0, side - 1)
        if weights[2, row, column].any():
            continue
        fit = overlaps(found[row, column], box[None], 0.0)[:, 0]
        best = fit.argmax() if fit.any() else np.square(found[row, column] - box).sum(axis=1).argmin()
        start = BOX_VALUES * best
        values[row, column, start : start + BOX_VALUES] = (
            *(middle - (column, row)),
            *(box[2:] - box[:2]) ** 0.5,
            fit[best],
        )
        values[row, column, first_class + number] = 1
        weights[0, row, column, start + 4] = weights[2, row, column, first_class:] = 1
        weights[1, row, column, start : start + 4] = COORDINATE_WEIGHT
    return Targets(values, weights)


def losses(predictions: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """The squared errors of confidence, box and class, and each one's gradient."""
    errors = predictions - targets.values
    return (targets.weights * errors**2).sum(axis=(1, 2, 3)), 2 * targets.weights * errors


def _box_values(predictions: np.ndarray, per_cell: int) -> np.ndarray:
    return predictions[..., : BOX_VALUES * per_cell].reshape(*predictions.shape[:2], per_cell, BOX_VALUES)
