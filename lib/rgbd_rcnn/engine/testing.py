"""Detecting on a data set, and writing the detections, the scores and the report."""

import json
import logging
import time
from collections.abc import Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.frame import Frame, FrameId
from rgbd_rcnn.datasets.prepared import load_planes
from rgbd_rcnn.datasets.statistics import fingerprints
from rgbd_rcnn.depth.channels import WIDTHS, depth_channels
from rgbd_rcnn.engine.detector import Detector
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.results_file import write_results
from rgbd_rcnn.evaluation.scores import Scores
from rgbd_rcnn.evaluation.thesis import score
from rgbd_rcnn.files import read_text, short_hash, write_atomically
from rgbd_rcnn.progress import map_in_threads, read_in_turns, tracked
from rgbd_rcnn.report.content import Content, Example
from rgbd_rcnn.report.page import render_report

if TYPE_CHECKING:
    from rgbd_rcnn.engine.sliding.detector import Detector3D

log = logging.getLogger(__name__)

EXAMPLE_COUNT = 12


def usual_output(net: Path, dataset: Dataset, prefix: str = "test") -> Path:
    """Beside the weights. Another data set of the same name gets a folder of its own."""
    home = net if net.is_dir() else net.with_name(net.name.removesuffix(".caffemodel").replace(".", "_"))
    for number in count(1):
        folder = home / f"{prefix}_{dataset.name}{f'_{number}' * (number > 1)}"
        if not (folder / "metrics.json").exists() or frames_digest(dataset) in read_text(folder / "metrics.json"):
            break
    return folder


def frames_digest(dataset: Dataset) -> str:
    return short_hash([str(frame.colour_path) for frame in dataset.frames])


def assess(detector: Detector, dataset: Dataset, output: Path) -> tuple[Scores, dict[str, object]]:
    """Writes `detections.json`, `metrics.json` and `report.html`. Returns the scores, and the metrics as written."""
    dataset = detector.model.prepared(dataset)
    seen, overlap = announce(detector, dataset, output)
    detections, seconds = detect_all(detector, dataset)
    write_results(output / "detections.json", detections, seconds, dataset.numbering)
    scores = score(dataset.frames, detections)
    typical_seconds = float(np.median(list(seconds.values())))
    metrics = scores.as_json() | {"frames_trained_on": seen, "seconds_per_frame": typical_seconds}
    metrics |= {"runtime": detector.runtime, "frames_digest": frames_digest(dataset)}
    write_atomically(output / "metrics.json", json.dumps(metrics, indent=2) + "\n")

    facts = {
        "Data": dataset.name,
        "Channels": "+".join(detector.channels),
        "Test frames that were trained on": overlap,
        "Time per frame": f"{1000 * typical_seconds:.0f} ms in {detector.runtime}",
    }
    content = Content(
        title=detector.run.folder.resolve().name if detector.run else dataset.name,
        facts=facts,
        scores=scores,
        losses=detector.run.read_losses() if detector.run else {},
        filters=detector.first_filters,
        filter_channels=_filter_channels(detector),
        examples=map_in_threads(
            partial(_example, detections, detector), dataset.thinned(EXAMPLE_COUNT).frames, "Drawing"
        ),
    )
    write_atomically(output / "report.html", render_report(content))
    return scores, metrics


def announce(detector: Detector | Detector3D, dataset: Dataset, output: Path) -> tuple[int | None, str]:
    """Makes the folder, and says what is tested. Returns how many frames were trained on, also as text."""
    with blaming(output):
        output.mkdir(parents=True, exist_ok=True)
    seen = _count_trained_on(detector.run, dataset)
    overlap = "unknown" if seen is None else f"{seen} of {len(dataset.frames)}"
    log.info("Testing in %s. Frames that the model was trained on: %s.", detector.runtime, overlap)
    if unknown := [str(label) for label in dataset.classes if label not in detector.classes]:
        log.info("The model was not trained on these classes, which score 0: %s.", ", ".join(unknown))
    return seen, overlap


def detect_all(detector: Detector, dataset: Dataset) -> tuple[dict[FrameId, Detections], dict[FrameId, float]]:
    detections, seconds = {}, {}
    loaded = read_in_turns(partial(load_planes, channels=detector.channels), dataset.frames)
    for frame, planes in tracked(loaded, "Detecting", len(dataset.frames)):
        began = time.perf_counter()
        detections[frame.id] = detector.detect_planes(planes, frame.camera)
        seconds[frame.id] = time.perf_counter() - began
    return detections, seconds


def _filter_channels(detector: Detector) -> list[tuple[str, int]]:
    """The first layer of a net with two branches reads colour alone."""
    reads_all = detector.first_filters.shape[1] == detector.model.channel_count
    return [(name, WIDTHS[name]) for name in detector.channels[: None if reads_all else 1]]


def _count_trained_on(run: Run | None, dataset: Dataset) -> int | None:
    if run is None or not run.frames.exists():
        return None
    trained = run.trained_digests()
    return sum(digest in trained for digest in fingerprints(dataset.frames))


def _example(detections: Mapping[FrameId, Detections], detector: Detector, frame: Frame) -> Example:
    """A colour model's report shows depth too, where it is sound."""
    try:
        depth_mm = frame.read_depth()
    except InputError:
        if depth_channels(detector.channels):
            raise
        depth_mm = None
    return Example(frame, frame.read_colour(), depth_mm, detections[frame.id])
