"""The rows of the table: who is compared, on what, and against which target."""

import json
from argparse import Namespace
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from gpu_speed import plan_for
from inputs import rendered, synthetic_records
from machine import HAS_BFLOAT16, THREADS
from plot import draw
from sides import Launcher, Side
from table import Figure, Line, accuracy_line, peer_lines, quickest, time_line
from trainings import FAST, OURS, TORCHVISION, YOLO, Training, Trainings, YoloSetUp
from worker import MOST_TIMED_INPUTS

from rgbd_rcnn.datasets.dataset import Dataset, open_dataset
from rgbd_rcnn.engine.samples import Samples

Row = tuple[str, list[Line]]

NAMES = ("step", "accuracy", "detect", "fast-accuracy", "fast-detect", "fill", "scoring")
STEPS_PER_ROUND, STEP_FRAMES = 2, 8
LAYOUTS = ("channels-first", "channels-last")
SCORED_IMAGES = 10_000


class Rows:
    """There is a method for each of `NAMES`, with _ for -. `flags` are those of `bench.py`."""

    def __init__(self, flags: Namespace, launcher: Launcher) -> None:
        self._flags, self._launcher = flags, launcher
        self._scores, self._times = dict[str, Figure](), dict[str, Figure]()

    def plot(self, path: Path) -> bool:
        """Draws the entrants whose accuracy and time have both been measured, if there are any."""
        if not self._scores.keys() & self._times.keys():
            return False
        title = f"{self._trainings.train.name}, after {self._flags.minutes:g} minutes on {THREADS} cores"
        draw(self._scores, self._times, title, path)
        return True

    def step(self) -> Row:
        scenes, file = self._flags.output / "step-scenes", self._flags.output / "samples.npz"
        rendered(scenes, "train", STEP_FRAMES, (800, 600))
        plan = plan_for("ZF", scenes)
        samples = Samples(plan.dataset.frames, plan.model)
        blobs = [samples[number].blobs for number in range(2 * STEP_FRAMES)]
        np.savez(file, *(blob for image, _, objects, *_ in blobs for blob in (image, objects)))

        job = {"scenes": scenes, "samples": file, "steps": STEPS_PER_ROUND}
        job |= {"classes": len(plan.model.classes) + 1, "images_per_step": plan.solver.iter_size}
        precisions = ("float32", "bfloat16") if HAS_BFLOAT16 else ("float32",)
        ours, stock, *pytorch = self._time(
            Side("rgbd-rcnn", "our_sides.step", job | {"overrides": []}),
            Side("Stock Caffe layers", "our_sides.step", job | {"overrides": ["STOCK_LAYERS", "true"]}),
            *(
                self._peer("PyTorch", "pytorch_step.step", job | {"precision": precision, "layout": layout})
                for precision, layout in product(precisions, LAYOUTS)
            ),
        )
        full, half = pytorch[: len(LAYOUTS)], pytorch[len(LAYOUTS) :]
        absent = Line("PyTorch", "PyTorch, bfloat16", "left out: this processor has no bfloat16")
        lines = [time_line(ours), time_line(stock, ours, 2), time_line(quickest(full), ours, 2)]
        lines.append(time_line(quickest(half), ours) if half else absent)
        return "ZF training step, 4×600×800, all layers, from random weights: ms per image", lines

    def accuracy(self) -> Row:
        minutes = self._flags.minutes
        entrants = (OURS, minutes / 2), (OURS, minutes), (TORCHVISION, minutes), (YOLO, minutes)
        half, full, *peers = self._accuracies(*entrants)
        lines = [accuracy_line(half, peers, 0), accuracy_line(full, peers, 5), *map(accuracy_line, peers)]
        return f"Time to accuracy, {self._halves}", lines

    def fast_accuracy(self) -> Row:
        ours, yolo = self._accuracies((FAST, self._flags.minutes), (YOLO, self._flags.minutes))
        return f"The fast detector's accuracy, {self._halves}", [accuracy_line(ours, [yolo]), accuracy_line(yolo)]

    def fast_detect(self) -> Row:
        ours, *yolo = self._time(self._detecting(FAST), self._detecting(YOLO), self._detecting(YOLO, int8=True))
        self._times |= {FAST: ours, YOLO: quickest(yolo)}
        work = f"The fast detector, from array to boxes, {self._test_frames}: ms per frame"
        return work, [time_line(ours), *peer_lines(yolo, ours, 2)]

    def detect(self) -> Row:
        side = self._detecting
        peers = side(TORCHVISION), side(TORCHVISION, openvino=True), side(YOLO)
        ours, *torchvision, yolo = self._time(side(OURS), *peers)
        self._times |= {OURS: ours, TORCHVISION: quickest(torchvision)}
        self._times.setdefault(YOLO, yolo)
        lines = [*peer_lines(torchvision, ours, 4), time_line(yolo, ours)]
        return f"Detection, from array to boxes, {self._test_frames}: ms per frame", [time_line(ours), *lines]

    def fill(self) -> Row:
        work, file = f"Filling depth, {self._test_frames}: ms per frame", self._flags.output / "depths.npz"
        frames = [frame for frame in self._test.frames if frame.depth_path][:MOST_TIMED_INPUTS]
        if not frames:
            return work, [Line("", "", "left out: the frames have no depth")]
        np.savez(file, *(frame.read_depth() for frame in frames))
        ours, peer = self._time(
            Side("rgbd-rcnn, median", "our_sides.fill", {"depths": file}),
            self._peer("Nearest neighbour, by distance transform", "library_peers.fill", {"depths": file}),
        )
        return work, [time_line(ours), time_line(peer, ours, 2)]

    def scoring(self) -> Row:
        file = self._flags.output / "records.json"
        file.write_text(json.dumps(synthetic_records(SCORED_IMAGES)))
        ours, peer = self._time(
            Side("rgbd-rcnn", "our_sides.scoring", {"records": file}),
            self._peer("pycocotools", "library_peers.scoring", {"records": file}),
        )
        return f"Scoring {SCORED_IMAGES:,} images: ms", [time_line(ours), time_line(peer, ours, 2)]

    def _detecting(self, entrant: str, **options: bool) -> Side:
        return self._trainings.detecting(Training(entrant, self._flags.minutes, self._flags.seeds[0]), **options)

    def _accuracies(self, *entrants: tuple[str, float]) -> list[Figure]:
        """The entrants, each with its minutes, take turns seed by seed."""
        for seed, entrant in product(self._flags.seeds, entrants):
            self._trainings.scored(Training(*entrant, seed))
        figures = {entrant: self._accuracy(*entrant) for entrant in entrants}
        self._scores |= {name: figure for (name, minutes), figure in figures.items() if minutes == self._flags.minutes}
        return list(figures.values())

    def _accuracy(self, entrant: str, minutes: float) -> Figure:
        runs = [Training(entrant, minutes, seed) for seed in self._flags.seeds]
        trained, scored = list(map(self._trainings.trained, runs)), list(map(self._trainings.scored, runs))
        return Figure(
            f"{self._trainings.title(entrant)}, {minutes:g} min",
            f"trained in {trained[0]['runtime']}; run in {scored[0]['runtime']}",
            [run["mAP"] for run in scored],
            max(run["megabytes"] for run in trained),
        )

    def _peer(self, name: str, function: str, job: dict[str, object]) -> Side:
        return Side(name, function, job, self._flags.peer_python)

    def _time(self, *sides: Side) -> list[Figure]:
        return self._launcher.interleave(sides, self._flags.rounds)

    @cached_property
    def _test(self) -> Dataset:
        return open_dataset(self._flags.test or rendered(self._flags.output / "scenes", "test", 100))

    @property
    def _halves(self) -> str:
        seeds = " ".join(map(str, self._flags.seeds))
        return f"{self._trainings.train.name} to {self._test.name}: mAP, seeds {seeds}"

    @property
    def _test_frames(self) -> str:
        return f"{self._test.name}, {self._test.frames[0].width}×{self._test.frames[0].height}"

    @cached_property
    def _trainings(self) -> Trainings:
        flags = self._flags
        train = open_dataset(flags.train or rendered(flags.output / "scenes", "train", 400))
        self._test.require_distinct_ids()
        yolo = YoloSetUp(flags.yolo_weights, flags.yolo_size)
        return Trainings(train, self._test, flags.output, self._launcher, flags.peer_python, yolo)
