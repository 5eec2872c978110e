"""Frames without labels: one picture, or a folder of them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgbd_rcnn.datasets.beside import COLOUR_FOLDERS, DEPTH_FOLDERS, DepthFinder, colour_pictures
from rgbd_rcnn.datasets.camera import Calibration, nearest_camera_file, read_camera
from rgbd_rcnn.datasets.frame import Frame, missing_depth
from rgbd_rcnn.datasets.images import Size, read_depth
from rgbd_rcnn.datasets.known import LINEMOD_CAMERA, LINEMOD_SIZE
from rgbd_rcnn.datasets.listing import Listings, named_subfolders, subfolders
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.datasets.scene_folders import find_scenes
from rgbd_rcnn.datasets.sources import recognise
from rgbd_rcnn.datasets.sunrgbd import is_frame_folder, read_frame_folder
from rgbd_rcnn.datasets.votenet import read_points_frame
from rgbd_rcnn.errors import InputError


class Shot(NamedTuple):
    name: str
    colour: Path
    depth: Path | None
    room: Frame | None = None
    """A SUN RGB-D frame, which knows its own camera and how its depth is stored."""


def shots_in(folder: Path, depth_folder: Path | None, *, with_depth: bool) -> list[Shot]:
    """The pictures of `folder`'s `rgb/` or `images/`, or else its own, in the order of their names."""
    if depth_folder and not depth_folder.is_dir():
        raise InputError(f"{depth_folder}: is not a folder, but {folder} is")
    home = folder.resolve()
    if is_frame_folder(home) and not depth_folder:
        frame = read_frame_folder(home)
        return [Shot(frame.name, frame.colour_path, frame.depth_path, frame)]
    pictures = next(filter(None, map(colour_pictures, [*named_subfolders(home, *COLOUR_FOLDERS), home])), None)
    if not pictures:
        inner = ", ".join(child.name for child in subfolders(home)[:5])
        raise InputError(f"{folder}: holds no pictures" + (f"; name a folder in it, such as {inner}" if inner else ""))
    finder = DepthFinder(depth_folder and depth_folder.resolve())
    shots = [Shot(name, path, finder.find(path) if with_depth else None) for name, path in pictures.items()]
    for shot in shots:
        if with_depth and shot.depth is None:
            raise missing_depth(shot.colour)
    return shots


def single_shot(colour: Path, depth: Path | None) -> Shot:
    """The depth file of a SUN RGB-D frame would make no sense if it were read like others."""
    if depth and is_frame_folder(folder := depth.absolute().parent.parent):
        return Shot("", colour, depth, replace(read_frame_folder(folder), depth_path=depth))
    if depth and depth.suffix == ".mat":
        return Shot("", colour, depth, read_points_frame(colour, depth, folder / f"calib/{depth.stem}.txt"))
    return Shot("", colour, depth)


class Calibrations:
    """The intrinsics come from `camera_file`, else from the depth file's data set.

    The unit is the data set's whenever it states one, because `camera.json` describes no particular frame.
    """

    def __init__(self, camera_file: Path | None) -> None:
        self._given, self._read = camera_file, cache(read_camera)
        self._scenes = cache(lambda folder: find_scenes(folder, Problems(), depth=0))
        self._camera_file = cache(_camera_file)

    def read(
        self, shot: Shot, size: Size, unit: Callable[[list[float | None], Path], float | None]
    ) -> tuple[np.ndarray | None, ...]:
        """The depth in millimetres, the intrinsics and the tilt, where known. `unit` may override the stated one."""
        if shot.room:
            camera = self._read(self._given, size)[0] if self._given else shot.room.camera
            return replace(shot.room, width=size[0], height=size[1]).read_depth(), camera, shot.room.tilt
        if not shot.depth:
            return None, None, None
        camera, mm_per_unit = self.of(shot.depth, size)
        return read_depth(shot.depth, unit([mm_per_unit], shot.depth) or mm_per_unit, size), camera, None

    def of(self, depth: Path, size: Size) -> Calibration:
        camera, mm_per_unit = self._read(self._given, size) if self._given else (None, None)
        own_camera, own_unit = self._stated(depth.absolute(), size)
        return own_camera if camera is None else camera, own_unit or mm_per_unit

    def _stated(self, depth: Path, size: Size) -> Calibration:
        for scene in self._scenes(depth.parent.parent):
            if depth.stem.isdecimal():
                return scene.camera(int(depth.stem))
        if path := self._camera_file(depth.parent):
            return self._read(path, None if self._given else size)
        return LINEMOD_CAMERA if depth.suffix.lower() == ".dpt" and size == LINEMOD_SIZE else None, None


def _camera_file(folder: Path) -> Path | None:
    """Beside the depth file or its `depth` folder, or further up if that is a data set's root."""
    near = [folder, folder.parent] if folder.name in DEPTH_FOLDERS else [folder]
    path = nearest_camera_file([folder, *folder.parents[:2]], Listings())
    return path if path and (path.parent in near or recognise(path.parent, Problems(collecting=True))) else None
