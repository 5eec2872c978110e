"""Decoding colour and depth files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from rgbd_rcnn.depth.fill import with_zero_holes
from rgbd_rcnn.errors import InputError, blaming

COLOUR_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".npy")
PLAUSIBLE_MEDIAN_MM = (20, 100_000)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with blaming(path, ValueError, SyntaxError, EOFError, Image.DecompressionBombError), path.open("rb") as file:
        try:
            yield Image.open(file)
        except UnidentifiedImageError:
            raise InputError(f"{path}: not a picture, or a damaged one") from None


def picture_size(path: Path) -> tuple[int, int]:
    """Width and height as shown, after any EXIF rotation. Only the header is read."""
    with _opened(path) as image:
        # PNG's own getexif would decode the whole file to look for a late EXIF chunk.
        turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
        return (image.height, image.width) if turned and image.format != "TIFF" else image.size


def check_picture(path: Path) -> None:
    """Finds a truncated or damaged file, more quickly than decoding it."""
    with _opened(path) as image:
        if image.format == "PNG":
            image.verify()
        else:
            image.draft(None, (1, 1))
            image.load()


def read_colour(path: Path) -> np.ndarray:
    """(H, W, 3) uint8 RGB."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            raise InputError(f"{path}: has one channel of more than 8 bits, like depth; expected a colour picture")
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def read_depth(path: Path, mm_per_unit: float | None, size: tuple[int, int]) -> np.ndarray:
    """(H, W) float32 millimetres, with 0 for holes. `size` is the colour picture's width and height.

    Where the unit is not stated, integers are millimetres and floats are metres.
    """
    stored = _stored_depth(path)
    if stored.ndim != 2 or stored.dtype.itemsize < 2 or stored.dtype.kind not in "uif":
        raise InputError(f"{path}: saved as an 8-bit or colour picture; depth needs one channel of 16 bits or floats")
    if stored.shape[::-1] != size:
        found, wanted = ("{}×{}".format(*sides) for sides in (stored.shape[::-1], size))
        raise InputError(f"{path}: depth is {found} but its colour picture is {wanted}; they must be aligned")
    mm_per_unit = mm_per_unit or (1000 if stored.dtype.kind == "f" else 1)
    depth_mm = with_zero_holes(stored * float(mm_per_unit) if mm_per_unit != 1 else stored)
    check_depth_unit(depth_mm, f"{path}, at {mm_per_unit:g} mm per unit")
    return depth_mm


def depth_sample(depth_mm: np.ndarray) -> np.ndarray:
    """The valid values on a coarse grid."""
    grid = with_zero_holes(depth_mm[::8, ::8])
    return grid[grid > 0]


def check_depth_unit(depth_mm: np.ndarray, source: object) -> None:
    """Catches metres that were taken for millimetres, and the reverse."""
    sample = depth_sample(depth_mm)
    if sample.size and not PLAUSIBLE_MEDIAN_MM[0] <= (median := np.median(sample)) <= PLAUSIBLE_MEDIAN_MM[1]:
        raise InputError(f"{source}: the median depth is {median:g} mm, which cannot be right; check the unit")


def _stored_depth(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        with blaming(path, ValueError):
            stored = np.lib.format.read_array(io.BytesIO(path.read_bytes()), allow_pickle=False)
        return stored[..., 0] if stored.shape[2:] == (1,) else stored
    with _opened(path) as image:
        return np.asarray(image)


def files_by_stem(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    """Hidden files are skipped. Of two files with one stem, the earlier suffix wins."""
    paths = folder.iterdir() if folder.is_dir() else ()
    wanted = [path for path in paths if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    return {path.stem: path for path in sorted(wanted, key=lambda path: -suffixes.index(path.suffix.lower()))}
