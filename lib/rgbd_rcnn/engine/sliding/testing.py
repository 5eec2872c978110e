"""Detecting 3D boxes on a data set, and writing the detections, the scores and the report."""

import json
import time
from pathlib import Path

import numpy as np

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.solids import cloud_of, shows_rooms, with_solids
from rgbd_rcnn.engine.detector import Detector
from rgbd_rcnn.engine.model import FRAMES_CHECKED
from rgbd_rcnn.engine.sliding.baseline import Lifted
from rgbd_rcnn.engine.sliding.detector import Detector3D
from rgbd_rcnn.engine.testing import announce, frames_digest
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.evaluation.results_file import write_results
from rgbd_rcnn.evaluation.scores import Scores, require_objects
from rgbd_rcnn.evaluation.solids import PROTOCOL, proposal_quality
from rgbd_rcnn.evaluation.thesis import CONFIDENT, score
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.nets.sliding_shapes import STAGES
from rgbd_rcnn.progress import tracked
from rgbd_rcnn.report.solid_drawing import draw_solids
from rgbd_rcnn.report.solid_page import render_solid_report

EXAMPLE_COUNT = 8


def assess(given: Detector | Detector3D, dataset: Dataset, output: Path) -> tuple[Scores, dict[str, object]]:
    """Writes `detections.json`, `metrics.json` and `report.html`. A 2D detector is tested as the baseline."""
    dataset.require_distinct_ids()
    dataset = dataset.in_unit(given.model.depth_scale(dataset.stated_units, dataset.source))
    dataset = with_solids(dataset, given.model.settings.classes)
    require_objects(dataset.frames)
    given.model.check_reach((frame.read_depth() for frame in dataset.thinned(FRAMES_CHECKED).frames), dataset.source)
    detector = given if isinstance(given, Detector3D) else Lifted(given, shows_rooms(dataset))
    seen, overlap = announce(given, dataset, output)

    detections, proposals, seconds = {}, {}, {}
    for frame in tracked(dataset.frames, "Detecting", len(dataset.frames)):
        cloud, rgb, began = cloud_of(frame), frame.read_colour(), time.perf_counter()
        try:
            detections[frame.id], proposals[frame.id] = detector.detect_in(cloud, rgb)
        except InputError as error:
            raise InputError(f"{frame.depth_path}: {error}") from error
        seconds[frame.id] = time.perf_counter() - began
    write_results(output / "detections.json", detections, seconds)
    scores, quality = score(dataset.frames, detections, PROTOCOL), proposal_quality(dataset.frames, proposals)
    typical_seconds = float(np.median(list(seconds.values())))
    metrics = {**scores.as_json(), **quality, "frames_trained_on": seen, "seconds_per_frame": typical_seconds}
    metrics |= {"runtime": detector.runtime, "frames_digest": frames_digest(dataset)}
    write_atomically(output / "metrics.json", json.dumps(metrics, indent=2) + "\n")

    facts = {
        "Data": dataset.name,
        "Proposal recall": f"{quality['proposal_recall']:.1%}, with {quality['proposals_per_frame']:.0f} a frame",
        "Test frames that were trained on": overlap,
        "Time per frame": f"{typical_seconds:.2f} s in {detector.runtime}",
    }
    pictures = {
        frame.name: draw_solids(
            frame.read_colour(), cloud_of(frame), detections[frame.id].above(CONFIDENT), frame.objects_3d
        )
        for frame in dataset.thinned(EXAMPLE_COUNT).frames
    }
    losses = {stage: given.run.stage(stage).read_losses() for stage in STAGES} if given.run else {}
    title = given.run.folder.resolve().name if given.run else dataset.name
    write_atomically(output / "report.html", render_solid_report(title, facts, scores, losses, pictures))
    return scores, metrics
