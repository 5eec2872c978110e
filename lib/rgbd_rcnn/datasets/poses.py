"""What SIXD and BOP scenes say beyond boxes: their objects' poses, meshes and masks."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from rgbd_rcnn.datasets.frame import Frame, Label
from rgbd_rcnn.datasets.images import read_colour
from rgbd_rcnn.datasets.objects import MALFORMED
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.datasets.scene_folders import Scene, find_scenes
from rgbd_rcnn.errors import blaming
from rgbd_rcnn.scenes.meshes import read_mesh

MESH_FOLDERS = ("models_cad", "models", "models_eval")


class Poses:
    """Reads each scene's labels, and each mesh, once."""

    def __init__(self) -> None:
        self._scene, self._hull_mm = lru_cache(64)(_read_scene), lru_cache(None)(_read_hull)

    def hulls_mm(self, frame: Frame) -> list[np.ndarray] | None:
        """The (N, 3) corners of each object's convex hull in the camera's frame. None without a pose or a mesh."""
        if not (scene := self._scene(_scene_folder(frame))):
            return None
        hulls = []
        with blaming(f"{scene.folder / scene.label_file}, image {frame.id[1]}", *MALFORMED):
            for row, label in zip(frame.rows, frame.labels, strict=True):
                stored, hull = (
                    scene.stored_objects(int(frame.id[1]))[row],
                    self._hull_mm(scene.folder.parents[1], label),
                )
                if hull is None or "cam_R_m2c" not in stored:
                    return None
                hulls.append(hull @ np.reshape(stored["cam_R_m2c"], (3, 3)).T + np.reshape(stored["cam_t_m2c"], 3))
        return hulls

    def up(self, frame: Frame) -> np.ndarray | None:
        """The scene's z axis in the camera's frame, if the camera's pose is given."""
        if not (scene := self._scene(_scene_folder(frame))):
            return None
        with blaming(f"{scene.folder / scene.camera_file}, image {frame.id[1]}", *MALFORMED):
            rotation = scene.stored_view(int(frame.id[1])).get("cam_R_w2c")
            return None if rotation is None else np.array(rotation, float).reshape(3, 3)[:, 2]

    def outlines(self, frame: Frame) -> list[np.ndarray] | None:
        """For each object, (N, 2) points in pixel edges whose convex hull is its own. None without masks or meshes."""
        if frame.id[0] is None:
            return None
        masks = [_scene_folder(frame) / f"mask/{frame.id[1]:06d}_{row:06d}.png" for row in frame.rows]
        if all(path.exists() for path in masks):
            return [_mask_outline(path) for path in masks]
        if frame.camera is None or (hulls := self.hulls_mm(frame)) is None:
            return None
        return [(hull / hull[:, 2:]) @ frame.camera[:2].T + 0.5 for hull in hulls]


def _scene_folder(frame: Frame) -> Path:
    return frame.colour_path.parent.parent


def _read_scene(folder: Path) -> Scene | None:
    return next(iter(find_scenes(folder, Problems(), depth=0)), None)


def _read_hull(root: Path, label: Label) -> np.ndarray | None:
    for path in (root / folder / f"obj_{label:0{digits}}.ply" for folder in MESH_FOLDERS for digits in (6, 2)):
        if path.exists():
            with blaming(f"{path} is flat", QhullError):
                hull = ConvexHull(read_mesh(path).vertices)
            return hull.points[hull.vertices]
    return None


def _mask_outline(path: Path) -> np.ndarray:
    """The corners of the first and last pixel in each row."""
    mask = read_colour(path).max(axis=2) > 0
    rows = np.flatnonzero(mask.any(axis=1))
    sides = mask[rows].argmax(axis=1), mask.shape[1] - mask[rows, ::-1].argmax(axis=1)
    return np.concatenate([np.column_stack([columns, rows + below]) for columns in sides for below in (0, 1)])
