"""The SIXD and BOP layouts: `SPLIT/SCENE/` holds numbered pictures, and label files keyed by their numbers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn.datasets.camera import camera_entry
from rgbd_rcnn.datasets.frame import Entry, Frame, Label, checked_objects
from rgbd_rcnn.datasets.images import COLOUR_SUFFIXES, DEPTH_SUFFIXES, files_by_stem, picture_size
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import read_json, read_yaml

LEAST_VISIBLE = 0.1
TLESS_MM_PER_UNIT = 0.1

Object = tuple[Label, tuple[float, ...], bool]


class Scene(ABC):
    """One scene's folder. Its files are read when first needed."""

    label_file: str
    camera_file: str

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @abstractmethod
    def objects(self, image_id: int) -> list[Object]:
        """Each object's label, edges and ignore flag."""

    def entries(self) -> Iterator[Entry]:
        if not self.folder.name.isdecimal():
            raise InputError(f"{self.folder}: a scene's folder must be named by its number")
        for image_id in sorted(self.labels):
            yield Entry((int(self.folder.name), image_id), self.folder.parent.name, partial(self._frame, image_id))

    def camera(self, image_id: int) -> tuple[np.ndarray, float | None]:
        """The intrinsics, and the millimetres per depth unit."""
        if image_id not in self._cameras:
            raise InputError(f"{self.folder / self.camera_file}: image {image_id} is missing")
        view = self._cameras[image_id]
        camera, mm_per_unit = camera_entry(view, f"{self.folder / self.camera_file}, image {image_id}")
        # Some T-LESS releases do not state their unit. Only T-LESS gives a view's elevation and mode.
        return camera, mm_per_unit or (TLESS_MM_PER_UNIT if {"elev", "mode"} <= set(view) else None)

    @cached_property
    def labels(self) -> dict[int, Any]:
        return self._table(self.label_file)

    @cached_property
    def _cameras(self) -> dict[int, Any]:
        return self._table(self.camera_file)

    @cached_property
    def _colour_paths(self) -> dict[int, Path]:
        return self._numbered("gray", COLOUR_SUFFIXES) | self._numbered("rgb", COLOUR_SUFFIXES)

    @cached_property
    def _depth_paths(self) -> dict[int, Path]:
        return self._numbered("depth", DEPTH_SUFFIXES)

    def _numbered(self, name: str, suffixes: tuple[str, ...]) -> dict[int, Path]:
        return {
            int(stem): path for stem, path in files_by_stem(self.folder / name, suffixes).items() if stem.isdecimal()
        }

    def _table(self, name: str) -> dict[int, Any]:
        path = self.folder / name
        table = read_json(path) if path.suffix == ".json" else read_yaml(path)
        if not isinstance(table, Mapping) or not all(str(key).isdecimal() for key in table):
            raise InputError(f"{path}: expected an entry for each image number")
        return {int(key): value for key, value in table.items()}

    def _frame(self, image_id: int) -> Frame:
        source = f"{self.folder / self.label_file}, image {image_id}"
        if image_id not in self._colour_paths:
            raise InputError(f"{source}: its picture is missing from {self.folder / 'rgb'}")
        camera, mm_per_unit = self.camera(image_id)
        size = picture_size(self._colour_paths[image_id])
        with blaming(source, KeyError, TypeError, ValueError):
            objects = checked_objects(self.objects(image_id), size, source)
        colour, depth = self._colour_paths[image_id], self._depth_paths.get(image_id)
        return Frame((int(self.folder.name), image_id), colour, depth, mm_per_unit, camera, size[0], size[1], *objects)


class SixdScene(Scene):
    label_file = "gt.yml"
    camera_file = "info.yml"

    def objects(self, image_id: int) -> list[Object]:
        return [(int(pose["obj_id"]), _edges(pose["obj_bb"]), False) for pose in self.labels[image_id] or []]


class BopScene(Scene):
    label_file = "scene_gt.json"
    camera_file = "scene_camera.json"
    box_file = "scene_gt_info.json"

    @cached_property
    def _boxes(self) -> dict[int, Any]:
        return self._table(self.box_file)

    def objects(self, image_id: int) -> list[Object]:
        source = f"{self.folder / self.box_file}, image {image_id}"
        labels, infos = [int(pose["obj_id"]) for pose in self.labels[image_id]], self._boxes.get(image_id, [])
        with blaming(source, KeyError, TypeError, ValueError):
            if len(infos) != len(labels):
                raise ValueError(f"has {len(infos)} objects, but {self.label_file} has {len(labels)}")
            return [
                (label, _edges(info["bbox_obj"]), info.get("visib_fract", 1) < LEAST_VISIBLE)
                for label, info in zip(labels, infos, strict=True)
                if list(info["bbox_obj"]) != [-1] * 4
            ]


def _edges(box: list[float]) -> tuple[float, ...]:
    """These formats give the width as the last column minus the first."""
    x, y, width, height = map(float, box)
    if min(width, height) < 0:
        raise ValueError(f"the box {box} is inverted: its width or height is negative")
    return x, y, x + width + 1, y + height + 1


def find_scenes(root: Path, depth: int = 2) -> list[Scene]:
    """The labelled scenes of a data set's root, of one split's folder, or of one scene's folder."""
    for level in range(depth + 1):
        scenes = {
            path.parent: kind(path.parent)
            for kind in (SixdScene, BopScene)
            for path in root.glob("*/" * level + kind.label_file)
            if not any(part.startswith(".") for part in path.relative_to(root).parts)
        }
        if scenes:
            return [scenes[folder] for folder in sorted(scenes)]
    return []
