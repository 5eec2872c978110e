"""What each pixel sees, and which points a light reaches. Everything is in the camera's frame."""

from dataclasses import dataclass

import numpy as np

from rgbd_rcnn.scenes.camera import Camera
from rgbd_rcnn.scenes.geometry import dot, normalised
from rgbd_rcnn.scenes.layout import Instance, Scene
from rgbd_rcnn.scenes.model import Hits

TABLE, BACKDROP = -1, -2
RANGE_PER_DISTANCE = 4
SHADOW_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Silhouette:
    """All N pixels that an instance would cover if it were alone, those outside the image too."""

    columns: np.ndarray
    rows: np.ndarray

    def within(self, camera: Camera) -> np.ndarray:
        """(N,) whether each is in the image."""
        return (self.columns >= 0) & (self.columns < camera.width) & (self.rows >= 0) & (self.rows < camera.height)


@dataclass(frozen=True)
class View:
    """The nearest surface at each pixel."""

    points_mm: np.ndarray  # (H, W, 3)
    normals: np.ndarray  # (H, W, 3), towards the camera
    colours: np.ndarray  # (H, W, 3) RGB of the instances, before lighting; 0 elsewhere
    owners: np.ndarray  # (H, W) an instance's index, TABLE or BACKDROP
    silhouettes: list[Silhouette]  # one for each instance


def trace(scene: Scene, camera: Camera) -> View:
    rows, columns = np.indices((camera.height, camera.width), np.float32)
    rays = camera.rays(columns, rows)
    depth_mm, owners = _trace_table(scene, rays)
    normals = np.tile(scene.world_to_camera.rotation[:, 2].astype(np.float32), (camera.height, camera.width, 1))
    colours = np.zeros_like(normals)
    silhouettes = []
    for index, instance in enumerate(scene.instances):
        silhouette, hits = _trace_instance(instance, camera)
        silhouettes.append(silhouette)
        front = np.flatnonzero(silhouette.within(camera))
        pixels = silhouette.rows[front], silhouette.columns[front]
        # Nothing lies under the table, so only other instances can hide this one.
        front = front[(owners[pixels] < 0) | (hits.distances[front] < depth_mm[pixels])]
        pixels = silhouette.rows[front], silhouette.columns[front]
        outward = instance.model_to_camera.rotate(instance.model.normals_at(hits)[front])
        normals[pixels] = np.where(dot(outward, rays[pixels])[:, None] > 0, -outward, outward)
        colours[pixels] = instance.model.colours_at(hits)[front] * instance.tint
        depth_mm[pixels] = hits.distances[front]
        owners[pixels] = index
    return View(rays * depth_mm[..., None], normals, colours, owners, silhouettes)


def in_shadow(scene: Scene, source_mm: np.ndarray, points_mm: np.ndarray) -> np.ndarray:
    """(H, W): whether an instance lies between `source_mm` (3,) and each of the points (H, W, 3)."""
    rays = points_mm.reshape(-1, 3) - source_mm.astype(np.float32)
    directions = np.ascontiguousarray(normalised(rays).T)
    shadowed = np.zeros(len(rays), bool)
    for instance in scene.instances:
        candidates = np.flatnonzero(_may_hit(instance, source_mm, directions) & ~shadowed)
        hits = _cast(instance, source_mm, rays[candidates])
        shadowed[candidates[hits.rays[hits.distances < 1 - SHADOW_TOLERANCE]]] = True
    return shadowed.reshape(points_mm.shape[:2])


def _trace_table(scene: Scene, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Depths and owners (H, W) of the empty table, which ends at a backdrop."""
    range_mm = RANGE_PER_DISTANCE * scene.distance_mm
    height_mm = float(scene.world_to_camera.inverse().translation_mm[2])
    descent = -dot(rays, scene.world_to_camera.rotation[:, 2].astype(np.float32))
    least_descent = height_mm / range_mm
    return height_mm / np.maximum(descent, least_descent), np.where(descent > least_descent, TABLE, BACKDROP)


def _trace_instance(instance: Instance, camera: Camera) -> tuple[Silhouette, Hits]:
    """Like BOP's toolkit, this follows a silhouette for one image's width and height beyond each edge."""
    outline = camera.project(instance.model_to_camera.apply(instance.model.hull_mm))
    size = np.array([camera.width, camera.height])
    left, top = np.clip(np.floor(outline.min(axis=0)), -size, 2 * size).astype(int)
    right, bottom = np.clip(np.ceil(outline.max(axis=0)) + 1, -size, 2 * size).astype(int)
    rows, columns = (grid.ravel() for grid in np.mgrid[top:bottom, left:right])
    hits = _cast(instance, np.zeros(3), camera.rays(columns, rows))
    return Silhouette(columns[hits.rays], rows[hits.rays]), hits


def _cast(instance: Instance, origin_mm: np.ndarray, rays: np.ndarray) -> Hits:
    camera_to_model = instance.model_to_camera.inverse()
    return instance.model.cast(camera_to_model.apply(origin_mm), camera_to_model.rotate(rays))


def _may_hit(instance: Instance, origin_mm: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(N,) whether each of (3, N) unit directions meets the instance's bounding sphere."""
    offset_mm = instance.model_to_camera.apply(instance.model.centre_mm) - origin_mm
    tangent_squared = float(offset_mm @ offset_mm) - instance.model.radius_mm**2
    if tangent_squared <= 0:
        return np.ones(directions.shape[1], bool)
    return np.einsum("in,i->n", directions, offset_mm.astype(np.float32)) >= tangent_squared**0.5
