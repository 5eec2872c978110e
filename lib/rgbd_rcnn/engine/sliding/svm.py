"""A linear SVM for each class, on the recognition net's joint features and a box's edges."""

import logging
import time
import warnings
from collections.abc import Sequence

import numpy as np

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.solids import cloud_of
from rgbd_rcnn.engine.sliding.model import Model3D
from rgbd_rcnn.engine.sliding.recognising import Recogniser
from rgbd_rcnn.engine.sliding.regions import Pool
from rgbd_rcnn.ops.solids import SIZE
from rgbd_rcnn.progress import tracked

log = logging.getLogger(__name__)

LAYER = "svm"
NEVER = -20.0
MOST_REGIONS, ENOUGH_POSITIVES = 60_000, 1000
MEAN_NORM = 20
POSITIVE_OVERLAP, NEGATIVE_OVERLAP = 0.3, 0.1
OPTIONS = {"C": 0.001, "loss": "hinge", "dual": True, "class_weight": {True: 2, False: 1}, "intercept_scaling": 10}
PAPER_EDGE_VOXELS, PAPER_METRE_VOXELS = 28, 40


def svm_inputs(joint: np.ndarray, boxes: np.ndarray, model: Model3D) -> np.ndarray:
    """At the paper's voxel size, the last three are the half edges in metres, less 0.35."""
    edges = (boxes[:, SIZE] / model.voxel_size - PAPER_EDGE_VOXELS) / (2 * PAPER_METRE_VOXELS)
    return np.hstack([joint, edges], dtype=np.float32)


def train_svms(
    frames: Sequence[Frame], model: Model3D, pool: Pool, recognise: Recogniser, seconds: float
) -> list[np.ndarray]:
    """Weights (classes, inputs) and biases, as of an inner product. All negatives fit in memory, so none are mined."""
    from sklearn.exceptions import ConvergenceWarning  # scikit-learn is an extra.
    from sklearn.svm import LinearSVC

    inputs, classes, overlaps = _examples(frames, model, pool, recognise, seconds)
    scale = MEAN_NORM / np.linalg.norm(inputs, axis=1).mean()
    inputs *= scale
    weights, biases = np.zeros((len(model.classes), inputs.shape[1])), np.full(len(model.classes), NEVER)
    for index in tracked(range(len(model.classes)), "Training SVMs", len(model.classes)):
        own_overlaps = overlaps * (classes == index + 1)
        positive = own_overlaps > POSITIVE_OVERLAP
        used = positive | (own_overlaps < NEGATIVE_OVERLAP)
        if positive.any() and not positive[used].all():
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm = LinearSVC(random_state=model.settings.rng_seed, **OPTIONS).fit(inputs[used], positive[used])
            weights[index], biases[index] = scale * svm.coef_[0], svm.intercept_[0]
        else:
            log.warning("The class %s has too few regions for an SVM, and will not be found.", model.classes[index])
    return [weights, biases]


def _examples(
    frames: Sequence[Frame], model: Model3D, pool: Pool, recognise: Recogniser, seconds: float
) -> list[np.ndarray]:
    """Inputs, classes and overlaps. Frames are taken whole while there is room and time, and then only for the
    positives of classes that have few.
    """
    began, count = time.monotonic(), 0
    parts: list[tuple[np.ndarray, ...]] = []
    positives = np.zeros(len(model.classes) + 1, np.int64)
    for number in tracked(pool.numbers, "Describing regions", len(pool.numbers)):
        frame, regions = frames[number], pool.regions(number)
        is_positive, in_time = regions.overlaps > POSITIVE_OVERLAP, not parts or time.monotonic() - began < seconds
        is_rare = is_positive & (positives[regions.classes] < (ENOUGH_POSITIVES if in_time else 1))
        if (taken := is_rare | (in_time and count < MOST_REGIONS)).any():
            boxes, classes = regions.boxes[taken], regions.classes[taken]
            joint = recognise(cloud_of(frame), frame.read_colour(), boxes, regions.features[taken])[0]
            parts.append((svm_inputs(joint, boxes, model), classes, regions.overlaps[taken]))
            np.add.at(positives, classes, is_positive[taken])
            count += len(boxes)
    return list(map(np.concatenate, zip(*parts, strict=True)))
