"""The colour image: surfaces, lights, and the camera's blur and noise."""

import cv2
import numpy as np

from rgbd_rcnn.scenes import textures
from rgbd_rcnn.scenes.geometry import direction_at, dot, normalised
from rgbd_rcnn.scenes.layout import Scene
from rgbd_rcnn.scenes.tracing import BACKDROP, View, in_shadow

BLACK = 0.03


def colour_image(scene: Scene, view: View, table: np.ndarray | float, random: np.random.Generator) -> np.ndarray:
    """RGB (H, W, 3), 8 bits. `table` is a grey in 0..1, or from `table_colours`."""
    surfaces = np.where(view.owners[..., None] < 0, np.asarray(table, np.float32), view.colours)
    diffuse, highlights = _illumination(scene, view, random)
    light_colour = random.uniform(0.9, 1.1, 3).astype(np.float32)
    image = (surfaces * diffuse[..., None] + highlights[..., None]) * light_colour
    image[view.owners == BACKDROP] = random.uniform(0.1, 0.6)
    image = cv2.GaussianBlur(image, (5, 5), random.uniform(0.45, 0.9))
    image += random.uniform(0.003, 0.015) * random.standard_normal(image.shape, np.float32)
    return np.clip(255 * image + 0.5, 0, 255).astype(np.uint8)


def table_colours(scene: Scene, view: View, random: np.random.Generator) -> np.ndarray:
    """(H, W, 3), right wherever the table is in view."""
    texels_per_mm = textures.SIDE / (random.uniform(0.7, 1.6) * scene.distance_mm)
    corner = random.uniform(0, textures.SIDE, 2)
    axes = texels_per_mm * scene.world_to_camera.rotation[:, :2].T
    return projected(textures.table_texture(random), view, axes, corner)


def projected(texture: np.ndarray, view: View, axes: np.ndarray, corner: np.ndarray) -> np.ndarray:
    """The texture at each pixel's point. `axes` (2, 3) takes millimetres to texels, and `corner` is added."""
    columns, rows = (
        dot(view.points_mm, axis) + float(start) for axis, start in zip(axes.astype(np.float32), corner, strict=True)
    )
    return cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _illumination(scene: Scene, view: View, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Diffuse light and highlights (H, W), from the surroundings, a soft fill light and a lamp that casts shadows."""
    lamp_mm = scene.world_to_camera.apply(random.uniform(1.5, 3) * scene.distance_mm * _from_above(30, random))
    to_lamp = normalised(lamp_mm.astype(np.float32) - view.points_mm)
    is_lit = ~in_shadow(scene, lamp_mm, view.points_mm)
    softness = random.uniform(0.002, 0.006) * min(is_lit.shape)
    lamp = random.uniform(0.3, 0.7) * cv2.GaussianBlur(is_lit.astype(np.float32), (0, 0), softness)

    to_fill = scene.world_to_camera.rotate(_from_above(10, random)).astype(np.float32)
    diffuse = (
        random.uniform(0.25, 0.45)
        + random.uniform(0.15, 0.35) * (1 + dot(view.normals, to_fill)) / 2
        + lamp * np.maximum(dot(view.normals, to_lamp), 0)
    )
    halfway = normalised(to_lamp - normalised(view.points_mm))
    gloss = np.clip(dot(view.normals, halfway), 0.5, 1) ** random.uniform(15, 60)
    return diffuse, random.uniform(0.05, 0.4) * lamp * gloss


def _from_above(lowest_degrees: float, random: np.random.Generator) -> np.ndarray:
    return direction_at(random.uniform(0, 360), random.uniform(lowest_degrees, 80))
