"""COCO JSON: one file labels a split. Boxes are x, y, width and height of the pixel edges."""

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from rgbd_rcnn.datasets.beside import COLOUR_FOLDERS
from rgbd_rcnn.datasets.frame import Frame, Numbering, class_name
from rgbd_rcnn.datasets.images import Size
from rgbd_rcnn.datasets.layout import Entry, Layout, gathered, short_names
from rgbd_rcnn.datasets.listing import files_in, named_subfolders, path_parts, plain, subfolders
from rgbd_rcnn.datasets.loader import Loader
from rgbd_rcnn.datasets.objects import MALFORMED, Object, corner_and_size, inside, require_pixels, require_size
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import read_head, read_json

_LISTS = ("images", "annotations", "categories")
_SPLIT_NAMES = "(train|val|valid|test)"
_KEYS = frozenset(
    (*_LISTS, "id", "name", "file_name", "width", "height", "image_id", "category_id", "bbox", "iscrowd", "ignore")
)


class _File:
    def __init__(self, path: Path, split: str, loader: Loader) -> None:
        self.path, self.split, self._loader = path, split, loader

    def entries(self) -> list[Entry]:
        content = read_json(self.path, _needed)
        if not isinstance(content, dict) or not all(isinstance(content.get(key), list) for key in _LISTS):
            raise InputError(f"{self.path}: not COCO labels, which have the lists {', '.join(_LISTS)}")
        images = self._by_id(content["images"], "image", "file_name")
        categories = self._by_id(content["categories"], "category", "name")
        rows: dict[str, dict[str, Any]] = {key: {} for key in images}
        in_use = set()
        for number, row in enumerate(content["annotations"], 1):
            with self._loader.problems.noting(), blaming(f"{self.path}: annotation {number}", *MALFORMED):
                if str(row["image_id"]) not in rows:
                    raise ValueError(f"no image has the id {row['image_id']!r}")
                rows[str(row["image_id"])][f"annotation {number}"] = row
                in_use.add(str(row.get("category_id")))
        with blaming(self.path, ValueError):
            # Roboflow adds an unused category, often of the same name as a real one.
            classes = {
                key: class_name(str(categories[key]["name"])) for key in sorted(categories, key=in_use.__contains__)
            }
        names = short_names([_stem_path(str(image["file_name"])) for image in images.values()])
        numbering = Numbering(
            {image["id"]: name for image, name in zip(images.values(), names, strict=True)},
            {categories[key]["id"]: name for key, name in classes.items()},
        )
        self._require_one_id_each(numbering.frames)
        load = partial(self._frame, classes, numbering)
        return [
            Entry((None, name), self.split, partial(load, name, image, rows[key]))
            for name, (key, image) in zip(names, images.items(), strict=True)
        ]

    def _by_id(self, items: list[Any], kind: str, name_key: str) -> dict[str, dict[str, Any]]:
        table: dict[str, dict[str, Any]] = {}
        for number, item in enumerate(items, 1):
            with self._loader.problems.noting(), blaming(f"{self.path}: {kind} {number}", *MALFORMED):
                if not all(isinstance(item[key], int | str) for key in ("id", name_key)):
                    raise ValueError(f"its id and {name_key} must be whole numbers or text")
                if table.setdefault(str(item["id"]), item) != item:
                    raise ValueError(f"another {kind} has the id {item['id']!r} too")
        return table

    def _require_one_id_each(self, names: Mapping[int | str, str]) -> None:
        ids: dict[str, int | str] = {}
        for image_id, name in names.items():
            if (other := ids.setdefault(name, image_id)) != image_id:
                self._loader.problems.note(InputError(f"{self.path}: images {other} and {image_id} are both '{name}'"))

    def _frame(
        self, classes: Mapping[str, str], numbering: Numbering, name: str, image: dict[str, Any], rows: dict[str, Any]
    ) -> Frame:
        def read_rows(size: Size) -> dict[str, Any]:
            require_size(image.get("width"), image.get("height"), size)
            return rows

        source = f"{self.path}, image {image['file_name']!r}"
        if not (colour := self._picture(str(image["file_name"]))):
            raise InputError(f"{source}: its picture is missing from {self._picture_folders[0]}")
        frame = self._loader.frame((None, name), colour, source, read_rows, partial(_object, classes))
        return replace(frame, numbering=numbering)

    @cached_property
    def _picture_folders(self) -> list[Path]:
        """The likeliest first. COCO's own `minival2014` and `valminusminival2014` are parts of `val2014`."""
        root, split = self._loader.root, re.sub(r".*mini(?=val\d)", "", self.split).lower()
        own = [] if self.path.parent.name.lower() == "annotations" else [self.path.parent]
        tops = [*(top for home in (*own, root) for top in named_subfolders(home, *COLOUR_FOLDERS, "data")), *own, root]
        of_split = [folder for top in tops for folder in named_subfolders(top, split)]
        below = [top for folder in of_split for top in named_subfolders(folder, *COLOUR_FOLDERS, "data")]
        return list(dict.fromkeys([*below, *of_split, *tops]))

    def _picture(self, file_name: str) -> Path | None:
        """A path from another machine is cut from the left until it fits."""
        *folders, name = path_parts(file_name) or [""]
        for start in range(len(folders) + 1):
            for top in self._picture_folders:
                if path := self._loader.listings.file(top.joinpath(*folders[start:]), name):
                    return path
        return self._loader.listings.file(Path("/", *folders), name) if file_name.startswith("/") else None


def coco_layout(root: Path, problems: Problems) -> Layout | None:
    loader = Loader(root, problems)
    files = [_File(path, _split(path, root), loader) for path in _label_files(root)]
    if not files:
        return None
    splits = {
        split: partial(gathered, [file.entries for file in files if file.split == split], problems)
        for split in {file.split for file in files}
    }
    return Layout("COCO", partial(gathered, [file.entries for file in files], problems), splits)


def _label_files(root: Path) -> list[Path]:
    """Captions, keypoints, detections and cameras come as JSON too."""
    apart = _json_files(named_subfolders(root, "annotations"))
    if instances := [path for path in apart if path.name.lower().startswith("instances")]:
        return instances + [path for path in apart if re.fullmatch(_SPLIT_NAMES, path.stem.lower())]
    if apart := apart or [path for path in _json_files([root]) if _may_be_labels(path)]:
        return apart
    return [path for path in _json_files(subfolders(root)) if _may_be_labels(path)]


def _json_files(folders: Iterable[Path]) -> list[Path]:
    return [path for folder in folders for path in files_in(folder) if path.suffix.lower() == ".json"]


def _may_be_labels(path: Path) -> bool:
    """A usual name is enough, so that a damaged file is refused and not passed over."""
    if path.stem.lower().endswith("_results"):
        return False
    if re.search(f"annotation|coco|instances|^(result|labels)$|^{_SPLIT_NAMES}$", path.stem.lower()):
        return True
    return bool(re.search(rb'"(images|annotations|categories|licenses)"\s*:\s*\[', read_head(path)))


def _split(path: Path, root: Path) -> str:
    if path.parent == root or path.parent.name.lower() == "annotations":
        return plain(re.sub("^instances_", "", path.stem, flags=re.IGNORECASE))
    return plain(path.parent.name)


def _needed(entry: dict[str, Any]) -> dict[str, Any]:
    """Outlines are dropped as they are parsed, because they would take most of the memory. An id of 7.0 is 7."""
    return {
        name: int(value) if type(value) is float and value.is_integer() else value
        for key, value in entry.items()
        if (name := sys.intern(key.lower())) in _KEYS
    }


def _stem_path(file_name: str) -> str:
    return plain(re.sub(r"\.\w+$", "", "/".join(path_parts(file_name))))


def _object(classes: Mapping[str, str], row: dict[str, Any], size: Size) -> Object:
    if (label := classes.get(str(row["category_id"]))) is None:
        raise ValueError(f"no category has the id {row['category_id']!r}")
    x, y, width, height = corner_and_size(row["bbox"])
    edges = (x, y, x + width, y + height)
    require_pixels(label, edges)
    return inside(Object(label, edges, any(float(row.get(flag) or 0) for flag in ("iscrowd", "ignore"))), size)
