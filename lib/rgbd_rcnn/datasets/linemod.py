"""The original LINEMOD files. They give poses, so each box is that of the projected mesh."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from rgbd_rcnn.datasets.frame import Frame, FrameId, Label, class_name
from rgbd_rcnn.datasets.images import COLOUR_SUFFIXES, Size
from rgbd_rcnn.datasets.known import LINEMOD_CAMERA, LINEMOD_IDS, LINEMOD_SIZE
from rgbd_rcnn.datasets.layout import Entry, Layout, gathered
from rgbd_rcnn.datasets.listing import files_by_stem, plain, subfolders
from rgbd_rcnn.datasets.loader import Loader
from rgbd_rcnn.datasets.objects import Object, inside
from rgbd_rcnn.datasets.problems import Problems, once
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import MOST_SMALL_FILE_MB, read_lines

MM_PER_CM = 10
MM_PER_M = 1000


class _LinemodLoader(Loader):
    def calibration(self, colour: Path, size: Size) -> tuple[np.ndarray, float | None]:
        camera, mm_per_unit = super().calibration(colour, size)
        if camera is None and size != LINEMOD_SIZE:
            raise InputError(f"{self.root}: its pictures are not of LINEMOD's size, so it needs a cam_K.txt")
        return LINEMOD_CAMERA if camera is None else camera, mm_per_unit


class _ObjectFolder:
    def __init__(self, folder: Path, label: Label, loader: _LinemodLoader) -> None:
        self.folder, self._data, self._label, self._loader = folder, folder / "data", label, loader
        self._vertices_mm = once(self._read_vertices)

    def entries(self) -> list[Entry]:
        stems = self._loader.listings.by_stem(self._data, (*COLOUR_SUFFIXES, ".rot"))
        numbers = {match[1] for stem in stems if (match := re.fullmatch(r"(?:color|rot)(\d+)", stem))}
        return [
            Entry(self._id(int(number)), plain(self.folder.name), partial(self._frame, number))
            for number in sorted(numbers, key=int)
        ]

    def _id(self, number: int) -> FrameId:
        return (self._label, number) if isinstance(self._label, int) else (None, f"{self._label}/{number}")

    def _file(self, name: str) -> Path:
        return self._loader.listings.file(self._data, name) or self._data / name

    def _frame(self, number: str) -> Frame:
        rotation, translation = self._file(f"rot{number}.rot"), self._file(f"tra{number}.tra")
        if not (colour := self._loader.listings.by_stem(self._data, COLOUR_SUFFIXES).get(f"color{number}")):
            raise InputError(f"{rotation}: its picture is missing from {self._data}")

        def read_rows(size: Size) -> dict[str, np.ndarray]:
            points_mm = self._vertices_mm() @ _read_rotation(rotation).T + MM_PER_CM * _read_numbers(translation, 3)
            return {"the pose": points_mm @ self._loader.calibration(colour, size)[0].T}

        return self._loader.frame(self._id(int(number)), colour, translation, read_rows, self._object)

    def _object(self, projected: np.ndarray, size: Size) -> Object:
        """From (N, 3) homogeneous pixels. As in SIXD, the box takes in the whole pixels that the mesh reaches."""
        if not projected[:, 2].min() > 0:
            raise ValueError("the object is not in front of the camera; translations are in centimetres")
        pixels = np.rint(projected[:, :2] / projected[:, 2:])
        return inside(Object(self._label, [*pixels.min(axis=0), *pixels.max(axis=0) + 1]), size)

    def _read_vertices(self) -> np.ndarray:
        """(N, 3) millimetres. `transform.dat` takes `OLDmesh.ply` to where `mesh.ply` would be."""
        # trimesh is slow to import, and no other format needs it.
        from rgbd_rcnn.scenes.meshes import LIKELY_SIZES_MM, read_mesh

        path, transform = self.folder / "mesh.ply", np.eye(3, 4)
        if not path.exists() and (old := self.folder / "OLDmesh.ply").exists():
            path, transform = old, _read_numbers(self.folder / "transform.dat", 24)[1::2].reshape(3, 4)
        vertices_mm = np.asarray(read_mesh(path).vertices) @ transform[:, :3].T + MM_PER_M * transform[:, 3]
        if not LIKELY_SIZES_MM[0] <= (length := np.ptp(vertices_mm, axis=0).max()) <= LIKELY_SIZES_MM[1]:
            raise InputError(f"{path}: is {length:g} long, so it cannot be in millimetres")
        return vertices_mm


def linemod_layout(root: Path, problems: Problems) -> Layout | None:
    """Classes are LINEMOD's object ids, unless a folder has a name of its own. Then they are the folders' names."""
    folders = [folder for folder in (root, *subfolders(root)) if files_by_stem(folder / "data", (".rot", ".dpt"))]
    if not folders:
        return None
    names = [plain(folder.name) for folder in folders]
    ids = [LINEMOD_IDS.get(name.lower(), 0) for name in names]
    labels: list[Label] = [*ids] if all(ids) and len(set(ids)) == len(ids) else [class_name(name) for name in names]
    loader = _LinemodLoader(root, problems)
    splits = {
        name: _ObjectFolder(folder, label, loader).entries
        for name, folder, label in zip(names, folders, labels, strict=True)
    }
    return Layout("LINEMOD", partial(gathered, splits.values(), problems), splits)


def _read_numbers(path: Path, count: int) -> np.ndarray:
    """Those after the first line, which gives their shape."""
    with blaming(path, ValueError):
        numbers = np.array(" ".join([*read_lines(path, MOST_SMALL_FILE_MB).values()][1:]).split(), np.float64)
    if len(numbers) != count or not (abs(numbers) < 1e9).all():
        raise InputError(f"{path}: expected a line with the size, and then {count} numbers")
    return numbers


def _read_rotation(path: Path) -> np.ndarray:
    rotation = _read_numbers(path, 9).reshape(3, 3)
    if abs(rotation @ rotation.T - np.eye(3)).max() > 0.05:
        raise InputError(f"{path}: its nine numbers are not a rotation")
    return rotation
