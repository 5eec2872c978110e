"""Pre-computed planes. Each file is named by a hash of all that it was made from, so none can be stale."""

import hashlib
import io
import shutil
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import numpy as np

from rgbd_rcnn.datasets.cache import cache_root, known_digest, require_sound
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.depth.channels import FROM_COLOUR, NEED_CAMERA, Planes, depth_planes, encode_depth, encodings
from rgbd_rcnn.depth.stack import resize
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import short_hash, write_atomically
from rgbd_rcnn.progress import map_cached

_RECIPE = (
    "datasets/images.py",
    "datasets/rooms.py",
    "depth/channels.py",
    "depth/fill.py",
    "depth/hha.py",
    "depth/normals.py",
    "depth/planes.py",
)
_SHRINKING = ("datasets/images.py", "datasets/prepared.py", "depth/stack.py")
SPARED_BYTES = 5 * 10**9
"""Shrunk copies only save time, so they leave this much of the disk to the snapshots."""


def cache_folder() -> Path:
    return cache_root() / "depth"


def prepare(frames: Sequence[Frame], channels: Sequence[str]) -> int:
    """Checks every file that these channels need, and writes the depth files that are missing. Returns how many."""

    def prepare_frame(frame: Frame) -> int:
        require_sound(frame.colour_path)
        if "raw" in channels:
            require_sound(frame.required_depth_path(), lambda _: frame.read_depth(), short_hash(_reading(frame)))
        paths = prepared_paths(frame, channels)
        return len([_compute(frame, name, path) for name, path in paths.items() if not path.exists()])

    return sum(map_cached(prepare_frame, frames, "Preparing frames"))


def load_planes(frame: Frame, channels: Sequence[str], scale: float = 1) -> Planes:
    """At any other `scale`, they are resized once and kept in the cache."""
    load = partial(_whole_plane, frame) if scale == 1 else partial(_shrunk_plane, frame, scale)
    colour = load("rgb") if set(channels) & set(FROM_COLOUR) else np.empty(0)
    planes = dict.fromkeys(FROM_COLOUR, colour) | depth_planes(channels, load)
    return {name: planes[name] for name in channels}


def prepared_channels(channels: Sequence[str]) -> list[str]:
    """Raw depth is read from the data set itself."""
    return [name for name in encodings(channels) if name != "raw"]


def prepared_paths(frame: Frame, channels: Sequence[str]) -> dict[str, Path]:
    return {name: _prepared_path(frame, name) for name in prepared_channels(channels)}


def fillable(depth_mm: np.ndarray, frame: Frame) -> np.ndarray:
    if not depth_mm.any():
        raise InputError(f"{frame.depth_path}: has no valid pixel")
    return depth_mm


def _prepared_path(frame: Frame, name: str) -> Path:
    camera = frame.required_camera(name).tolist() if name in NEED_CAMERA else None
    digest = hashlib.sha256(repr((_reading(frame), camera, known_digest(frame.required_depth_path()))).encode())
    return cache_folder() / f"{name}/{digest.hexdigest()[:32]}.npz"


def _reading(frame: Frame) -> tuple[object, ...]:
    """What decides how a depth file is read, besides its content."""
    return _code_digest(_RECIPE), type(frame).__name__, frame.mm_per_unit, frame.width, frame.height


@cache
def _code_digest(names: tuple[str, ...]) -> bytes:
    return hashlib.sha256(b"".join(files("rgbd_rcnn").joinpath(name).read_bytes() for name in names)).digest()


def _whole_plane(frame: Frame, name: str) -> np.ndarray:
    if name == "rgb":
        return frame.read_colour()
    if name == "raw":
        return frame.read_depth()
    path = _prepared_path(frame, name)
    return _read_or(path, partial(_compute, frame, name, path))


def _shrunk_plane(frame: Frame, scale: float, name: str) -> np.ndarray:
    """Pixels are picked, not blended, so that a sample is blended once, as a frame is in detection."""
    source = known_digest(frame.colour_path) if name == "rgb" else _prepared_path(frame, name).stem
    path = cache_root() / f"shrunk/{name}/{short_hash((_code_digest(_SHRINKING), source, scale))}.npz"

    def shrink() -> np.ndarray:
        plane = resize(_whole_plane(frame, name), scale, blend=False)
        with suppress(InputError, OSError):
            cache_root().mkdir(parents=True, exist_ok=True)
            if shutil.disk_usage(cache_root()).free > SPARED_BYTES:
                _write(path, plane)
        return plane

    return _read_or(path, shrink)


def _read_or(path: Path, make: Callable[[], np.ndarray]) -> np.ndarray:
    # zipfile raises whatever a damaged file happens to trip.
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return np.load(io.BytesIO(archive.read("plane.npy")))
    return make()


def _compute(frame: Frame, name: str, path: Path) -> np.ndarray:
    plane = encode_depth(name, fillable(frame.read_depth(), frame), frame.camera)
    _write(path, plane)
    return plane


def _write(path: Path, plane: np.ndarray) -> None:
    packed = io.BytesIO()
    # The fastest level is several times quicker than `np.savez_compressed`'s, for slightly larger files.
    with (
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("plane.npy", "w") as member,
    ):
        np.save(member, plane)
    write_atomically(path, packed.getvalue())
