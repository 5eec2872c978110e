"""SUN RGB-D as VoteNet's scripts leave it: `sunrgbd_trainval/` with `calib/`, `depth/`, `image/` and `label_v1/`."""

import math
import re
from functools import partial
from pathlib import Path

import numpy as np

from rgbd_rcnn.datasets.frame import Frame, class_name
from rgbd_rcnn.datasets.images import COLOUR_SUFFIXES
from rgbd_rcnn.datasets.layout import Entry, Layout
from rgbd_rcnn.datasets.listing import files_by_stem, plain
from rgbd_rcnn.datasets.objects import Object
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.datasets.rooms import PointsFrame, as_rotation, camera_from_one, labelled, projected, unlabelled
from rgbd_rcnn.depth.cloud import LEVEL
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import MOST_SMALL_FILE_MB, read_lines, read_text

LABEL_FOLDERS = ("label_v1", "label")
NUMBERS_IN_A_LINE = 12


def votenet_layout(root: Path, problems: Problems) -> Layout | None:
    home = next((folder for folder in (root / "sunrgbd_trainval", root) if (folder / "calib").is_dir()), None)
    if not home or not (depths := files_by_stem(home / "depth", (".mat",))):
        return None
    labels = next(filter(None, (files_by_stem(home / name, (".txt",)) for name in LABEL_FOLDERS)), {})
    colours = files_by_stem(home / "image", COLOUR_SUFFIXES)

    def frame(stem: str) -> Frame:
        if stem not in colours:
            raise InputError(f"{labels[stem]}: its picture is missing from {home / 'image'}")
        bare = read_points_frame(colours[stem], depths.get(stem), home / f"calib/{stem}.txt")
        return labelled(bare, labels[stem], lambda _: _lines(labels[stem]), partial(_object, bare), problems)

    def entries(listing: Path | None = None) -> list[Entry]:
        stems = [line.zfill(6) for line in read_lines(listing).values()] if listing else sorted(labels)
        if missing := [stem for stem in stems if stem not in labels]:
            raise InputError(f"{listing}: the data set has no labelled frame {missing[0][:200]!r}")
        return [Entry((None, stem), "", partial(frame, stem)) for stem in stems]

    lists = {path.name.removesuffix("_data_idx.txt"): path for path in home.glob("[!.]*_data_idx.txt")}
    return Layout("SUN RGB-D for VoteNet", entries, {name: partial(entries, path) for name, path in lists.items()})


def read_points_frame(colour: Path, depth: Path | None, path: Path) -> Frame:
    """Without labels. The file at `path` has the tilt and then the intrinsics, both by columns."""
    with blaming(f"{path} must hold two lines of nine numbers", ValueError):
        tilt, camera = np.array(read_text(path, MOST_SMALL_FILE_MB).split(), float).reshape(2, 3, 3)
    calibration = camera_from_one(camera.T, path), as_rotation(tilt.T, path) @ LEVEL
    return unlabelled(PointsFrame, plain(colour.stem), colour, depth, *calibration)


def _lines(path: Path) -> dict[str, str]:
    return {f"line {number}": line for number, line in read_lines(path, MOST_SMALL_FILE_MB).items()}


def _object(frame: Frame, line: str) -> tuple[Object, np.ndarray]:
    """A class, a 2D box from 1, the centre, half the edges across, along and up, and the direction that it faces."""
    name, *numbers = line.rsplit(maxsplit=NUMBERS_IN_A_LINE)
    if len(numbers) < NUMBERS_IN_A_LINE or re.search(r"\s-?\.?\d\S*$", name):
        raise ValueError(f"expected a class and {NUMBERS_IN_A_LINE} numbers")
    x, y, width, height, *centre, across, along, up, facing_x, facing_y = map(float, numbers)
    solid = np.array([*centre, 2 * abs(along), 2 * abs(across), 2 * abs(up), math.atan2(facing_y, facing_x)])
    edges = (x - 1, y - 1, x - 1 + width, y - 1 + height) if min(width, height) > 0 else projected(frame, solid)
    return Object(class_name(name), edges), solid
