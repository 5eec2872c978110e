"""Camera intrinsics, in the forms that data sets store them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import read_json, read_text, read_yaml


def as_camera(values: object, source: object) -> np.ndarray:
    """The 3×3 matrix from nine numbers, row by row."""
    with blaming(source, ValueError, TypeError):
        camera = np.array(values, np.float64).ravel()
    if camera.size != 9 or not np.isfinite(camera).all() or min(camera[[0, 4]]) <= 0 or tuple(camera[6:]) != (0, 0, 1):
        raise InputError(f"{source}: intrinsics are nine numbers, row by row: fx 0 cx, 0 fy cy, 0 0 1")
    return camera.reshape(3, 3)


def read_camera(path: Path, size: tuple[int, int] | None = None) -> tuple[np.ndarray, float | None]:
    """The intrinsics, and the millimetres per depth unit if the file states them.

    Takes nine numbers as text, or JSON or YAML with `cam_K` or with `fx`, `fy`, `cx` and `cy`. A file that states
    a `width` and `height` must agree with `size`.
    """
    if path.suffix.lower() not in (".json", ".yml", ".yaml"):
        return as_camera(read_text(path).translate(str.maketrans(",;[]", "    ")).split(), path), None
    entry = read_json(path) if path.suffix.lower() == ".json" else read_yaml(path)
    if not isinstance(entry, Mapping):
        return as_camera(entry, path), None
    if size and (stated := (entry.get("width", size[0]), entry.get("height", size[1]))) != size:
        raise InputError("{}: is for pictures of {}×{}, but this one is {}×{}".format(path, *stated, *size))
    return camera_entry(entry, path)


def camera_entry(entry: Mapping, source: object) -> tuple[np.ndarray, float | None]:
    with blaming(source, KeyError, ValueError, TypeError):
        values = (
            entry["cam_K"] if "cam_K" in entry else [entry["fx"], 0, entry["cx"], 0, entry["fy"], entry["cy"], 0, 0, 1]
        )
        mm_per_unit = float(entry["depth_scale"]) if "depth_scale" in entry else None
        if mm_per_unit is not None and not 0 < mm_per_unit < np.inf:
            raise ValueError("depth_scale must be above 0")
    return as_camera(values, source), mm_per_unit
