"""The regions that the recognition net is trained on. They are found once, and stored with their image features."""

import io
import json
import time
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.solids import cloud_of
from rgbd_rcnn.engine.sliding.image_features import ImageFeatures
from rgbd_rcnn.engine.sliding.model import Model3D
from rgbd_rcnn.engine.sliding.proposing import Proposer
from rgbd_rcnn.errors import blaming
from rgbd_rcnn.files import read_json, write_atomically
from rgbd_rcnn.ops import solids
from rgbd_rcnn.ops.sampling import best_matches, draw_batch
from rgbd_rcnn.progress import tracked

PER_FRAME, MOST_POSITIVE = 256, 128
SHAKEN_COPIES, SHAKE = 4, 0.15
LEAST_DEVIATION = 0.02
SUMMARY = "summary.json"


@dataclass(frozen=True)
class Regions:
    """One frame's. Each has the object that it overlaps most, that overlap, and that object's class, or 0 if none."""

    boxes: np.ndarray
    objects: np.ndarray
    overlaps: np.ndarray
    classes: np.ndarray
    features: np.ndarray

    def save(self, path: Path) -> None:
        np.savez(packed := io.BytesIO(), **vars(self))
        write_atomically(path, packed.getvalue())

    @classmethod
    def read(cls, path: Path) -> Regions:
        with blaming(f"{path} is damaged", ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as stored:
            return cls(*(stored[field.name] for field in fields(cls)))


@dataclass(frozen=True)
class Pool:
    """`numbers` are the frames that have regions. `means` and `deviations` are (classes + 1, 7), of the box deltas."""

    folder: Path
    numbers: list[int]
    seconds: float
    means: np.ndarray
    deviations: np.ndarray

    def regions(self, number: int) -> Regions:
        return Regions.read(self.folder / f"{number}.npz")

    @classmethod
    def read(cls, folder: Path) -> Pool:
        with blaming(folder / SUMMARY, KeyError, TypeError, ValueError):
            stored = read_json(folder / SUMMARY)
            return cls(folder, stored["numbers"], stored["seconds"], *map(np.array, stored["statistics"]))


def shaken(boxes: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    return solids.decode(boxes, rng.normal(0, strength, (len(boxes), 7)))


def collect(
    folder: Path, frames: Sequence[Frame], model: Model3D, propose: Proposer, describe: ImageFeatures, seconds: float
) -> None:
    """Writes a `Pool`. The frames come in a random order, and those that `seconds` leave no time for are left out."""
    began, seed, threshold = time.monotonic(), model.settings.rng_seed, model.settings.recognition.positive_overlap
    numbers: list[int] = []
    classes, deltas = [np.zeros(0, np.int64)], [np.zeros((0, 7))]
    for number in tracked(np.random.default_rng(seed).permutation(len(frames)).tolist(), "Proposing", len(frames)):
        if not (path := folder / f"{number}.npz").exists():
            if numbers and time.monotonic() - began > seconds:
                break
            _find(frames[number], model, propose, describe, np.random.default_rng([seed, number])).save(path)
        if len((regions := Regions.read(path)).boxes):
            positive = regions.overlaps >= threshold
            numbers.append(number)
            classes.append(regions.classes[positive])
            deltas.append(solids.encode(regions.boxes[positive], regions.objects[positive]))
    statistics = _statistics(np.concatenate(classes), np.concatenate(deltas), len(model.classes) + 1)
    summary = {"numbers": numbers, "seconds": time.monotonic() - began, "statistics": statistics.tolist()}
    write_atomically(folder / SUMMARY, json.dumps(summary))


def _find(
    frame: Frame, model: Model3D, propose: Proposer, describe: ImageFeatures, rng: np.random.Generator
) -> Regions:
    """The objects themselves join the proposals, turned as those are, so that each is seen even if it was missed."""
    cloud, rgb, settings = cloud_of(frame), frame.read_colour(), model.settings.recognition
    proposals, objects = propose(cloud, rgb), frame.objects_3d
    yaw = proposals[0, solids.YAW] if len(proposals) else 0.0
    own = solids.aligned(objects, yaw)
    if settings.augment:
        own = np.vstack([own, shaken(np.repeat(own, SHAKEN_COPIES, axis=0), SHAKE, rng)])
    own[:, solids.YAW] = yaw
    boxes = np.vstack([proposals, own])
    matches, best, _ = best_matches(solids.overlaps(boxes, objects))
    positive = best >= settings.positive_overlap
    kept = np.concatenate(draw_batch(positive, ~positive, PER_FRAME, MOST_POSITIVE, rng))
    classes = np.append(model.class_numbers(frame.objects[1]), 0)[matches[kept]]
    matched = objects[matches[kept]] if len(objects) else boxes[kept]
    return Regions(boxes[kept], matched, best[kept], classes, describe(cloud, rgb, boxes[kept]).astype(np.float16))


def _statistics(classes: np.ndarray, deltas: np.ndarray, count: int) -> np.ndarray:
    """(2, count, 7): each class' means and deviations."""
    table = np.stack([np.zeros((count, 7)), np.ones((count, 7))])
    for number in np.unique(classes):
        own = deltas[classes == number]
        table[:, number] = own.mean(axis=0), np.maximum(own.std(axis=0), LEAST_DEVIATION)
    return table
