"""A rendered stand-in for T-LESS, in its own layout: lone objects on black, and still scenes seen from all round."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from trimesh.exchange.ply import export_ply

from rgbd_rcnn.datasets.known import TLESS_BLACK_SCENES, TLESS_COLOUR_SCENES
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.progress import map_in_threads
from rgbd_rcnn.scenes.camera import Camera
from rgbd_rcnn.scenes.colour import BLACK, colour_image, table_colours
from rgbd_rcnn.scenes.geometry import Pose, direction_at
from rgbd_rcnn.scenes.labels import pixel_box, pose_entry
from rgbd_rcnn.scenes.layout import Instance, Scene, look_from, scatter
from rgbd_rcnn.scenes.meshes import read_models
from rgbd_rcnn.scenes.model import Model
from rgbd_rcnn.scenes.output import new_split, stored_depth, write_images
from rgbd_rcnn.scenes.sensor import depth_image_mm
from rgbd_rcnn.scenes.shapes import built_in_models, stone_models
from rgbd_rcnn.scenes.tracing import trace

FOCAL_LENGTH = 1075
DEPTH_SCALE = 0.1
ELEVATION_DEGREES = (75, 25)
GOLDEN_ANGLE_DEGREES = 137.508
COPIES_PER_BACKGROUND = 2
STONES = 4
SPREAD_MM = 90
LARGEST_DIAMETER_MM = 300
MOST_VIEWS = 500
"""With 504, the stand-in would be taken for the real data set."""


@dataclass(frozen=True)
class _Split:
    name: str
    size: tuple[int, int]
    distance_mm: float


_LONE = _Split("train_primesense", (400, 400), 650)
_SCENES = _Split("test_primesense", (720, 540), 780)


@dataclass(frozen=True)
class _Still:
    """Objects that stay where they are. `poses` lead from each model to the table's frame."""

    number: int
    models: list[Model]
    poses: list[Pose]
    is_black: bool
    seed: int


def render_tless(output: Path, models: Path | None, views: int, shrink: float = 1) -> None:
    """Each scene, and each lone object, gets `views` frames. Their sides are T-LESS' own, divided by `shrink`."""
    if not 1 <= views <= MOST_VIEWS:
        raise InputError(f"--views must be from 1 to {MOST_VIEWS}, not {views}")
    if output.exists() and any(output.iterdir()):
        raise InputError(f"{output}: is not empty. Choose another --output.")
    classes = read_models(models, None) if models else built_in_models()
    if (largest := max(classes, key=lambda model: model.diameter_mm)).diameter_mm > LARGEST_DIAMETER_MM:
        raise InputError(f"{models}: {largest.name} is over {LARGEST_DIAMETER_MM} mm long, too much for T-LESS' camera")
    random = np.random.default_rng(0)
    stones = stone_models(float(np.median([model.diameter_mm for model in classes])))
    scenes = _stills(TLESS_BLACK_SCENES, classes, [], random) + _stills(TLESS_COLOUR_SCENES, classes, stones, random)
    lone = [_Still(model.class_id or 0, [model], [_upright(model)], True, _seed(random)) for model in classes]
    for model in classes:
        write_atomically(output / f"models_cad/obj_{model.class_id:02d}.ply", export_ply(model.mesh))
    for split, stills in ((_SCENES, scenes), (_LONE, lone)):
        width, height = (round(side / shrink) for side in split.size)
        camera = Camera(FOCAL_LENGTH / shrink, FOCAL_LENGTH / shrink, (width - 1) / 2, (height - 1) / 2, width, height)
        with new_split(output, split.name) as folder:
            for still in stills:
                _render_still(still, camera, split.distance_mm, views, folder / f"{still.number:02d}")


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**32))


def _upright(model: Model) -> Pose:
    return Pose(np.eye(3), -np.append(model.centre_mm[:2], model.mesh.bounds[0, 2]))


def _stills(
    numbers: range, classes: Sequence[Model], stones: Sequence[Model], random: np.random.Generator
) -> list[_Still]:
    """Every class is on both kinds of background, so that only the background tells them apart."""
    copies = max(COPIES_PER_BACKGROUND, -(-len(numbers) // len(classes)))
    order = np.concatenate([random.permutation(len(classes)) for _ in range(copies)])
    stills = []
    for number, members in zip(numbers, np.array_split(order, len(numbers)), strict=True):
        models = [classes[index] for index in members]
        models += [stones[index] for index in random.permutation(len(stones))[:STONES]]
        stills.append(_Still(number, models, scatter(models, SPREAD_MM, random), not stones, _seed(random)))
    return stills


def _render_still(still: _Still, camera: Camera, distance_mm: float, views: int, folder: Path) -> None:
    render = partial(_render_view, still, camera, distance_mm, views, folder)
    entries = map_in_threads(render, range(views), f"Rendering {folder.name}")
    for name, column in zip(("info.yml", "gt.yml"), zip(*entries, strict=True), strict=True):
        write_atomically(folder / name, yaml.safe_dump(dict(enumerate(column)), default_flow_style=None, width=200))


def _render_view(
    still: _Still, camera: Camera, distance_mm: float, views: int, folder: Path, number: int
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Writes the images, and returns the entries of `info.yml` and `gt.yml`. The views lie on a spiral."""
    elevation = float(np.linspace(*ELEVATION_DEGREES, views)[number])
    backward = direction_at(number * GOLDEN_ANGLE_DEGREES, elevation)
    placed = list(zip(still.models, still.poses, strict=True))
    target_mm = np.mean([pose.apply(model.centre_mm) for model, pose in placed if model.class_id is not None], axis=0)
    world_to_camera = look_from(target_mm + distance_mm * backward, -backward, 0)
    instances = [Instance(model, pose.then(world_to_camera), np.ones(3)) for model, pose in placed]
    scene = Scene(instances, world_to_camera, distance_mm)

    view, random = trace(scene, camera), np.random.default_rng([still.seed, number])
    table = BLACK if still.is_black else table_colours(scene, view, np.random.default_rng(still.seed))
    depth = stored_depth(depth_image_mm(scene, view, random), DEPTH_SCALE)
    write_images(folder, f"{number:04d}", colour_image(scene, view, table, random), depth)

    info = {"cam_K": camera.matrix.ravel().tolist(), "depth_scale": DEPTH_SCALE, "elev": round(elevation), "mode": 0}
    return info | pose_entry(world_to_camera, "w2c"), [
        pose_entry(instance.model_to_camera, "m2c")
        | {"obj_bb": pixel_box(outline.columns, outline.rows), "obj_id": instance.model.class_id}
        for instance, outline in zip(instances, view.silhouettes, strict=True)
        if instance.model.class_id is not None and len(outline.rows)
    ]
