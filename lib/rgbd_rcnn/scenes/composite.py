"""From frames of lone objects on black to a split of cluttered scenes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn.datasets.dataset import Dataset, open_dataset
from rgbd_rcnn.datasets.frame import Frame, Label
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.progress import map_in_threads
from rgbd_rcnn.scenes import options
from rgbd_rcnn.scenes.backgrounds import Backgrounds
from rgbd_rcnn.scenes.cutouts import Cutout, cut_out
from rgbd_rcnn.scenes.labels import camera_entry, visibility_entry
from rgbd_rcnn.scenes.output import (
    depth_scale_for,
    frame_place,
    new_split,
    stored_depth,
    write_camera,
    write_coco,
    write_images,
    write_labels,
)
from rgbd_rcnn.scenes.pasting import Collage
from rgbd_rcnn.scenes.sensor import depth_image_mm
from rgbd_rcnn.scenes.styles import Stage, choose
from rgbd_rcnn.scenes.varied_colour import lit_image, photographed

FRAMES_TRIED = 50


def composite_scenes(
    imdb: str | Path,
    output: Path,
    *,
    frames: int | None = None,
    split: str = "train",
    seed: int = 0,
    size: tuple[int, int] = (640, 480),
    objects: tuple[int, int] | None = None,
    camera: Path | None = None,
    distance: tuple[float, float] | None = None,
    backgrounds: Path | None = None,
    depth_scale: float | None = None,
) -> int:
    """As `render_scenes`, with the objects of `imdb`, whose depth files have `depth_scale` millimetres per unit."""
    options.check_numbers(frames, seed, objects)
    output, intrinsics = Path(output), options.chosen_camera(size, camera)
    by_class = _lone_frames(open_dataset(imdb, depth_scale))
    diameter_mm = float(np.median([_any_cutout(views, np.random.default_rng(0)).size_mm for views in by_class]))
    options.check_distance(distance, diameter_mm)
    stage = Stage.for_objects(diameter_mm, intrinsics, distance, Backgrounds(backgrounds and Path(backgrounds)))
    count, mm_per_unit = frames or options.usual_frames(intrinsics), depth_scale_for(stage.distances_mm[1])

    def composite(frame: int) -> dict[str, Any]:
        random = options.frame_random(seed, split, frame)
        scene, view = stage.set_up([], random)
        image, depth_mm = lit_image(scene, view, stage.backgrounds, random), depth_image_mm(scene, view, random)
        collage = Collage(scene, view, intrinsics, image, depth_mm)
        for views in choose(by_class, objects or options.VARIED_OBJECTS, random):
            collage.add(_any_cutout(views, random), random)
        depth = stored_depth(collage.depth_mm, mm_per_unit)
        scene_folder, stem = frame_place(folder, frame)
        write_images(scene_folder, stem, photographed(collage.image, random), depth, ".jpg")
        return {
            "scene_camera.json": camera_entry(scene, intrinsics, mm_per_unit),
            "scene_gt.json": [{"obj_id": each.label} for each in collage.pasted],
            "scene_gt_info.json": [
                visibility_entry(each.silhouette, collage.owners, each.owner, intrinsics, depth)
                for each in collage.pasted
            ],
        }

    with new_split(output, split) as folder:
        labels = map_in_threads(composite, range(count), f"Compositing {split}")
        if isinstance(by_class[0][0].objects[1][0], int):
            write_labels(folder, labels)
            write_camera(output, intrinsics, mm_per_unit)
        else:
            write_coco(folder, labels, intrinsics)
            write_camera(folder, intrinsics, mm_per_unit)
    return count


def _lone_frames(dataset: Dataset) -> list[list[Frame]]:
    """The frames of each class."""
    by_class: dict[Label, list[Frame]] = defaultdict(list)
    for frame in dataset.frames:
        if len(labels := frame.objects[1]) > 1:
            raise InputError(f"{frame.colour_path}: has {len(labels)} objects; compositing needs frames of one each")
        if labels:
            if frame.depth_path is None:
                raise InputError(f"{frame.colour_path}: has no depth file, which compositing needs")
            frame.required_camera("compositing")
            by_class[labels[0]].append(frame)
    if not by_class:
        raise InputError(f"{dataset.source}: has no labelled object to cut out")
    return list(by_class.values())


def _any_cutout(views: Sequence[Frame], random: np.random.Generator) -> Cutout:
    for _ in range(FRAMES_TRIED):
        frame = views[int(random.integers(len(views)))]
        if cutout := cut_out(frame):
            return cutout
    raise InputError(
        f"{frame.colour_path}: its object is not on black, is too dark or has no depth, here and in other frames"
    )
