"""Choosing some of a data set's frames: by a list, or as a random half."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from rgbd_rcnn.datasets.frame import frame_name
from rgbd_rcnn.datasets.images import COLOUR_SUFFIXES
from rgbd_rcnn.datasets.layout import Entry
from rgbd_rcnn.datasets.listing import path_parts, plain
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import read_lines

HALVES = ("half1", "half2")
DEEPEST_PATH = 10


def half(entries: list[Entry], which: str) -> list[Entry]:
    """The order is a hash of each frame's name, so every machine, seed and NumPy version agrees on the halves."""
    ranked = sorted(entries, key=lambda entry: hashlib.sha256(_full_name(entry).encode()).digest())
    chosen = set(map(_full_name, ranked[HALVES.index(which) :: 2]))
    return [entry for entry in entries if _full_name(entry) in chosen]


def listed(entries: list[Entry], path: Path, problems: Problems) -> list[Entry]:
    """The frames that a file names, one a line. A frame that is named twice counts once."""
    by_name = defaultdict(list)
    for entry in entries:
        by_name[frame_name(entry.id)].append(entry)
        by_name[_full_name(entry)].append(entry)
    chosen = {}
    for number, line in read_lines(path).items():
        with problems.noting():
            name = plain(line)
            matches = by_name.get(name) or by_name.get(_usual_spelling(name)) or _at_path(name, by_name)
            if not matches:
                raise InputError(f"{path}, line {number}: the data set has no labelled frame {name[:200]!r}")
            if len(matches) > 1:
                raise InputError(
                    f"{path}, line {number}: '{name}' is in several splits; write {_full_name(matches[0])}"
                )
            chosen[_full_name(matches[0])] = matches[0]
    return list(chosen.values())


def _full_name(entry: Entry) -> str:
    return f"{entry.split}/{frame_name(entry.id)}"


def _stem_parts(name: str) -> list[str]:
    stem, dot, suffix = name.rpartition(".")
    return path_parts(stem if (dot + suffix).lower() in COLOUR_SUFFIXES else name)


def _usual_spelling(name: str) -> str:
    """Drops a picture's suffix, and pads scene and image numbers: `2\\3.png` is `000002/000003`."""
    parts = _stem_parts(name)
    return "/".join(part.lstrip("0").zfill(6) if len(parts) > 1 and part.isdecimal() else part for part in parts)


def _at_path(name: str, by_name: Mapping[str, list[Entry]]) -> list[Entry]:
    """The frames that a picture's path leads to, wherever the data set was when the list was written."""
    parts = _stem_parts(name)[-DEEPEST_PATH:]
    for start in range(1, len(parts)):
        matches = by_name.get("/".join(parts[start:]), [])
        if found := [entry for entry in matches if not entry.split or entry.split in parts]:
            return found
    return []
