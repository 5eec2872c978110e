"""Our side of each comparison, for `worker.py`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from worker import Job, Work

import rgbd_rcnn
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.depth.channels import depth_channels
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.thesis import score


@contextmanager
def step(job: Job) -> Iterator[Work]:
    """The frames are loaded as in training, and that is timed too."""
    # These load Caffe, whose memory the other works should not be charged for.
    from gpu_speed import plan_for

    from rgbd_rcnn.engine.prefetch import prefetched
    from rgbd_rcnn.engine.samples import Samples
    from rgbd_rcnn.engine.stepper import Stepper
    from rgbd_rcnn.engine.training import start_solver, worker_count
    from rgbd_rcnn.layers.device import Device

    plan, device = plan_for("ZF", Path(job["scenes"]), job["overrides"]), Device()
    solver = start_solver(plan, device)
    with prefetched(Samples(plan.dataset.frames, plan.model), 0, worker_count(device)) as samples:
        yield Work("Caffe, float32", Stepper(solver, samples, 0).step, [()] * job["steps"], plan.solver.iter_size)


@contextmanager
def detect(job: Job) -> Iterator[Work]:
    detector = rgbd_rcnn.Detector.load(job["model"], cpu=True)
    reads_depth = bool(depth_channels(detector.channels))
    inputs = (
        (frame.read_colour(), frame.read_depth() if reads_depth else None, frame.camera)
        for frame in open_dataset(job["test"]).frames
    )
    yield Work(detector.runtime, detector.detect, inputs)


@contextmanager
def fill(job: Job) -> Iterator[Work]:
    yield Work("Numba, float32", rgbd_rcnn.fill_depth, ((depth_mm,) for depth_mm in np.load(job["depths"]).values()))


@contextmanager
def scoring(job: Job) -> Iterator[Work]:
    yield Work("NumPy and Numba, float64", score_records, [json.loads(Path(job["records"]).read_text())])


def score_records(truth: dict[str, list[dict]], results: list[dict]) -> float:
    """The mAP of COCO's records, which are first turned into our types."""
    objects, found = _by_image(truth["annotations"]), _by_image(results)
    frames, detections = [], {}
    for image in truth["images"]:
        frame_id, rows = (None, image["id"]), objects[image["id"]]
        boxes, labels = _boxes_and_labels(rows)
        size, ignored = (image["width"], image["height"]), np.zeros(len(rows), bool)
        frames.append(Frame(frame_id, Path(), None, None, None, *size, boxes, tuple(labels), ignored))
        boxes, labels = _boxes_and_labels(rows := found[image["id"]])
        detections[frame_id] = Detections(boxes, np.array([row["score"] for row in rows]), labels)
    return score(frames, detections).mean_average_precision


def _by_image(rows: list[dict]) -> dict[int, list[dict]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["image_id"]].append(row)
    return groups


def _boxes_and_labels(rows: list[dict]) -> tuple[np.ndarray, list[int]]:
    boxes = np.array([row["bbox"] for row in rows], float).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes, [row["category_id"] for row in rows]
