"""Reading a user's folder of meshes."""

import io
import itertools
import re
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import QhullError
from trimesh import Trimesh
from trimesh.visual import ColorVisuals

from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.scenes.model import Model

SUFFIXES = (".ply", ".obj", ".stl")
MILLIMETRES_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
LIKELY_SIZES_MM = (5, 3000)
POSSIBLE_SIZES_MM = (1, 20000)


def read_models(folder: Path, unit: str | None) -> list[Model]:
    """In order of class id. Without a `unit` the meshes are taken as millimetres, if their sizes are likely."""
    if unit is not None and unit not in MILLIMETRES_PER_UNIT:
        raise InputError(f"--unit must be one of {', '.join(MILLIMETRES_PER_UNIT)}, not {unit!r}")
    with blaming(folder):
        paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != ".")
    if not paths:
        raise InputError(f"{folder} holds no PLY, OBJ or STL file")
    return [_read_model(path, class_id, unit) for class_id, path in sorted(_assign_ids(paths).items())]


def read_mesh(path: Path) -> Trimesh:
    """Triangles and their vertices' colours, in the file's own unit and frame."""
    kind = path.suffix[1:].lower()
    with blaming(path):
        content = _with_utf8_text(path.read_bytes(), kind)
    # trimesh's parsers raise whatever a damaged file happens to trip.
    with blaming(f"{path} is not a readable mesh", Exception):
        loaded = trimesh.load_mesh(io.BytesIO(content), kind, process=False, skip_materials=True)
    vertices, faces = loaded.vertices, loaded.faces
    if len(faces) == 0:
        raise InputError(f"{path} has no triangles: it is damaged, or is not a mesh")
    if (declared := re.search(rb"^element face (\d+)", content[:4096], re.MULTILINE)) and len(faces) < int(declared[1]):
        raise InputError(f"{path} is cut short: it has {len(faces)} of its {int(declared[1])} faces")
    if not np.isfinite(vertices).all() or faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError(f"{path} is damaged: a vertex is missing or is not a finite number")
    colours = loaded.visual.vertex_colors if isinstance(loaded.visual, ColorVisuals) and loaded.visual.defined else None
    mesh = Trimesh(vertices, faces, vertex_colors=colours, process=False)
    mesh.remove_unreferenced_vertices()
    return mesh


def _with_utf8_text(content: bytes, kind: str) -> bytes:
    """trimesh needs an optional package for text in other encodings, which only ever affects names and comments."""
    is_binary_stl = kind == "stl" and len(content) == 84 + 50 * int.from_bytes(content[80:84], "little")
    return content if kind == "ply" or is_binary_stl else content.decode(errors="replace").encode()


def _assign_ids(paths: list[Path]) -> dict[int, Path]:
    numbered: dict[int, Path] = {}
    unnumbered = []
    for path in paths:
        match = re.fullmatch(r"obj_(\d+)", path.stem, re.IGNORECASE)
        if match is None:
            unnumbered.append(path)
        elif (other := numbered.setdefault(int(match[1]), path)) != path:
            raise InputError(f"{other} and {path} are both class {int(match[1])}")
    free_ids = (class_id for class_id in itertools.count(1) if class_id not in numbered)
    return numbered | dict(zip(free_ids, unnumbered, strict=False))


def _read_model(path: Path, class_id: int, unit: str | None) -> Model:
    mesh = read_mesh(path)
    mesh.vertices = mesh.vertices * MILLIMETRES_PER_UNIT[unit or "mm"]
    size_mm = mesh.extents.max()
    smallest_mm, largest_mm = POSSIBLE_SIZES_MM if unit else LIKELY_SIZES_MM
    if not smallest_mm <= size_mm <= largest_mm:
        raise InputError(
            f"{path} is {size_mm:.6g} mm long when read in {unit or 'mm'}, outside {smallest_mm} to {largest_mm} mm; "
            f"give the meshes' unit with --unit {{{','.join(MILLIMETRES_PER_UNIT)}}}"
        )
    try:
        return Model(mesh, path.stem, class_id)
    except QhullError as error:
        raise InputError(f"{path} is flat: it has no volume to rest on a table") from error
