"""Putting cutouts on the table of a rendered scene, in colour and depth together."""

from dataclasses import dataclass

import cv2
import numpy as np

from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.scenes.camera import Camera
from rgbd_rcnn.scenes.cutouts import Cutout
from rgbd_rcnn.scenes.layout import Scene
from rgbd_rcnn.scenes.tracing import TABLE, Silhouette, View

AT_ANY_ANGLE, SWAY_DEGREES = 0.15, 10
GAP_PER_SIZES = 0.35
PLACES_TRIED = 40
DEPTHS_PER_DISTANCE = (0.75, 1.5)


@dataclass(frozen=True)
class Pasted:
    """`owner` marks its visible pixels in `Collage.owners`."""

    label: Label
    owner: int
    silhouette: Silhouette
    middle_mm: np.ndarray
    size_mm: float


class Collage:
    """A frame that is being composited. `image` is RGB with 1 for white, and `depth_mm` has 0 for holes."""

    def __init__(self, scene: Scene, view: View, camera: Camera, image: np.ndarray, depth_mm: np.ndarray) -> None:
        self.image, self.depth_mm, self.owners, self.pasted = image, depth_mm, view.owners.copy(), list[Pasted]()
        self._scene, self._camera = scene, camera
        # Cutouts are flat, so the table must not cut into them.
        self._nearest_mm = np.where(view.owners < 0, np.inf, view.points_mm[..., 2])
        near, far = (share * scene.distance_mm for share in DEPTHS_PER_DISTANCE)
        depths_mm = view.points_mm[..., 2]
        self._places_mm = view.points_mm[(view.owners == TABLE) & (depths_mm > near) & (depths_mm < far)]

    def add(self, cutout: Cutout, random: np.random.Generator) -> None:
        """On a free part of the table, if there is one, and tinted at random. Most stay the way up that they were."""
        up = self._scene.world_to_camera.rotation[:, 2]
        upright = np.degrees(np.arctan2(-up[0], -up[1])) + random.normal(0, SWAY_DEGREES)
        degrees = random.uniform(0, 360) if random.random() < AT_ANY_ANGLE else upright
        lift_mm = up * _depth_below_middle_mm(cutout, degrees, up)
        if (middle_mm := self._free_place(cutout.size_mm, lift_mm, random)) is not None:
            self.paste(cutout, middle_mm, degrees, np.exp(random.normal(0, 0.05, 3) + random.normal(0, 0.15)))

    def paste(self, cutout: Cutout, middle_mm: np.ndarray, degrees: float, tint: np.ndarray) -> None:
        """The cutout keeps its size in millimetres: s times nearer, it is s times larger."""
        layers = _turned(cutout.layers, degrees, cutout.mm_per_pixel * self._camera.fx / middle_mm[2])
        left, top = np.rint(self._camera.project(middle_mm[None])[0] - len(layers) / 2).astype(int)
        rows, columns = np.nonzero(layers[..., 3] > 0.5)
        silhouette, owner = Silhouette(columns + left, rows + top), len(self._scene.instances) + len(self.pasted)
        inside = silhouette.within(self._camera)
        values, rows, columns = layers[rows, columns][inside], silhouette.rows[inside], silhouette.columns[inside]
        depths_mm = middle_mm[2] + values[:, 4]
        front = (depths_mm < self._nearest_mm[rows, columns]) & (depths_mm > 0)
        pixels, values, depths_mm = (rows[front], columns[front]), values[front], depths_mm[front]
        self.image[pixels], self.owners[pixels], self._nearest_mm[pixels] = values[:, :3] * tint, owner, depths_mm
        self.depth_mm[pixels] = depths_mm * (values[:, 5] > 0.5)
        self.pasted.append(Pasted(cutout.label, owner, silhouette, middle_mm, cutout.size_mm))

    def _free_place(self, size_mm: float, lift_mm: np.ndarray, random: np.random.Generator) -> np.ndarray | None:
        for _ in range(PLACES_TRIED if len(self._places_mm) else 0):
            middle_mm = lift_mm + self._places_mm[random.integers(len(self._places_mm))]
            gaps = (np.linalg.norm(middle_mm - other.middle_mm) / (size_mm + other.size_mm) for other in self.pasted)
            if middle_mm[2] > size_mm and min(gaps, default=np.inf) > GAP_PER_SIZES:
                return middle_mm
        return None


def _depth_below_middle_mm(cutout: Cutout, degrees: float, up: np.ndarray) -> float:
    """How far the turned cutout reaches against the direction `up`, which is in the camera's frame."""
    rows, columns = np.nonzero(cutout.layers[..., 3])
    offsets = np.column_stack([columns, rows]) - np.divide(cutout.layers.shape[1::-1], 2)
    across = up[:2] @ cv2.getRotationMatrix2D((0, 0), degrees, cutout.mm_per_pixel)[:, :2]
    return -float(np.percentile(np.einsum("ni,i->n", offsets, across) + up[2] * cutout.layers[rows, columns, 4], 2))


def _turned(layers: np.ndarray, degrees: float, scale: float) -> np.ndarray:
    """Turned and resized, in the middle of a square that holds it."""
    height, width = layers.shape[:2]
    side = int(np.hypot(height, width) * scale) + 2
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, scale)
    matrix[:, 2] += (side - width) / 2, (side - height) / 2
    if scale < 0.8:
        layers = cv2.GaussianBlur(layers, (0, 0), 0.3 / scale)
    halves = np.ascontiguousarray(layers[..., :3]), np.ascontiguousarray(layers[..., 3:])
    return np.dstack([cv2.warpAffine(half, matrix, (side, side)) for half in halves])
