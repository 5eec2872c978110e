"""The PASCAL VOC layout, with a `depth/` folder and a `cam_K.txt` where there is depth."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from rgbd_rcnn.datasets.camera import read_camera
from rgbd_rcnn.datasets.frame import Entry, Frame, checked_objects, class_name
from rgbd_rcnn.datasets.images import COLOUR_SUFFIXES, DEPTH_SUFFIXES, files_by_stem, picture_size
from rgbd_rcnn.errors import InputError, blaming


def image_sets(root: Path) -> dict[str, Path]:
    return files_by_stem(root / "ImageSets", (".txt",)) | files_by_stem(root / "ImageSets/Main", (".txt",))


def voc_entries(root: Path) -> list[Entry]:
    colours, depths = files_by_stem(root / "JPEGImages", COLOUR_SUFFIXES), files_by_stem(root / "depth", DEPTH_SUFFIXES)
    camera = read_camera(root / "cam_K.txt")[0] if (root / "cam_K.txt").exists() else None
    return [
        Entry((None, stem), "", partial(_frame, path, colours.get(stem), depths.get(stem), camera))
        for stem, path in sorted(files_by_stem(root / "Annotations", (".xml",)).items())
    ]


def _frame(labels: Path, colour: Path | None, depth: Path | None, camera: np.ndarray | None) -> Frame:
    if colour is None:
        raise InputError(f"{labels}: its picture is missing from {labels.parents[1] / 'JPEGImages'}")
    size = picture_size(colour)
    with blaming(labels, ElementTree.ParseError, ValueError, LookupError):
        annotation = ElementTree.parse(labels).getroot()
        if annotation.tag != "annotation":
            raise ValueError(f"starts with <{annotation.tag}>, not <annotation>")
        stated = tuple(round(float(annotation.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
        if all(stated) and stated != size:
            raise ValueError("its boxes are for a {}×{} picture, but {} is {}×{}".format(*stated, colour.name, *size))
        objects = checked_objects([_object(element, size) for element in annotation.findall("object")], size, labels)
    return Frame((None, labels.stem), colour, depth, None, camera, size[0], size[1], *objects)


def _object(element: ElementTree.Element, size: tuple[int, int]) -> tuple[str, tuple[float, ...], bool]:
    """VOC counts pixels from 1, and includes the last one."""
    name = class_name(_text(element, "name"))
    x1, y1, x2, y2 = (float(_text(element, f"bndbox/{corner}")) for corner in ("xmin", "ymin", "xmax", "ymax"))
    if min(x1, y1) >= 0 and max(x2, y2) <= 1 and x1 < x2:
        raise ValueError(f"the box of '{name}' is in fractions of the picture; VOC needs pixels")
    if x1 > size[0] or y1 > size[1] or min(x2, y2) <= 0:
        raise ValueError("the box of '{}' lies outside the {}×{} picture".format(name, *size))
    difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "true")
    return name, (x1 - 1, y1 - 1, x2, y2), difficult


def _text(element: ElementTree.Element, path: str) -> str:
    if not (text := (element.findtext(path) or "").strip()):
        raise ValueError(f"an <object> has no {path}")
    return text
