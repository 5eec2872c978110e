"""Decoding colour and depth files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from rgbd_rcnn.depth.fill import with_zero_holes
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import read_bytes

COLOUR_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
# The last four cannot hold depth. They are listed so that such a file is refused by name.
DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".npy", ".dpt", ".jpg", ".jpeg", ".bmp", ".webp")
PLAUSIBLE_MEDIAN_MM = (20, 100_000)
MOST_MEGAPIXELS = 80
LONGEST_SIDE = 30_000

Size = tuple[int, int]
"""Width and height."""


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = f"{path}: the limit for a picture is {MOST_MEGAPIXELS} megapixels, and {LONGEST_SIDE:,} pixels a side"
    # Pillow's decoders raise whatever a damaged file happens to trip.
    with blaming(path, Exception), path.open("rb") as file:
        try:
            image = Image.open(file)
        except UnidentifiedImageError:
            raise InputError(f"{path}: not a picture, or a damaged one") from None
        except Image.DecompressionBombError:
            raise InputError(too_large) from None
        if image.width * image.height > MOST_MEGAPIXELS * 1e6 or max(image.size) > LONGEST_SIDE:
            raise InputError(too_large)
        yield image


def _orientation(image: Image.Image) -> int:
    # PNG's own getexif would decode the whole file to look for a late EXIF chunk, which browsers ignore too.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)


def _as_shown(image: Image.Image) -> Image.Image:
    if _orientation(image) != 1:
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _require_colour(image: Image.Image) -> None:
    if image.mode.startswith(("I", "F")):
        raise ValueError("has one channel of more than 8 bits, like depth; expected a colour picture")


def picture_size(path: Path) -> Size:
    """As shown, after any EXIF rotation. Only the header is read."""
    with _opened(path) as image:
        turned = _orientation(image) in (5, 6, 7, 8)
        return (image.height, image.width) if turned and image.format != "TIFF" else image.size


def check_picture(path: Path) -> None:
    """Finds a truncated or damaged colour file, more quickly than decoding it."""
    with _opened(path) as image:
        _require_colour(image)
        if image.format == "PNG":
            image.verify()
        else:
            image.draft(None, (1, 1))
            image.load()


def read_colour(path: Path) -> np.ndarray:
    """(H, W, 3) uint8 RGB."""
    with _opened(path) as image:
        _require_colour(_as_shown(image))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def read_depth(path: Path, mm_per_unit: float | None, size: Size) -> np.ndarray:
    """(H, W) float32 millimetres, with 0 for holes. `size` is the colour picture's width and height.

    Where the unit is not stated, integers are millimetres and floats are metres.
    """
    stored = _stored_depth(path)
    if stored.ndim != 2 or stored.dtype.itemsize < 2 or stored.dtype.kind not in "uif":
        raise InputError(f"{path}: saved as an 8-bit or colour picture; depth needs one channel of 16 bits or floats")
    if stored.shape[::-1] != size:
        found, wanted = ("{}×{}".format(*sides) for sides in (stored.shape[::-1], size))
        turned = ", after any EXIF rotation" if stored.shape == size else ""
        raise InputError(f"{path}: depth is {found} but its colour picture is {wanted}{turned}; they must be aligned")
    mm_per_unit = mm_per_unit or (1000 if stored.dtype.kind == "f" else 1)
    with np.errstate(over="ignore", invalid="ignore"):
        depth_mm = with_zero_holes(stored * np.float64(mm_per_unit) if mm_per_unit != 1 else stored)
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
    if path.suffix.lower() == ".dpt":
        return _read_dpt(path)
    if path.suffix.lower() == ".npy":
        # Mapping the file never unpickles, and takes no memory on the word of a damaged header.
        with blaming(f"{path} is not a whole array of numbers", Exception):
            stored = np.lib.format.open_memmap(path, "r")
        return stored[..., 0] if stored.shape[2:] == (1,) else stored
    with _opened(path) as image:
        return np.asarray(_as_shown(image))


def _read_dpt(path: Path) -> np.ndarray:
    """LINEMOD's own format: the numbers of rows and columns as int32, and then the values as uint16."""
    content = read_bytes(path)
    rows, columns = (int.from_bytes(content[start : start + 4], "little") for start in (0, 4))
    if len(content) != 8 + 2 * rows * columns:
        raise InputError(f"{path}: is truncated or damaged: its length does not suit {columns}×{rows} pixels")
    return np.frombuffer(content[8:], "<u2").reshape(rows, columns)
