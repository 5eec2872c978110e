"""PASCAL VOC: an XML file for each picture. A VOCdevkit holds such a folder for each year."""

import re
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from rgbd_rcnn.datasets.beside import COLOUR_FOLDERS, colour_pictures
from rgbd_rcnn.datasets.frame import Frame, class_name
from rgbd_rcnn.datasets.images import Size
from rgbd_rcnn.datasets.layout import Entry, Layout, Listing, gathered
from rgbd_rcnn.datasets.listing import files_by_stem, named_subfolders, plain, subfolders
from rgbd_rcnn.datasets.loader import Loader
from rgbd_rcnn.datasets.objects import Object, inside, numbered, require_pixels, require_size
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.datasets.splits import listed
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import MOST_SMALL_FILE_MB, read_bytes


class _Folder:
    """The labels are in `Annotations/`, or among the pictures."""

    def __init__(self, path: Path, split: str, loader: Loader) -> None:
        self.path, self.split, self._loader = path, split, loader
        self._pictures = next(iter(named_subfolders(path, *COLOUR_FOLDERS)), path)
        self.labels = self._label_files()

    def entries(self) -> list[Entry]:
        colours = colour_pictures(self._pictures)
        return [
            Entry((None, stem), self.split, partial(self._frame, stem, colours.get(stem)))
            for stem in sorted(self.labels)
        ]

    def image_sets(self) -> dict[str, Listing]:
        sets = named_subfolders(self.path, "imagesets")
        folders = [*sets, *(main for folder in sets for main in named_subfolders(folder, "main"))]
        paths = {name: path for folder in folders for name, path in files_by_stem(folder, (".txt",)).items()}
        return {name: partial(self._listed, path) for name, path in paths.items()}

    def _listed(self, path: Path) -> list[Entry]:
        return listed(self.entries(), path, self._loader.problems)

    def _label_files(self) -> dict[str, Path]:
        for folder in named_subfolders(self.path, "annotations", "labels"):
            if labels := files_by_stem(folder, (".xml",)):
                return labels
        labels = files_by_stem(self._pictures, (".xml",))
        return labels if labels and labels.keys() & colour_pictures(self._pictures).keys() else {}

    def _frame(self, stem: str, colour: Path | None) -> Frame:
        labels = self.labels[stem]
        if colour is None:
            raise InputError(f"{labels}: its picture is missing from {self._pictures}")
        return self._loader.frame((None, stem), colour, labels, partial(_elements, labels), _object)


def voc_layout(root: Path, problems: Problems) -> Layout | None:
    whole = _Folder(root, "", Loader(root, problems))
    return Layout("VOC", whole.entries, whole.image_sets()) if whole.labels else None


def devkit_layout(root: Path, problems: Problems) -> Layout | None:
    """A folder of VOC folders. Each is a split, and a year's image sets have names such as `voc_2007_trainval`."""
    loader, home = Loader(root, problems), next(iter(named_subfolders(root, "vocdevkit")), root)
    parts = [part for path in subfolders(home) if (part := _Folder(path, plain(path.name), loader)).labels]
    if not parts:
        return None
    splits = parts[0].image_sets() if len(parts) == 1 else {}
    for part in parts:
        prefix = re.sub(r"^voc(?=\d+$)", "voc_", part.split, flags=re.IGNORECASE)
        splits |= {part.split: part.entries} | {f"{prefix}_{name}": kept for name, kept in part.image_sets().items()}
    return Layout("VOC", partial(gathered, [part.entries for part in parts], problems), splits)


def _elements(path: Path, size: Size) -> dict[str, ElementTree.Element]:
    annotation = ElementTree.fromstring(read_bytes(path, MOST_SMALL_FILE_MB))
    for element in annotation.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if annotation.tag != "annotation":
        raise ValueError(f"starts with <{annotation.tag}>, not <annotation>")
    width, height = (annotation.findtext(f"size/{side}", "").strip() for side in ("width", "height"))
    require_size(width, height, size)
    return numbered([*annotation.findall("object"), *annotation.findall("objects/object")])


def _object(element: ElementTree.Element, size: Size) -> Object:
    """VOC counts pixels from 1, and includes the last one."""
    name = class_name(_text(element, "name"))
    x1, y1, x2, y2 = (float(_text(element, f"bndbox/{corner}")) for corner in ("xmin", "ymin", "xmax", "ymax"))
    require_pixels(name, (x1, y1, x2, y2))
    if x2 <= x1 - 1 or y2 <= y1 - 1:
        raise ValueError(f"the box of '{name}' is inverted")
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "1.0", "true", "yes")
    return inside(Object(name, (x1 - 1, y1 - 1, x2, y2), difficult), size)


def _text(element: ElementTree.Element, path: str) -> str:
    if not (text := element.findtext(path, "").strip()):
        raise ValueError(f"has no {path}")
    return text
