"""Opening a data set."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from rgbd_rcnn.datasets.frame import Frame, Label, Numbering
from rgbd_rcnn.datasets.layout import Entry, gathered
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.datasets.sources import find_parts
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.progress import tracked

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    """`source` is what the user typed. `name` says the same in characters that suit a folder's name.

    `kind` names the format, and `splits` are all that its folders offer.
    """

    source: str
    name: str
    frames: tuple[Frame, ...]
    kind: str = ""
    splits: tuple[str, ...] = ()

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        return tuple(sorted({label for frame in self.frames for label in frame.objects[1]}))

    @cached_property
    def numbering(self) -> Numbering | None:
        """The ids for a results file, if the frames are all from one COCO file."""
        found = {frame.numbering for frame in self.frames}
        return found.pop() if len(found) == 1 else None

    @property
    def stated_units(self) -> set[float | None]:
        return {frame.mm_per_unit for frame in self.frames}

    def in_unit(self, mm_per_unit: float | None) -> Dataset:
        """With another unit for the depth files, if one is given."""
        if mm_per_unit is None:
            return self
        return replace(self, frames=tuple(replace(frame, mm_per_unit=mm_per_unit) for frame in self.frames))

    def thinned(self, most: int) -> Dataset:
        """With at most that many frames, evenly spaced."""
        kept = np.linspace(0, len(self.frames) - 1, min(most, len(self.frames)), dtype=int)
        return replace(self, frames=tuple(self.frames[index] for index in kept))

    def require_distinct_ids(self) -> None:
        """A results file tells frames apart by scene and image alone."""
        name, count = Counter(frame.name for frame in self.frames).most_common(1)[0]
        if count > 1:
            raise InputError(f"{self.source}: frame {name} is in several splits; choose one, as in DATA:test")


def open_dataset(source: str | Path, mm_per_unit: float | None = None, *, problems: Problems | None = None) -> Dataset:
    """`mm_per_unit` overrides the depth files' unit. Where `problems` are collected, the sound frames are returned."""
    problems = problems or Problems()
    parts = find_parts(str(source), problems)
    entries = gathered([partial(part.entries, problems) for part in parts], problems)
    if not entries and not problems.messages:
        raise InputError(f"{source}: holds no frames")
    if len({entry.id[0] is None for entry in entries}) > 1:
        raise InputError(f"{source}: cannot join a data set with numbered classes to one with named classes")
    frames = _load(entries, problems)
    name = re.sub(r"[^\w.-]+", "_", "_".join(part.name for part in parts)).strip("_.")
    kind = "+".join(dict.fromkeys(part.layout.kind for part in parts))
    splits = sorted({split for part in parts for split in part.layout.splits if split})
    dataset = Dataset(str(source), name.encode()[:150].decode(errors="ignore"), tuple(frames), kind, tuple(splits))
    _warn_of_look_alikes(dataset.classes)
    return dataset.in_unit(mm_per_unit)


def _load(entries: list[Entry], problems: Problems) -> list[Frame]:
    """A picture that is in two splits counts once."""
    frames: dict[Path, Frame] = {}
    for entry in tracked(entries, "Reading labels", len(entries)):
        with problems.noting():
            frame = entry.load()
            if (first := frames.setdefault(frame.colour_path, frame)) is not frame and _rows(first) != _rows(frame):
                raise InputError(f"{frame.colour_path}: is labelled in two ways; choose one, as in DATA:{entry.split}")
    return list(frames.values())


def _rows(frame: Frame) -> list[tuple[Label, list[float]]]:
    return sorted(zip(frame.labels, np.column_stack([frame.boxes, frame.ignored]).tolist(), strict=True))


def _warn_of_look_alikes(classes: Iterable[Label]) -> None:
    spellings = defaultdict(list)
    for label in classes:
        spellings[str(label).casefold()].append(repr(label))
    for names in spellings.values():
        if len(names) > 1:
            log.warning("%s differ only in letter case, and are separate classes.", " and ".join(names))
