"""Writing a data set's folder in BOP's layout."""

import json
import math
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from trimesh.exchange.ply import export_ply

from rgbd_rcnn.datasets.scene_folders import LEAST_VISIBLE
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import read_json, write_atomically
from rgbd_rcnn.scenes.camera import Camera
from rgbd_rcnn.scenes.meshes import read_mesh
from rgbd_rcnn.scenes.model import Model
from rgbd_rcnn.scenes.tracing import RANGE_PER_DISTANCE

FRAMES_PER_SCENE = 1000
LARGEST_STORED_DEPTH = np.iinfo(np.uint16).max


@contextmanager
def new_split(output: Path, split: str) -> Iterator[Path]:
    """A hidden folder to fill, which takes the split's name only if the block finishes."""
    if not re.fullmatch(r"\w[\w-]*", split) or split.startswith(("models", "half")):
        raise InputError(
            f"--split must be letters, digits, '_' and '-', and not start with 'models' or 'half': {split!r}"
        )
    if (output / "Annotations").is_dir():
        raise InputError(
            f"{output} is a VOC data set, in which rendered scenes would not be found; choose another --output"
        )
    if (output / split).exists():
        raise InputError(f"{output / split} already exists; remove it, or choose another --split or --output")
    partial = output / f".{split}.{secrets.token_hex(4)}.partial"
    with blaming(output):
        partial.mkdir(parents=True)
    try:
        yield partial
        with blaming(output / split):
            partial.rename(output / split)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def depth_scale_for(distance_mm: float) -> float:
    """Millimetres per stored unit: the finest power of ten at which 16 bits reach the end of the table."""
    return 10.0 ** math.ceil(math.log10(RANGE_PER_DISTANCE * distance_mm / LARGEST_STORED_DEPTH))


def stored_depth(depth_mm: np.ndarray, depth_scale: float) -> np.ndarray:
    """16 bits. What lies beyond them is a hole."""
    units = np.rint(depth_mm / depth_scale)
    return np.where(units <= LARGEST_STORED_DEPTH, units, 0).astype(np.uint16)


def frame_place(split_folder: Path, frame: int) -> tuple[Path, str]:
    """The scene's folder, and the stem of the frame's files."""
    scene_id, image_id = divmod(frame, FRAMES_PER_SCENE)
    return split_folder / f"{scene_id:06d}", f"{image_id:06d}"


def write_images(scene_folder: Path, stem: str, rgb: np.ndarray, depth: np.ndarray, suffix: str = ".png") -> None:
    """`suffix` is the colour file's."""
    for kind, image, ending in ("rgb", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), suffix), ("depth", depth, ".png"):
        write_atomically(scene_folder / kind / f"{stem}{ending}", cv2.imencode(ending, image)[1].tobytes())


def write_labels(split_folder: Path, labels: Sequence[dict[str, Any]]) -> None:
    """`labels` holds each frame's entries, keyed by file name."""
    for scene_id, start in enumerate(range(0, len(labels), FRAMES_PER_SCENE)):
        for name in labels[start]:
            entries = {image_id: frame[name] for image_id, frame in enumerate(labels[start : start + FRAMES_PER_SCENE])}
            _write_json(split_folder / f"{scene_id:06d}" / name, entries)


def write_coco(split_folder: Path, labels: Sequence[dict[str, Any]], camera: Camera) -> None:
    """The same entries as one COCO file, for classes that have names, which BOP's files cannot hold."""
    names = sorted({entry["obj_id"] for frame in labels for entry in frame["scene_gt.json"]})
    images, annotations = [], list[dict[str, Any]]()
    for number, frame in enumerate(labels):
        scene_folder, stem = frame_place(Path(), number)
        size = {"width": camera.width, "height": camera.height}
        images.append({"id": number, "file_name": f"{scene_folder}/rgb/{stem}.jpg", **size})
        for entry, info in zip(frame["scene_gt.json"], frame["scene_gt_info.json"], strict=True):
            if info["visib_fract"] >= LEAST_VISIBLE:
                x, y, width, height = info["bbox_obj"]
                ids = {"id": len(annotations) + 1, "image_id": number, "category_id": names.index(entry["obj_id"]) + 1}
                annotations.append(ids | {"bbox": [x, y, width + 1, height + 1]})
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    write_atomically(split_folder / "_annotations.coco.json", json.dumps(content))


def write_camera(output: Path, camera: Camera, depth_scale: float) -> None:
    """An earlier split's file stays: every frame carries its own intrinsics."""
    if not (output / "camera.json").exists():
        _write_json(output / "camera.json", asdict(camera) | {"depth_scale": depth_scale})


def check_models_agree(output: Path, models: Sequence[Model]) -> None:
    """A class id must mean one object in all of a folder's splits."""
    _read_models_info(output)
    for model in models:
        path = _mesh_path(output, model)
        if path.exists():
            stored_mm, vertices_mm = read_mesh(path).vertices, model.mesh.vertices
            if stored_mm.shape != vertices_mm.shape or not np.allclose(stored_mm, vertices_mm, atol=1e-3):
                raise InputError(
                    f"{path} is not the mesh that is class {model.class_id} now ({model.name}); "
                    "use the same --models and --unit as before, or another --output"
                )


def write_models(output: Path, models: Sequence[Model]) -> None:
    """Add the models that the folder lacks."""
    stored = _read_models_info(output)
    for model in models:
        if not (path := _mesh_path(output, model)).exists():
            write_atomically(path, export_ply(model.mesh))
    entries = {str(model.class_id): _model_entry(model) for model in models} | stored
    if entries != stored:
        _write_json(output / "models/models_info.json", entries)


def _mesh_path(output: Path, model: Model) -> Path:
    return output / f"models/obj_{model.class_id:06d}.ply"


def _read_models_info(output: Path) -> dict[str, Any]:
    path = output / "models/models_info.json"
    entries = read_json(path) if path.exists() else {}
    if not isinstance(entries, dict):
        raise InputError(f"{path}: expected an entry for each class id")
    return entries


def _model_entry(model: Model) -> dict[str, Any]:
    lengths_mm = {"diameter": model.diameter_mm}
    lengths_mm |= dict(zip(("min_x", "min_y", "min_z"), model.mesh.bounds[0], strict=True))
    lengths_mm |= dict(zip(("size_x", "size_y", "size_z"), model.mesh.extents, strict=True))
    return {"name": model.name} | {key: round(float(length_mm), 4) for key, length_mm in lengths_mm.items()}


def _write_json(path: Path, entries: dict[Any, Any]) -> None:
    """One entry a line, as in BOP's files."""
    lines = ",\n".join(f"  {json.dumps(str(key))}: {json.dumps(entry)}" for key, entry in entries.items())
    write_atomically(path, f"{{\n{lines}\n}}\n")
