"""SciPy's fill and pycocotools' scoring, for `worker.py`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from worker import Job, Work


@contextmanager
def fill(job: Job) -> Iterator[Work]:
    from scipy.ndimage import distance_transform_edt

    def fill_nearest(depth_mm: np.ndarray) -> np.ndarray:
        return depth_mm[tuple(distance_transform_edt(depth_mm == 0, return_distances=False, return_indices=True))]

    yield Work("SciPy, float32", fill_nearest, ((depth_mm,) for depth_mm in np.load(job["depths"]).values()))


@contextmanager
def scoring(job: Job) -> Iterator[Work]:
    """Does only what the thesis' protocol does: one overlap, one range of areas and one limit on detections."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def score_records(truth: dict[str, list[dict]], results: list[dict]) -> float:
        index = COCO()
        index.dataset = truth
        index.createIndex()
        evaluation = COCOeval(index, index.loadRes(results), "bbox")
        rules = evaluation.params
        rules.iouThrs, rules.maxDets = np.array([0.7]), [100]
        rules.areaRng, rules.areaRngLbl = rules.areaRng[:1], rules.areaRngLbl[:1]
        evaluation.evaluate()
        evaluation.accumulate()
        return float(evaluation.eval["precision"].mean())

    yield Work("pycocotools, float64", score_records, [json.loads(Path(job["records"]).read_text())])
