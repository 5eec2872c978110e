"""From meshes and settings to a finished split."""

from pathlib import Path
from typing import Any

from rgbd_rcnn.errors import InputError
from rgbd_rcnn.progress import map_in_threads
from rgbd_rcnn.scenes import options
from rgbd_rcnn.scenes.backgrounds import Backgrounds
from rgbd_rcnn.scenes.labels import frame_labels
from rgbd_rcnn.scenes.meshes import read_models
from rgbd_rcnn.scenes.output import (
    check_models_agree,
    depth_scale_for,
    frame_place,
    new_split,
    stored_depth,
    write_camera,
    write_images,
    write_labels,
    write_models,
)
from rgbd_rcnn.scenes.shapes import built_in_models
from rgbd_rcnn.scenes.styles import Lone, Plain, Stage, Style, Varied, median_diameter_mm

STYLES = ("varied", "plain", "lone")
PLAIN_FRAMES, PLAIN_OBJECTS = 200, (3, 6)


def render_scenes(
    output: Path,
    *,
    frames: int | None = None,
    split: str = "train",
    seed: int = 0,
    size: tuple[int, int] = (640, 480),
    objects: tuple[int, int] | None = None,
    models: Path | None = None,
    unit: str | None = None,
    camera: Path | None = None,
    style: str | None = None,
    distance: tuple[float, float] | None = None,
    backgrounds: Path | None = None,
) -> int:
    """Adds the split `output/split` to a data set in BOP's layout, which may be new. Returns the number of frames.

    `size` is width and height; a `camera` file takes its place. `objects` bounds the number of labelled objects in
    a frame. `models` is a folder of meshes in `unit` (mm, cm, m or in); without it, five built-in parts are rendered.
    `distance`, in millimetres, and a folder of `backgrounds` are for the varied `style`.
    """
    options.check_numbers(frames, seed, objects)
    style = style or ("plain" if models is None else "varied")
    _check_style(style, objects, distance, backgrounds)
    if unit is not None and models is None:
        raise InputError("--unit describes the meshes of --models, which was not given")
    output, intrinsics = Path(output), options.chosen_camera(size, camera)
    classes = built_in_models() if models is None else read_models(Path(models), unit)
    check_models_agree(output, classes)

    scenes: Style
    if style == "varied":
        options.check_distance(distance, diameter_mm := median_diameter_mm(classes))
        colours = [model.usual_colour for model in classes if model.is_painted]
        pictures = Backgrounds(backgrounds and Path(backgrounds), colours)
        stage = Stage.for_objects(diameter_mm, intrinsics, distance, pictures)
        scenes = Varied(classes, stage, objects or options.VARIED_OBJECTS)
    else:
        scenes = Lone(classes, intrinsics) if style == "lone" else Plain(classes, intrinsics, objects or PLAIN_OBJECTS)
    count = frames or (options.usual_frames(intrinsics) if style == "varied" else PLAIN_FRAMES)
    depth_scale = depth_scale_for(scenes.farthest_mm)

    def render(frame: int) -> dict[str, Any]:
        shot = scenes.shoot(frame, options.frame_random(seed, split, frame))
        depth = stored_depth(shot.depth_mm, depth_scale)
        scene_folder, stem = frame_place(folder, frame)
        write_images(scene_folder, stem, shot.rgb, depth, ".jpg" if style == "varied" else ".png")
        return frame_labels(shot.scene, shot.view, intrinsics, depth, depth_scale)

    with new_split(output, split) as folder:
        write_labels(folder, map_in_threads(render, range(count), f"Rendering {split}"))
        write_models(output, classes)
        write_camera(output, intrinsics, depth_scale)
    return count


def _check_style(style: str, objects: object, distance: object, backgrounds: object) -> None:
    if style not in STYLES:
        raise InputError(f"--style must be one of {', '.join(STYLES)}, not {style!r}")
    if style != "varied" and (distance or backgrounds):
        raise InputError(f"--distance and --backgrounds are for --style varied, not {style}")
    if style == "lone" and objects:
        raise InputError("--style lone has one object in each frame, so leave out --objects")
