"""A linear SVM for each class, on the recognition net's joint features and a box's edges."""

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

LAYER = "svm"
MOST_REGIONS = 60_000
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

    began, parts = time.monotonic(), []
    for number in tracked(pool.numbers, "Describing regions", len(pool.numbers)):
        frame, regions = frames[number], pool.regions(number)
        joint = recognise(cloud_of(frame), frame.read_colour(), regions.boxes, regions.features)[0]
        parts.append((svm_inputs(joint, regions.boxes, model), regions.classes, regions.overlaps))
        if sum(len(part[0]) for part in parts) >= MOST_REGIONS or time.monotonic() - began > seconds:
            break
    inputs, classes, overlaps = map(np.concatenate, zip(*parts, strict=True))
    scale = MEAN_NORM / np.linalg.norm(inputs, axis=1).mean()
    inputs *= scale
    weights, biases = np.zeros((len(model.classes), inputs.shape[1])), np.full(len(model.classes), -1.0)
    for index in tracked(range(len(model.classes)), "Training SVMs", len(model.classes)):
        own_overlaps = overlaps * (classes == index + 1)
        positive = own_overlaps > POSITIVE_OVERLAP
        used = positive | (own_overlaps < NEGATIVE_OVERLAP)
        if positive.any() and not positive[used].all():
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm = LinearSVC(random_state=model.settings.rng_seed, **OPTIONS).fit(inputs[used], positive[used])
            weights[index], biases[index] = scale * svm.coef_[0], svm.intercept_[0]
    return [weights, biases]
