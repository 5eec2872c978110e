"""Opening what a user gives as `DATA`, `DATA:SPLIT`, `DATA:SPLIT/half1` or `DATA:LIST.txt`."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from rgbd_rcnn.datasets.frame import Entry, Frame, Label
from rgbd_rcnn.datasets.scene_folders import find_scenes
from rgbd_rcnn.datasets.splits import HALVES, half, listed
from rgbd_rcnn.datasets.voc import image_sets, voc_entries
from rgbd_rcnn.errors import InputError


@dataclass(frozen=True)
class Dataset:
    """`source` is what the user typed. `name` says the same in characters that suit a folder's name."""

    source: str
    name: str
    frames: tuple[Frame, ...]

    @property
    def classes(self) -> tuple[Label, ...]:
        return tuple(sorted({label for frame in self.frames for label in frame.objects[1]}))

    def require_distinct_ids(self) -> None:
        """A results file tells frames apart by scene and image alone."""
        name, count = Counter(frame.name for frame in self.frames).most_common(1)[0]
        if count > 1:
            raise InputError(f"{self.source}: frame {name} is in several splits; choose one, as in DATA:test")


def open_dataset(source: str | Path) -> Dataset:
    root, selection = _split_source(str(source))
    split, _, last = selection.rpartition("/")
    entries = _select(root, split if last in HALVES else selection)
    if last in HALVES:
        # The other half could not be tested, and that should not come to light after the training.
        if len({entry.id for entry in entries}) < len(entries):
            raise InputError(
                f"{source}: its splits share frame numbers; choose one, as in DATA:{entries[0].split}/{last}"
            )
        entries = half(entries, last)
    if not entries:
        raise InputError(f"{source}: holds no frames")
    name = re.sub(r"[^\w.-]+", "_", f"{root.name}_{selection.removesuffix('.txt')[-60:]}").strip("_.")
    return Dataset(str(source), name, tuple(entry.load() for entry in entries))


def _split_source(source: str) -> tuple[Path, str]:
    """A folder's own name may hold colons, so the longest start that is a folder wins."""
    parts = source.split(":")
    for count in range(len(parts), 0, -1):
        if (start := ":".join(parts[:count])) and (folder := Path(start).expanduser()).is_dir():
            return folder.resolve(), ":".join(parts[count:])
    raise InputError(f"{parts[0]}: no such folder")


def _select(root: Path, selection: str) -> list[Entry]:
    if (root / "Annotations").is_dir():
        entries, splits = voc_entries(root), image_sets(root)
        if selection in splits:
            return listed(entries, splits[selection])
        names = list(splits)
    elif scenes := find_scenes(root):
        names = [scene.folder.parent.name for scene in scenes]
        chosen = [scene for scene in scenes if selection not in names or scene.folder.parent.name == selection]
        entries = [entry for scene in chosen for entry in scene.entries()]
    else:
        raise InputError(
            f"{root}: not a data set. Expected Annotations/ (VOC), or SPLIT/SCENE/ with scene_gt.json (BOP) "
            "or gt.yml (SIXD)"
        )
    if not selection or selection in names:
        return entries
    for path in (Path(selection).expanduser(), root / selection):
        if path.is_file():
            return listed(entries, path)
    choices = ", ".join([*sorted(set(names)), *HALVES])
    raise InputError(f"{root}: '{selection}' is neither a file that lists frames nor one of {choices}")
