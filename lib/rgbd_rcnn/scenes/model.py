"""A mesh, prepared once for placing and for ray casting."""

from dataclasses import dataclass

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist
from trimesh import Trimesh

from rgbd_rcnn.scenes.geometry import dot, normalised
from rgbd_rcnn.scenes.resting import resting_directions

PLAIN_COLOUR = (0.72, 0.72, 0.72)
CREASE_DEGREES = 25


@dataclass(frozen=True)
class Hits:
    """Where N of the rays met a model."""

    rays: np.ndarray  # (N,) indices
    distances: np.ndarray  # (N,) in multiples of each ray's direction
    faces: np.ndarray  # (N,)
    weights: np.ndarray  # (N, 3) barycentric


class Model:
    """Everything is in the mesh's own frame. `class_id` is None for a distractor. Threads may share one."""

    def __init__(self, mesh: Trimesh, name: str, class_id: int | None = None) -> None:
        self.mesh = mesh
        self.name = name
        self.class_id = class_id

        hull = ConvexHull(mesh.vertices)
        self.hull_mm = hull.points[hull.vertices]
        self.centre_mm = mesh.bounds.mean(axis=0)
        self.radius_mm = float(np.linalg.norm(self.hull_mm - self.centre_mm, axis=1).max())
        self.diameter_mm = _diameter(self.hull_mm)
        # The surface's centroid stands in for the centre of mass, because scanned meshes are seldom closed.
        self.down_directions, self.down_probabilities = resting_directions(hull, mesh.centroid)

        self._corner_normals = _corner_normals(mesh)
        colours = _vertex_colours(mesh)
        self._corner_colours = colours[mesh.faces]
        self.is_painted = not np.allclose(colours, PLAIN_COLOUR, atol=0.004)
        self.usual_colour = np.median(colours, axis=0)
        self._embree = EmbreeScene(robust=True)
        TriangleMesh(self._embree, (mesh.vertices - self.centre_mm).astype(np.float32), mesh.faces.astype(np.int32))
        # Embree builds its tree on the first cast, which threads must not race for.
        self.cast(self.centre_mm, np.eye(3))

    def cast(self, origin_mm: np.ndarray, directions: np.ndarray) -> Hits:
        """The first hits of rays (N, 3) that share an origin (3,)."""
        origins_mm = np.tile((origin_mm - self.centre_mm).astype(np.float32), (len(directions), 1))
        found = self._embree.run(origins_mm, np.ascontiguousarray(directions, np.float32), output=True)
        rays = np.flatnonzero(found["primID"] >= 0)
        u, v = found["u"][rays], found["v"][rays]
        return Hits(rays, found["tfar"][rays], found["primID"][rays], np.stack([1 - u - v, u, v], axis=1))

    def normals_at(self, hits: Hits) -> np.ndarray:
        """Unit normals (N, 3), on whichever side the mesh's winding puts them."""
        return normalised(np.einsum("nc,nci->ni", hits.weights, self._corner_normals[hits.faces]))

    def colours_at(self, hits: Hits) -> np.ndarray:
        """RGB (N, 3) in 0..1."""
        return np.einsum("nc,nci->ni", hits.weights, self._corner_colours[hits.faces])


def _diameter(points: np.ndarray) -> float:
    return max(float(cdist(points[start : start + 256], points[start:]).max()) for start in range(0, len(points), 256))


def _corner_normals(mesh: Trimesh) -> np.ndarray:
    """(F, 3, 3): smooth across gentle edges, flat beside creases."""
    smooth, flat = mesh.vertex_normals[mesh.faces], mesh.face_normals[:, None]
    is_gentle = dot(smooth, flat) > np.cos(np.radians(CREASE_DEGREES))
    return np.where(is_gentle[..., None], smooth, flat).astype(np.float32)


def _vertex_colours(mesh: Trimesh) -> np.ndarray:
    colours = getattr(mesh.visual, "vertex_colors", None) if getattr(mesh.visual, "defined", False) else None
    if colours is None:
        return np.full(mesh.vertices.shape, PLAIN_COLOUR, np.float32)
    return colours[:, :3].astype(np.float32) / 255
