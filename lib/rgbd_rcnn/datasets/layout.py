"""What a reader makes of a folder, before any picture is opened."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from rgbd_rcnn.datasets.frame import Frame, FrameId
from rgbd_rcnn.datasets.problems import Problems


class Entry(NamedTuple):
    """A frame that a reader has found. Only the entries that a split keeps are loaded."""

    id: FrameId
    split: str
    load: Callable[[], Frame]


Listing = Callable[[], list[Entry]]


class Layout(NamedTuple):
    """`kind` is the format's name. `entries` lists all the labelled frames."""

    kind: str
    entries: Listing
    splits: Mapping[str, Listing]


def gathered(listings: Iterable[Listing], problems: Problems) -> list[Entry]:
    entries = []
    for listing in listings:
        with problems.noting():
            entries += listing()
    return entries


def short_names(paths: Sequence[str]) -> list[str]:
    """Frames' names, from their paths without suffixes: the stem, unless two have the same."""
    stems = [path.rpartition("/")[2] for path in paths]
    counts = Counter(stems)
    return [stem if counts[stem] == 1 else path for stem, path in zip(stems, paths, strict=True)]
