"""Checking a frame's objects, whatever format they came in."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np

from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.datasets.images import Size
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.errors import blaming

MOST_BOXES = 5000
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, ParseError)
"""What reading a file of the wrong shape raises."""


class Object(NamedTuple):
    """`edges` are x1, y1, x2, y2 in pixels, not yet clipped."""

    label: Label
    edges: Sequence[float]
    ignored: bool = False


def checked_objects[Row](
    source: object,
    read_rows: Callable[[Size], Mapping[str, Row]],
    parse: Callable[[Row, Size], Object | None],
    size: Size,
    problems: Problems,
) -> tuple[np.ndarray, tuple[Label, ...], np.ndarray, tuple[int, ...]]:
    """A frame's `boxes`, `labels`, `ignored` and `rows`. Objects with no area in the picture are left out.

    `read_rows` gives what `source` says of each object, by its place there, such as "line 3".
    """
    objects, boxes, numbers = [], [], []
    with problems.noting(), blaming(source, *MALFORMED):
        rows = read_rows(size)
        if len(rows) > MOST_BOXES:
            raise ValueError(f"has {len(rows):,} boxes, and the limit for a frame is {MOST_BOXES:,}")
        for number, (place, row) in enumerate(rows.items()):
            try:
                found = parse(row, size)
                if found and not all(map(math.isfinite, found.edges)):
                    raise ValueError(f"the box of '{found.label}' is not a number")
            # Entering these two for every sound object would take longer than reading it.
            except Exception:
                with problems.noting(), blaming(f"{source}: {place}", *MALFORMED):
                    raise
            else:
                if found and (box := _part_in_picture(found.edges, size)):
                    objects.append(found)
                    boxes.append(box)
                    numbers.append(number)
    return (
        np.array(boxes, np.float64).reshape(-1, 4),
        tuple(found.label for found in objects),
        np.array([found.ignored for found in objects], bool),
        tuple(numbers),
    )


def _part_in_picture(edges: Sequence[float], size: Size) -> Sequence[float] | None:
    x1, y1, x2, y2 = max(0, edges[0]), max(0, edges[1]), min(edges[2], size[0]), min(edges[3], size[1])
    return (x1, y1, x2, y2) if x1 < x2 and y1 < y2 else None


def numbered[Row](rows: Sequence[Row]) -> dict[str, Row]:
    return {f"object {number}": row for number, row in enumerate(rows, 1)}


def whole_number(value: Any) -> int:
    if not float(value).is_integer():
        raise ValueError(f"{value!r} is not a whole number")
    return value if type(value) is int else int(float(value))


def corner_and_size(box: object) -> tuple[float, float, float, float]:
    if not isinstance(box, list) or len(box) != 4:
        raise ValueError("a box must be four numbers: x, y, width and height")
    x, y, width, height = map(float, box)
    if min(width, height) < 0:
        raise ValueError(f"the box {box} is inverted: its width or height is negative")
    return x, y, width, height


def inside(found: Object, size: Size) -> Object:
    """A box that was drawn on a picture cannot miss it, so one that does is for another picture or in another unit."""
    x1, y1, x2, y2 = found.edges
    if x1 > size[0] or y1 > size[1] or min(x2, y2) < 0:
        raise ValueError("the box of '{}' lies outside the {}×{} picture".format(found.label, *size))
    return found


def require_pixels(label: Label, edges: Sequence[float]) -> None:
    x1, y1, x2, y2 = edges
    if min(x1, y1) >= 0 and max(x2, y2) <= 1 and x1 < x2:
        raise ValueError(f"the box of '{label}' is in fractions of the picture; this format needs pixels")


def require_size(width: Any, height: Any, size: Size) -> None:
    """Checks the size that a label file states, if it states one."""
    stated = (round(float(width or 0)), round(float(height or 0)))
    if all(stated) and stated != size:
        turned = ", after any EXIF rotation" if stated == size[::-1] else ""
        raise ValueError("its boxes are for a {}×{} picture, but the picture is {}×{}{}".format(*stated, *size, turned))
