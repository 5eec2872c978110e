"""YOLO: a text file for each picture, with a line for each object, in fractions of the picture's size."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rgbd_rcnn.datasets.beside import COLOUR_FOLDERS, DEPTH_FOLDERS, colour_pictures
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.images import Size
from rgbd_rcnn.datasets.layout import Entry, Layout, Listing, short_names
from rgbd_rcnn.datasets.listing import files_by_stem, named_subfolders, path_parts, plain, subfolders
from rgbd_rcnn.datasets.loader import Loader
from rgbd_rcnn.datasets.objects import Object, corner_and_size, inside, whole_number
from rgbd_rcnn.datasets.problems import Problems, once
from rgbd_rcnn.datasets.splits import listed
from rgbd_rcnn.datasets.yolo_description import Description, read_description
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import MOST_SMALL_FILE_MB, read_head, read_lines

FRACTIONS = (-1, 2)
"""Boxes may cross the picture's edges."""


class _Pair(NamedTuple):
    """`name` is the path within the split, without a suffix. One of the files may be missing."""

    split: str
    name: str
    colour: Path | None
    labels: Path | None


class _Reader:
    def __init__(self, root: Path, pairs: list[_Pair], problems: Problems) -> None:
        self._loader = Loader(root, problems)
        label_folders = sorted({pair.labels.parent for pair in pairs if pair.labels})
        self.description = once(partial(read_description, root, label_folders))
        by_split = defaultdict(list)
        for pair in pairs:
            by_split[pair.split].append(pair)
        self._pairs = [
            pair._replace(name=name)
            for group in by_split.values()
            if any(pair.labels for pair in group)
            for pair, name in zip(group, short_names([pair.name for pair in group]), strict=True)
        ]

    def entries(self, split: str | None = None) -> list[Entry]:
        return [self._entry(pair) for pair in self._pairs if split in (None, pair.split)]

    def splits(self) -> dict[str, Listing]:
        splits: dict[str, Listing] = {pair.split: partial(self.entries, pair.split) for pair in self._pairs}
        with self._loader.problems.noting():
            splits |= {name: partial(self._stated_split, name) for name in self.description().splits}
        return splits

    def _stated_split(self, name: str) -> list[Entry]:
        entries = []
        for place in self.description().splits[name]:
            # The path may be another machine's, and Roboflow's start with `../`.
            parts = [part for part in path_parts(place) if part != ".."]
            tails = [self._loader.root.joinpath(*parts[start:]) for start in range(len(parts) or 1)]
            path = next(filter(os.path.exists, tails), None)
            if path is None or self._is_elsewhere(path, parts):
                raise InputError(f"{self.description().path}: '{name}' is {place!r}, which is not in the data set")
            if path.is_file():
                entries += listed(self.entries(), path, self._loader.problems)
            else:
                folders = {pair.split for pair in self._pairs if pair.colour and pair.colour.is_relative_to(path)}
                entries += [
                    self._entry(pair) for pair in self._pairs if pair.split in folders and _may_be_in(pair, path)
                ]
        return entries

    def _is_elsewhere(self, path: Path, parts: list[str]) -> bool:
        """Every data set has an `images`, so `other/images` is not this one's merely because it ends so."""
        root = self._loader.root
        return path.parent == root and path.name.lower() in COLOUR_FOLDERS and parts[-2:-1] not in ([], [root.name])

    def _entry(self, pair: _Pair) -> Entry:
        return Entry((None, pair.name), pair.split, partial(self._frame, pair))

    def _frame(self, pair: _Pair) -> Frame:
        if pair.colour is None:
            raise InputError(f"{pair.labels}: its picture is missing")

        def read_rows(size: Size) -> dict[str, str]:
            lines = read_lines(pair.labels, MOST_SMALL_FILE_MB) if pair.labels else {}
            return {f"line {number}": line for number, line in lines.items()}

        return self._loader.frame(
            (None, pair.name),
            pair.colour,
            pair.labels,
            read_rows,
            lambda line, size: _object(self.description(), line, size),
        )


def yolo_layout(root: Path, problems: Problems) -> Layout | None:
    homes = {"": root} | {plain(folder.name): folder for folder in subfolders(root)}
    pairs = [pair for split, home in homes.items() for pair in _pairs_apart(home, split)]
    if not any(pair.labels for pair in pairs):
        pairs = [pair for split, home in homes.items() for pair in _pairs_together(home, split)]
    if not any(pair.labels for pair in pairs):
        return None
    reader = _Reader(root, pairs, problems)
    return Layout("YOLO", reader.entries, reader.splits())


def _may_be_in(pair: _Pair, folder: Path) -> bool:
    return pair.colour is None or pair.colour.is_relative_to(folder)


def _pairs_apart(home: Path, split: str) -> Iterator[_Pair]:
    """`labels/` mirrors `images/`. The split is the folder above them, or the first one below."""
    for top in named_subfolders(home, "labels")[:1]:
        pictures = next(iter(named_subfolders(home, *COLOUR_FOLDERS)), home / "images")
        colours, labels = _tree(pictures, colour_pictures), _tree(top, _label_files)
        for name in sorted(colours.keys() | labels.keys()):
            if name in colours or name.rpartition("/")[2].lower() != "classes":
                first, _, rest = name.partition("/")
                place = (first, rest) if rest and not split else (split, name)
                yield _Pair(*place, colours.get(name), labels.get(name))


def _pairs_together(home: Path, split: str) -> list[_Pair]:
    """Darknet and LabelImg put each text file beside its picture."""
    labels, colours = _label_files(home), colour_pictures(home)
    pairs = [_Pair(split, stem, path, labels.get(stem)) for stem, path in colours.items()]
    if labels.keys() & colours.keys():
        strays = {stem: path for stem, path in labels.items() if stem not in colours and _starts_with_a_box(path)}
        pairs += [_Pair(split, stem, None, path) for stem, path in strays.items()]
    return pairs


def _starts_with_a_box(path: Path) -> bool:
    """Tells labels that have lost their picture from lists, cameras and notes."""
    return bool(re.match(rb"\W*\d+([ \t]+[01]\.\d+){4}", read_head(path)))


def _label_files(folder: Path) -> dict[str, Path]:
    return files_by_stem(folder, (".txt",))


def _tree(folder: Path, by_stem: Callable[[Path], dict[str, Path]]) -> dict[str, Path]:
    """The files at any depth, by their paths without suffixes."""
    files = by_stem(folder)
    for child in subfolders(folder):
        if child.name not in DEPTH_FOLDERS and not folder.resolve().is_relative_to(child.resolve()):
            files |= {f"{plain(child.name)}/{name}": path for name, path in _tree(child, by_stem).items()}
    return files


def _is_outline(values: list[float]) -> bool:
    """Keypoints have a visibility of 2 among them, and a tracker's lines end in a score and a whole id."""
    return max(values) < FRACTIONS[1] and not (len(values) == 6 and values[-1] >= 1 and values[-1].is_integer())


def _object(description: Description, line: str, size: Size) -> Object:
    """After the class come the centre and the size, or an outline's corners."""
    first, *words = line.split()
    number, values = whole_number(first), [float(word) for word in words[: 4 if description.has_keypoints else None]]
    if number not in description.classes:
        raise ValueError(f"{description.path.name} has no class {number}; classes count from 0")
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"has {1 + len(words)} numbers; expected the class, the centre's x and y, width and height")
    if not all(FRACTIONS[0] <= value <= FRACTIONS[1] for value in values):
        raise ValueError("the box must be in fractions of the picture, from 0 to 1")
    if len(values) > 4 and not _is_outline(values):
        raise ValueError("has more than a box, but is no outline. Keypoints need kpt_shape; scores are not labels.")
    if len(values) == 4:
        x, y, width, height = corner_and_size(values)
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    xs, ys = [value * size[0] for value in values[::2]], [value * size[1] for value in values[1::2]]
    # Rounding undoes that of the file's six decimals.
    edges = [round(edge, 2) for edge in (min(xs), min(ys), max(xs), max(ys))]
    return inside(Object(description.classes[number], edges), size)
