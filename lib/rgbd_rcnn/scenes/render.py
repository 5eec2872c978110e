"""From settings to a finished split."""

import hashlib
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn.errors import InputError
from rgbd_rcnn.progress import map_in_threads
from rgbd_rcnn.scenes.camera import Camera, kinect_like_camera, read_camera
from rgbd_rcnn.scenes.colour import colour_image, table_colours
from rgbd_rcnn.scenes.labels import frame_labels
from rgbd_rcnn.scenes.layout import DIAMETER_PER_IMAGE_SIDE, arrange, crowding, viewing_distance_mm
from rgbd_rcnn.scenes.meshes import read_models
from rgbd_rcnn.scenes.model import Model
from rgbd_rcnn.scenes.output import (
    LARGEST_STORED_DEPTH,
    check_models_agree,
    frame_place,
    new_split,
    stored_depth,
    write_camera,
    write_images,
    write_labels,
    write_models,
)
from rgbd_rcnn.scenes.sensor import depth_image_mm
from rgbd_rcnn.scenes.shapes import built_in_models, stone_models
from rgbd_rcnn.scenes.tracing import RANGE_PER_DISTANCE, trace

MOST_OBJECTS = 100
STONES_PER_FRAME = (1, 3)


@dataclass(frozen=True)
class _Job:
    """What the frames of a split share."""

    models: list[Model]
    stones: list[Model]
    objects: tuple[int, int]
    camera: Camera
    depth_scale: float
    seed: int


def render_scenes(
    output: Path,
    *,
    frames: int = 200,
    split: str = "train",
    seed: int = 0,
    size: tuple[int, int] = (640, 480),
    objects: tuple[int, int] = (3, 6),
    models: Path | None = None,
    unit: str | None = None,
    camera: Path | None = None,
) -> None:
    """Add the split `output/split` to a data set in BOP's layout, making the data set if it is new.

    `size` is width and height; a `camera` file takes its place. `objects` bounds the number of labelled objects in
    a frame. `models` is a folder of meshes in `unit` (mm, cm, m or in); without it, five built-in parts are rendered.
    """
    _check_numbers(frames, seed, objects)
    if unit is not None and models is None:
        raise InputError("--unit describes the meshes of --models, which was not given")
    output = Path(output)
    intrinsics = kinect_like_camera(*size) if camera is None else read_camera(Path(camera))
    classes = built_in_models() if models is None else read_models(Path(models), unit)
    check_models_agree(output, classes)
    job = _Job(
        models=classes,
        stones=stone_models(float(np.median([model.diameter_mm for model in classes]))),
        objects=objects,
        camera=intrinsics,
        depth_scale=_depth_scale(classes, intrinsics, objects[1]),
        seed=int.from_bytes(hashlib.sha256(f"{seed}/{split}".encode(errors="replace")).digest(), "big"),
    )
    with new_split(output, split) as folder:
        write_labels(folder, map_in_threads(partial(_render_frame, job, folder), range(frames), f"Rendering {split}"))
        write_models(output, classes)
        write_camera(output, intrinsics, job.depth_scale)


def _check_numbers(frames: int, seed: int, objects: tuple[int, int]) -> None:
    if frames < 1:
        raise InputError(f"--frames must be at least 1, not {frames}")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}")
    fewest, most = objects
    if not 0 <= fewest <= most <= MOST_OBJECTS:
        raise InputError(f"--objects needs 0 <= MIN <= MAX <= {MOST_OBJECTS}, not {fewest} {most}")


def _depth_scale(models: list[Model], camera: Camera, most_objects: int) -> float:
    """Millimetres per stored unit: the finest power of ten at which 16 bits reach the end of the table."""
    diameter_mm = max(model.diameter_mm for model in models)
    distance_mm = crowding(most_objects) * viewing_distance_mm(camera, diameter_mm, min(DIAMETER_PER_IMAGE_SIDE))
    return 10.0 ** math.ceil(math.log10(RANGE_PER_DISTANCE * distance_mm / LARGEST_STORED_DEPTH))


def _render_frame(job: _Job, folder: Path, frame: int) -> dict[str, Any]:
    """Write a frame's images and return its labels. Each frame has its own random stream, so threads change nothing."""
    random = np.random.default_rng([job.seed, frame])
    chosen = _choose(job.models, job.objects, random) + _choose(job.stones, STONES_PER_FRAME, random)
    scene = arrange(chosen, job.camera, random)
    view = trace(scene, job.camera)
    depth = stored_depth(depth_image_mm(scene, view, random), job.depth_scale)
    rgb = colour_image(scene, view, table_colours(scene, view, random), random)
    write_images(*frame_place(folder, frame), rgb, depth)
    return frame_labels(scene, view, job.camera, depth, job.depth_scale)


def _choose(models: list[Model], counts: tuple[int, int], random: np.random.Generator) -> list[Model]:
    return [models[index] for index in random.integers(len(models), size=random.integers(*counts, endpoint=True))]
