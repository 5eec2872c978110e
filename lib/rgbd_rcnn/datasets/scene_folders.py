"""The SIXD and BOP layouts: `SPLIT/SCENE/` holds numbered pictures, and label files keyed by their numbers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from rgbd_rcnn.datasets.camera import Calibration, camera_entry
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.images import COLOUR_SUFFIXES, DEPTH_SUFFIXES, Size, picture_size
from rgbd_rcnn.datasets.layout import Entry, Layout, gathered
from rgbd_rcnn.datasets.listing import files_by_stem, is_litter
from rgbd_rcnn.datasets.objects import MALFORMED, Object, checked_objects, corner_and_size, numbered, whole_number
from rgbd_rcnn.datasets.problems import Problems, once
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import read_json, read_lines, read_yaml

LEAST_VISIBLE = 0.1
TLESS_MM_PER_UNIT = 0.1
OCCLUSION_SCENE = 2


class Scene(ABC):
    """One scene's folder. Its files are read when first needed."""

    kind: str
    label_file: str
    box_file: str
    camera_file: str

    def __init__(self, folder: Path, problems: Problems) -> None:
        self.folder, self._problems, self._table = folder, problems, once(self._read_table)

    @abstractmethod
    def _rows(self, image_id: int, size: Size) -> Mapping[str, Any]:
        """What the files say of each object."""

    @abstractmethod
    def _object(self, row: Any, size: Size) -> Object | None: ...

    @property
    def splits(self) -> list[str]:
        return [self.folder.parent.name]

    def entries(self, split: str | None = None) -> list[Entry]:
        if not self.folder.name.isdecimal():
            raise InputError(f"{self.folder}: a scene's folder must be named by its number")
        return [
            Entry((int(self.folder.name), image_id), self.folder.parent.name, partial(self._frame, image_id))
            for image_id in sorted(self._table(self.label_file))
        ]

    def stored_objects(self, image_id: int) -> Any:
        """The label file's entry for an image, as it stands."""
        return self._table(self.label_file)[image_id]

    def stored_view(self, image_id: int) -> Any:
        if image_id not in self._table(self.camera_file):
            raise InputError(f"{self.folder / self.camera_file}: image {image_id} is missing")
        return self._table(self.camera_file)[image_id]

    def camera(self, image_id: int) -> Calibration:
        view = self.stored_view(image_id)
        camera, mm_per_unit = camera_entry(view, f"{self.folder / self.camera_file}, image {image_id}")
        # Some T-LESS releases do not state their unit. Only T-LESS gives a view's elevation and mode.
        return camera, mm_per_unit or (TLESS_MM_PER_UNIT if {"elev", "mode"} <= set(view) else None)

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

    def _read_table(self, name: str) -> dict[int, Any]:
        path = self.folder / name
        table = read_json(path) if path.suffix == ".json" else read_yaml(path)
        if not isinstance(table, Mapping) or not all(str(key).isdecimal() for key in table):
            raise InputError(f"{path}: expected an entry for each image number")
        with blaming(path, ValueError):
            return {int(key): value for key, value in table.items()}

    def _frame(self, image_id: int) -> Frame:
        if (colour := self._colour_paths.get(image_id)) is None:
            raise InputError(
                f"{self.folder / self.label_file}, image {image_id}: its picture is missing from {self.folder / 'rgb'}"
            )
        camera, mm_per_unit = None, None
        with self._problems.noting():
            camera, mm_per_unit = self.camera(image_id)
        size, source = picture_size(colour), f"{self.folder / self.box_file}, image {image_id}"
        objects = checked_objects(source, partial(self._rows, image_id), self._object, size, self._problems)
        depth = self._depth_paths.get(image_id)
        return Frame((int(self.folder.name), image_id), colour, depth, mm_per_unit, camera, size[0], size[1], *objects)


class SixdScene(Scene):
    kind = "SIXD"
    label_file = box_file = "gt.yml"
    camera_file = "info.yml"

    def _rows(self, image_id: int, size: Size) -> Mapping[str, Any]:
        return numbered(self.stored_objects(image_id) or [])

    def _object(self, row: Any, size: Size) -> Object | None:
        return _labelled_box(whole_number(row["obj_id"]), row["obj_bb"], False)


class PreprocessedScene(SixdScene):
    """Linemod_preprocessed: SIXD's files, split by the lists in each scene."""

    kind = "Linemod_preprocessed"

    @property
    def splits(self) -> list[str]:
        return [split for split in ("train", "test") if (self.folder / f"{split}.txt").exists()]

    def entries(self, split: str | None = None) -> list[Entry]:
        entries = super().entries()
        if split is None:
            return entries
        path, by_number = self.folder / f"{split}.txt", {str(entry.id[1]): entry for entry in entries}
        chosen = {}
        for number, line in read_lines(path).items():
            with self._problems.noting():
                if (name := line.lstrip("0") or "0") not in by_number:
                    raise InputError(f"{path}, line {number}: {self.label_file} has no image {line[:200]!r}")
                chosen[name] = by_number[name]
        return list(chosen.values())

    def _object(self, row: Any, size: Size) -> Object | None:
        """Scene 2 also lists LM-O's objects, which are not part of this data set."""
        is_other = int(self.folder.name) == OCCLUSION_SCENE != whole_number(row["obj_id"])
        return None if is_other else super()._object(row, size)


class BopScene(Scene):
    kind = "BOP"
    label_file = "scene_gt.json"
    box_file = "scene_gt_info.json"
    camera_file = "scene_camera.json"

    def _rows(self, image_id: int, size: Size) -> Mapping[str, Any]:
        with blaming(f"{self.folder / self.label_file}, image {image_id}", *MALFORMED):
            labels = [whole_number(pose["obj_id"]) for pose in self.stored_objects(image_id)]
        infos = self._table(self.box_file).get(image_id, [])
        if len(infos) != len(labels):
            raise ValueError(f"has {len(infos)} objects, but {self.label_file} has {len(labels)}")
        return numbered(list(zip(labels, infos, strict=True)))

    def _object(self, row: Any, size: Size) -> Object | None:
        label, info = row
        return _labelled_box(label, info["bbox_obj"], float(info.get("visib_fract", 1)) < LEAST_VISIBLE)


def _labelled_box(label: int, box: object, ignored: bool) -> Object | None:
    """These formats give the width as the last column minus the first, and four -1s for an object out of sight."""
    if box == [-1] * 4:
        return None
    x, y, width, height = corner_and_size(box)
    return Object(label, (x, y, x + width + 1, y + height + 1), ignored)


def find_scenes(root: Path, problems: Problems, depth: int = 2) -> list[Scene]:
    """The labelled scenes of a data set's root, of one split's folder, or of one scene's folder."""
    for level in range(depth + 1):
        folders = {
            path.parent
            for kind in (SixdScene, BopScene)
            for path in root.glob("*/" * level + kind.label_file)
            if not any(map(is_litter, path.relative_to(root).parts))
        }
        if folders:
            return [_scene(folder, problems) for folder in sorted(folders)]
    return []


def _scene(folder: Path, problems: Problems) -> Scene:
    if (folder / BopScene.label_file).exists():
        return BopScene(folder, problems)
    preprocessed = PreprocessedScene(folder, problems)
    return preprocessed if folder.parent.name == "data" and preprocessed.splits else SixdScene(folder, problems)


def scene_layout(root: Path, problems: Problems) -> Layout | None:
    if not (scenes := find_scenes(root, problems)):
        return None

    def entries(split: str | None = None) -> list[Entry]:
        chosen = [scene for scene in scenes if split is None or split in scene.splits]
        return gathered([partial(scene.entries, split) for scene in chosen], problems)

    return Layout(
        scenes[0].kind, entries, {split: partial(entries, split) for scene in scenes for split in scene.splits}
    )
