"""What a user may give as `DATA`: a folder with a selection, one of py-faster-rcnn's names, or several joined by +."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from rgbd_rcnn.datasets.coco import coco_layout
from rgbd_rcnn.datasets.layout import Entry, Layout
from rgbd_rcnn.datasets.linemod import linemod_layout
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.datasets.scene_folders import scene_layout
from rgbd_rcnn.datasets.splits import HALVES, half, listed
from rgbd_rcnn.datasets.sunrgbd import sunrgbd_layout
from rgbd_rcnn.datasets.voc import devkit_layout, voc_layout
from rgbd_rcnn.datasets.votenet import votenet_layout
from rgbd_rcnn.datasets.yolo import yolo_layout
from rgbd_rcnn.errors import InputError

DATA_FOLDERS = (Path("data"), Path(__file__).resolve().parents[3] / "data")
SCENE_RANGE = re.compile(r"scenes(\d{1,9})-(\d{1,9})")
_READERS = (
    scene_layout,
    votenet_layout,
    sunrgbd_layout,
    linemod_layout,
    voc_layout,
    yolo_layout,
    coco_layout,
    devkit_layout,
)


class Part(NamedTuple):
    """`name` is for people, and `selection` is what follows the colon."""

    name: str
    root: Path
    layout: Layout
    selection: str

    def entries(self, problems: Problems) -> list[Entry]:
        split, _, last = self.selection.rpartition("/")
        if not _narrows(last):
            return self._selected(self.selection, problems)
        entries = self._replace(selection=split).entries(problems)
        if scenes := SCENE_RANGE.fullmatch(last):
            first, final = map(int, scenes.groups())
            return [entry for entry in entries if entry.id[0] is not None and first <= entry.id[0] <= final]
        # The other half could not be tested, and that should not come to light after the training.
        if len({entry.id for entry in entries}) < len(entries):
            raise InputError(
                f"{self.root}: its splits share frame names; choose one, as in DATA:{entries[0].split}/{last}"
            )
        return half(entries, last)

    def offers(self, selection: str) -> bool:
        split, _, last = selection.rpartition("/")
        if _narrows(last):
            return self.offers(split)
        return not selection or selection in self.layout.splits or bool(_list_file(self.root, selection))

    def _selected(self, selection: str, problems: Problems) -> list[Entry]:
        if not selection:
            return self.layout.entries()
        if selection in self.layout.splits:
            return self.layout.splits[selection]()
        if path := _list_file(self.root, selection):
            return listed(self.layout.entries(), path, problems)
        choices = ", ".join([*sorted(filter(None, self.layout.splits))[:30], *HALVES])
        raise InputError(f"{self.root}: '{selection}' is neither a file that lists frames nor one of {choices}")


def _narrows(word: str) -> bool:
    return word in HALVES or bool(SCENE_RANGE.fullmatch(word))


def recognise(root: Path, problems: Problems) -> Layout | None:
    return next(filter(None, (reader(root, problems) for reader in _READERS)), None)


def find_parts(source: str, problems: Problems) -> list[Part]:
    """A name may hold a + itself, so the longest start that makes sense wins."""
    pieces = source.split("+")
    parts: list[Part] = []
    while pieces:
        for count in range(len(pieces), 0, -1):
            text = "+".join(pieces[:count])
            if parts and parts[-1].selection and text and parts[-1].offers(text):
                part: Part | None = parts[-1]._replace(name=text, selection=text)
            else:
                part = _part(text, problems)
            if part and (count == 1 or part.offers(part.selection)):
                break
        if part is None:
            raise InputError(f"{pieces[0].split(':')[0]}: no such folder")
        parts.append(part)
        del pieces[:count]
    return parts


def _part(text: str, problems: Problems) -> Part | None:
    if found := _folder_and_selection(text):
        name = f"{found[0].name}_{found[1].removesuffix('.txt')[-60:]}"
    elif found := _old_name(text):
        name = text
    else:
        return None
    if not (layout := recognise(found[0], problems)):
        raise InputError(
            f"{found[0]}: not a data set. Expected Annotations/*.xml (VOC), images/ with labels/*.txt (YOLO), "
            "a COCO .json, SPLIT/SCENE/ with scene_gt.json (BOP) or gt.yml (SIXD), OBJECT/data/*.rot (LINEMOD), "
            "or SUN RGB-D"
        )
    return Part(name, found[0], layout, found[1])


def _folder_and_selection(text: str) -> tuple[Path, str] | None:
    """A folder's own name may hold colons, so the longest start that is a folder wins."""
    words = text.split(":")
    for count in range(len(words), 0, -1):
        if os.path.isdir(folder := os.path.expanduser(":".join(words[:count]))):
            return Path(folder).resolve(), ":".join(words[count:])
    return None


def _old_name(text: str) -> tuple[Path, str] | None:
    """`voc_2007_trainval` or `coco_2014_minival`, where py-faster-rcnn looks for them. A half may follow."""
    if not (match := re.fullmatch(r"(voc|coco)_(\d{4})_([\w-]+)(?:[:/](half[12]))?", text)):
        return None
    kind, year, split, which = match.groups()
    places = [f"VOCdevkit{year}/VOC{year}", f"VOCdevkit/VOC{year}"] if kind == "voc" else ["coco"]
    selection = (split if kind == "voc" else split + year) + (f"/{which}" if which else "")
    for root in (folder / place for folder in DATA_FOLDERS for place in places):
        if root.is_dir():
            return root.resolve(), selection
    raise InputError(f"{text}: expected its data set in {' or '.join(f'data/{place}' for place in places)}")


def _list_file(root: Path, selection: str) -> Path | None:
    return next(filter(os.path.isfile, (Path(os.path.expanduser(selection)), root / selection)), None)
