"""Camera intrinsics, in the forms that data sets store them."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from rgbd_rcnn.datasets.images import Size
from rgbd_rcnn.datasets.listing import Listings
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import MOST_SMALL_FILE_MB, read_json, read_text, read_yaml

CAMERA_FILES = ("camera.json", "camera.yml", "camera.yaml", "cam_K.txt")

Calibration = tuple[np.ndarray | None, float | None]
"""The 3×3 intrinsics and the millimetres per depth unit, as far as they are stated."""


def as_camera(values: object, source: object) -> np.ndarray:
    """The 3×3 matrix from nine numbers, row by row."""
    with blaming(source, ValueError, TypeError, OverflowError):
        camera = np.array(values, np.float64).ravel()
    nine = camera.tolist()
    if len(nine) != 9 or not all(map(math.isfinite, nine)) or min(nine[0], nine[4]) <= 0 or nine[6:] != [0, 0, 1]:
        raise InputError(f"{source}: intrinsics are nine numbers, row by row: fx 0 cx, 0 fy cy, 0 0 1")
    return camera.reshape(3, 3)


def nearest_camera_file(folders: Iterable[Path], listings: Listings) -> Path | None:
    return next((path for folder in folders for name in CAMERA_FILES if (path := listings.file(folder, name))), None)


def read_camera(path: Path, size: Size | None = None) -> tuple[np.ndarray, float | None]:
    """The intrinsics, and the millimetres per depth unit if the file states them.

    Takes nine numbers as text, or JSON or YAML with `cam_K` or with `fx`, `fy`, `cx` and `cy`. A file that states
    a `width` and `height` must agree with `size`.
    """
    if path.suffix.lower() not in (".json", ".yml", ".yaml"):
        text = read_text(path, MOST_SMALL_FILE_MB)
        return as_camera(text.translate(str.maketrans(",;[]", "    ")).split(), path), None
    entry = read_json(path) if path.suffix.lower() == ".json" else read_yaml(path)
    if not isinstance(entry, Mapping):
        return as_camera(entry, path), None
    if size and (stated := (entry.get("width", size[0]), entry.get("height", size[1]))) != size:
        raise InputError("{}: is for pictures of {}×{}, but this one is {}×{}".format(path, *stated, *size))
    return camera_entry(entry, path)


def camera_entry(entry: object, source: object) -> tuple[np.ndarray, float | None]:
    if not isinstance(entry, Mapping):
        raise InputError(f"{source}: expected keys and values, with cam_K")
    with blaming(source, KeyError, ValueError, TypeError, OverflowError):
        values = (
            entry["cam_K"] if "cam_K" in entry else [entry["fx"], 0, entry["cx"], 0, entry["fy"], entry["cy"], 0, 0, 1]
        )
        stated = [value for key, value in entry.items() if re.fullmatch("depth.?scale", str(key), re.IGNORECASE)]
        mm_per_unit = float(stated[0]) if stated else None
        if mm_per_unit is not None and not 0 < mm_per_unit < np.inf:
            raise ValueError("depth_scale must be above 0")
    return as_camera(values, source), mm_per_unit
