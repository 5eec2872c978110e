"""What a YOLO folder says of itself, in `data.yaml` or in a list of classes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rgbd_rcnn.datasets.camera import CAMERA_FILES
from rgbd_rcnn.datasets.frame import class_name
from rgbd_rcnn.datasets.listing import files_in
from rgbd_rcnn.datasets.objects import MALFORMED, whole_number
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import MOST_SMALL_FILE_MB, read_lines, read_yaml


class Description(NamedTuple):
    """`splits` gives each split's folders or lists, as they were written."""

    path: Path
    classes: Mapping[int, str]
    splits: Mapping[str, list[str]]
    has_keypoints: bool = False


def read_description(root: Path, label_folders: Sequence[Path]) -> Description:
    paths = [path for path in files_in(root) if path.suffix.lower() in (".yaml", ".yml")]
    paths = [path for path in paths if path.stem.lower() == "data"] or paths
    found = [entry for path in paths if path.name not in CAMERA_FILES and (entry := _from_yaml(path))]
    found = found or [
        _from_list(path)
        for folder in dict.fromkeys([root, root / "labels", *label_folders])
        for path in files_in(folder)
        if path.name.lower() == "classes.txt" or path.suffix.lower() in (".names", ".labels")
    ]
    if not found:
        raise InputError(f"{root}: YOLO labels need their classes' names, in classes.txt or as `names` in data.yaml")
    for other in found[1:]:
        if other.classes != found[0].classes:
            raise InputError(f"{found[0].path} and {other.path} name different classes; keep one")
    return found[0]


def _from_yaml(path: Path) -> Description | None:
    content = read_yaml(path, as_text=True)
    content = {key.lower(): value for key, value in content.items()} if isinstance(content, dict) else {}
    if "names" not in content:
        return None
    with blaming(path, *MALFORMED):
        classes = _classes(content["names"])
        if whole_number(content.get("nc", len(classes))) != len(classes):
            raise ValueError(f"nc is {content['nc']}, but there are {len(classes)} names")
    stated = {name: content[name] for name in ("train", "val", "valid", "test") if content.get(name)}
    splits = {name: list(map(str, value if isinstance(value, list) else [value])) for name, value in stated.items()}
    return Description(path, classes, splits, "kpt_shape" in content)


def _classes(names: Any) -> dict[int, str]:
    table = dict(enumerate(names)) if isinstance(names, list) else names
    if not isinstance(table, dict) or not all(isinstance(name, str) for name in table.values()):
        raise ValueError("`names` must be a list of names, or numbers with their names")
    return {whole_number(number): class_name(name) for number, name in table.items()}


def _from_list(path: Path) -> Description:
    lines = read_lines(path, MOST_SMALL_FILE_MB)
    for expected, number in enumerate(lines, 1):
        if number != expected:
            raise InputError(f"{path}, line {expected}: is blank, so the later classes' numbers are unclear")
    return Description(path, _classes(list(lines.values())), {})
