"""SUN RGB-D as released: a folder for each frame, and the official splits in its toolbox."""

import logging
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn.datasets.frame import Frame, class_name
from rgbd_rcnn.datasets.images import COLOUR_SUFFIXES
from rgbd_rcnn.datasets.layout import Entry, Layout, Listing, short_names
from rgbd_rcnn.datasets.listing import files_by_stem, path_parts, subfolders
from rgbd_rcnn.datasets.objects import MALFORMED, Object, numbered
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.datasets.rooms import (
    RoomFrame,
    as_rotation,
    camera_from_one,
    labelled,
    projected,
    read_matlab,
    unlabelled,
)
from rgbd_rcnn.depth.cloud import LEVEL
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import MOST_SMALL_FILE_MB, read_json, read_text
from rgbd_rcnn.ops.solids import SIZE, enclosing

log = logging.getLogger(__name__)

SENSORS = ("kv1", "kv2", "realsense", "xtion")
LABELS = "annotation3Dfinal/index.json"
SPLIT_FILE = "SUNRGBDtoolbox/traintestSUNRGBD/allsplit.mat"
SPLITS = ("trainval", "train", "val", "test", "nyu_train", "nyu_test")
NOT_OBJECTS = ("wall", "floor", "ceiling")


def is_frame_folder(folder: Path) -> bool:
    return (folder / "image").is_dir() and ((folder / "extrinsics").is_dir() or (folder / LABELS).exists())


def read_frame_folder(folder: Path, name: str | None = None) -> Frame:
    """Without its labels."""
    colour, depth, extrinsics = (
        _last_file(folder / part, suffixes)
        for part, suffixes in (("image", COLOUR_SUFFIXES), ("depth", (".png",)), ("extrinsics", (".txt",)))
    )
    camera = camera_from_one(
        read_text(folder / "intrinsics.txt", MOST_SMALL_FILE_MB).split(), folder / "intrinsics.txt"
    )
    with blaming(f"{extrinsics} must hold three lines of four numbers", ValueError):
        rotation = np.array(read_text(extrinsics, MOST_SMALL_FILE_MB).split(), float).reshape(3, 4)[:, :3]
    return unlabelled(RoomFrame, name or colour.stem, colour, depth, camera, LEVEL @ as_rotation(rotation, extrinsics))


def sunrgbd_layout(root: Path, problems: Problems) -> Layout | None:
    home = root / "SUNRGBD" if (root / "SUNRGBD").is_dir() else root
    children = subfolders(home)
    if not any(child.name in SENSORS or is_frame_folder(child) for child in [home, *children[:100]]):
        return None

    @cache
    def by_folder() -> dict[Path, Entry]:
        folders = [folder for folder in _frame_folders(home) if (folder / LABELS).exists()]
        if not folders:
            raise InputError(f"{home}: none of its frames has 3D labels, in {LABELS}")
        stems = [
            f"{folder.relative_to(home)}/{_last_file(folder / 'image', COLOUR_SUFFIXES).stem}" for folder in folders
        ]
        names = zip(folders, short_names(stems), strict=True)
        return {folder: Entry((None, name), "", partial(_frame, folder, name, problems)) for folder, name in names}

    def official(path: Path, split: str) -> list[Entry]:
        wanted = _read_splits(path)[split]
        entries = [entry for folder, entry in by_folder().items() if _key(str(folder)) in wanted]
        if len(entries) < len(wanted):
            log.info("%d of the %d frames of '%s' are here, with 3D labels.", len(entries), len(wanted), split)
        return entries

    splits: dict[str, Listing] = {}
    for path in [folder / SPLIT_FILE for folder in (root, *root.parents[:3]) if (folder / SPLIT_FILE).exists()][:1]:
        splits = {split: partial(official, path, split) for split in SPLITS}
    return Layout("SUN RGB-D", lambda: list(by_folder().values()), splits)


def _frame_folders(folder: Path) -> Iterator[Path]:
    if is_frame_folder(folder):
        yield folder
    else:
        for child in subfolders(folder):
            yield from _frame_folders(child)


def _last_file(folder: Path, suffixes: tuple[str, ...]) -> Path:
    if not (files := files_by_stem(folder, suffixes)):
        raise InputError(f"{folder}: is missing, or holds no {suffixes[0]} file")
    return files[max(files)]


def _key(path: str) -> str:
    """A frame's folder from its sensor on, wherever the data set is."""
    parts = path_parts(path)
    return "/".join(parts[max((place for place, part in enumerate(parts) if part in SENSORS), default=0) :])


def _read_splits(path: Path) -> dict[str, set[str]]:
    stored = read_matlab(path)
    with blaming(path, *MALFORMED):
        lists = {"trainval": stored["alltrain"], "test": stored["alltest"], **stored["trainvalsplit"]}
        splits = {name: set(map(_key, np.atleast_1d(lists[name]))) for name in SPLITS[:4]}
    for name, whole in (("nyu_train", "trainval"), ("nyu_test", "test")):
        splits[name] = {key for key in splits[whole] if key.startswith("kv1/NYUdata/")}
    return splits


def _frame(folder: Path, name: str, problems: Problems) -> Frame:
    frame, path = read_frame_folder(folder, name), folder / LABELS
    return labelled(
        frame, path, lambda _: numbered(read_json(path).get("objects") or []), partial(_object, frame), problems
    )


def _object(frame: Frame, row: Any) -> tuple[Object, np.ndarray] | None:
    """The file's y axis points down. The 2D box is the projection of the 3D one."""
    if not row or not row.get("polygon") or (name := row["name"].partition(":")[0].strip()) in NOT_OBJECTS:
        return None
    outline = row["polygon"][0]
    footprint = list(zip(outline["X"], outline["Z"], strict=True))
    solid = enclosing(np.array([(x, y, -outline[end]) for x, y in footprint for end in ("Ymin", "Ymax")], float))
    return (Object(class_name(name), projected(frame, solid)), solid) if solid[SIZE].all() else None
