"""Training each detector for a fixed time, and scoring it. What has finished is kept, and is not done again."""

import json
import logging
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from inputs import write_listing
from machine import HAS_BFLOAT16
from sides import Launcher, Side

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.thesis import score
from rgbd_rcnn.files import file_digest, read_json, write_atomically

log = logging.getLogger(__name__)

OURS, FAST, TORCHVISION, YOLO = "ours", "fast", "torchvision", "yolo"
RECIPES = {OURS: "default", FAST: "fast"}
BEST_PRECISION = "bfloat16" if HAS_BFLOAT16 else "float32"


@dataclass(frozen=True)
class Training:
    """`entrant` is `OURS`, `FAST`, `TORCHVISION` or `YOLO`."""

    entrant: str
    minutes: float
    seed: int


@dataclass(frozen=True)
class YoloSetUp:
    """`long_side` is that of its pictures, in training and in detection."""

    weights: Path | None
    long_side: int

    @property
    def title(self) -> str:
        start = f"COCO ({self.weights.name})" if self.weights else "random weights"
        return f"YOLO11n at {self.long_side}, from {start}"

    @property
    def folder_name(self) -> str:
        return f"{YOLO}{self.long_side}" + (f"-{file_digest(self.weights)[:8]}" if self.weights else "")


class Trainings:
    """The trainings on one data set, in a folder that is named after its frames and boxes."""

    def __init__(
        self, train: Dataset, test: Dataset, output: Path, launcher: Launcher, python: Path, yolo: YoloSetUp
    ) -> None:
        self.train, self.test = train, test
        self._launcher, self._peer_python, self._yolo = launcher, python, yolo
        self._train_listing, self._test_listing = write_listing(train, output), write_listing(test, output)

    def title(self, entrant: str) -> str:
        return {
            OURS: "rgbd-rcnn, default recipe, from ImageNet",
            FAST: "rgbd-rcnn, fast recipe, from ImageNet",
            TORCHVISION: "torchvision Faster R-CNN, ResNet-18 with FPN, from ImageNet",
            YOLO: self._yolo.title,
        }[entrant]

    def trained(self, training: Training) -> dict[str, Any]:
        """The training's `runtime`, and its peak memory in `megabytes`."""
        return kept(self._folder(training) / "training.json", lambda: self._train(training))

    def scored(self, training: Training) -> dict[str, Any]:
        """The `mAP` on the test frames, and the `runtime` that detected."""
        return kept(self._folder(training) / f"score-{self._test_listing.name}", lambda: self._score(training))

    def detecting(self, training: Training, **options: bool) -> Side:
        """torchvision has the option `openvino`, and YOLO11n `int8`."""
        self.trained(training)
        job = {"test": self.test.source, "listing": self._test_listing, "classes": self.train.classes}
        return self._side(training, "detect", job | {"train_listing": self._train_listing, **options})

    def _folder(self, training: Training) -> Path:
        name = self._yolo.folder_name if training.entrant == YOLO else training.entrant
        return self._train_listing.with_suffix("") / f"{name}-{training.minutes:g}min-seed{training.seed}"

    def _side(self, training: Training, function: str, job: dict[str, Any]) -> Side:
        job = job | {"model": self._folder(training), "precision": BEST_PRECISION}
        job |= vars(self._yolo) if training.entrant == YOLO else {}
        if training.entrant in RECIPES:
            return Side(self.title(training.entrant), f"our_sides.{function}", job)
        return Side(self.title(training.entrant), f"{training.entrant}_peer.{function}", job, self._peer_python)

    def _train(self, training: Training) -> dict[str, Any]:
        """A training that was stopped starts afresh, so that every side has its minutes in one piece."""
        folder, minutes, seed = self._folder(training), training.minutes, training.seed
        log.info("Training %s", folder)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if recipe := RECIPES.get(training.entrant):
            flags = ["--cpu", "--imdb", self.train.source, "--minutes", minutes, "--seed", seed, "--output", folder]
            command = [sys.executable, "-m", "rgbd_rcnn", "train", "--recipe", recipe, *flags]
            megabytes = self._launcher.finish(self.title(training.entrant), command)
            return {"runtime": "Caffe, float32", "megabytes": megabytes}
        job = {"listing": self._train_listing, "minutes": minutes, "seed": seed}
        megabytes = self._launcher.finish_side(self._side(training, "train", job))
        precision = BEST_PRECISION if training.entrant == TORCHVISION else "float32"
        return {"runtime": f"PyTorch, {precision}", "megabytes": megabytes}

    def _score(self, training: Training) -> dict[str, Any]:
        answer = self._launcher.ask("apply", self.detecting(training))
        detections = {
            frame.id: Detections(np.reshape(found["boxes"], (-1, 4)), np.array(found["scores"]), found["labels"])
            for frame, found in zip(self.test.frames, answer["outputs"], strict=True)
        }
        return {"runtime": answer["runtime"], "mAP": score(self.test.frames, detections).mean_average_precision}


def kept(path: Path, compute: Callable[[], Any]) -> Any:
    if not path.exists():
        write_atomically(path, json.dumps(compute()))
    return read_json(path)
