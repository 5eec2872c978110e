"""The colour of varied scenes. It ranges more widely than real frames do, so that they look like one more variation."""

import cv2
import numpy as np

from rgbd_rcnn.scenes import backgrounds
from rgbd_rcnn.scenes.colour import projected
from rgbd_rcnn.scenes.geometry import direction_at, dot, normalised
from rgbd_rcnn.scenes.layout import Scene
from rgbd_rcnn.scenes.tracing import BACKDROP, TABLE, View, in_shadow

PATTERNED_CLUTTER = 0.4
FLAT_BACKGROUNDS = 0.3
SHADOW_STEP = 3


def lit_image(scene: Scene, view: View, pictures: backgrounds.Backgrounds, random: np.random.Generator) -> np.ndarray:
    """RGB (H, W, 3), with 1 for white, before the camera's flaws."""
    diffuse, highlights = _illumination(scene, view, random)
    diffuse[view.owners == BACKDROP] = random.uniform(0.4, 1)
    # The table and the backdrop come last, as their negative numbers say.
    gloss = np.append(random.uniform(0, 1, len(scene.instances)) ** 2, [0, 0.1]).astype(np.float32)
    surfaces = _surfaces(scene, view, pictures, random)
    return surfaces * diffuse[..., None] + (gloss[view.owners] * highlights)[..., None]


def photographed(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """8 bits, with a camera's exposure, white balance, saturation, blur, sharpening and noise."""
    saturation = random.uniform(0.7, 1.3)
    gains = np.exp(random.normal(-0.05, 0.2) + random.normal(0, 0.06, 3))
    image = cv2.transform(image, gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3))
    image = cv2.GaussianBlur(image, (7, 7), random.uniform(0.4, 1.1), sigmaY=random.uniform(0.4, 1.1))
    sharpening = max(random.uniform(-0.8, 0.8), 0)
    image = cv2.addWeighted(image, 1 + sharpening, cv2.GaussianBlur(image, (7, 7), 1.5), -sharpening, 0)
    image = image + np.float32(random.uniform(0.002, 0.02)) * random.standard_normal(image.shape, np.float32)
    return np.clip(255 * image + 0.5, 0, 255).astype(np.uint8)


def _surfaces(scene: Scene, view: View, pictures: backgrounds.Backgrounds, random: np.random.Generator) -> np.ndarray:
    table, other = pictures.draw(random), pictures.draw(random)
    size, is_flat = view.owners.shape[::-1], random.random() < FLAT_BACKGROUNDS
    texels_per_mm = backgrounds.SIDE / (random.uniform(0.6, 1.6) * scene.distance_mm)
    corner, surfaces = random.uniform(0, backgrounds.SIDE, 2), view.colours.copy()
    if is_flat:
        cv2.copyTo(cv2.resize(table, size), (view.owners < 0).view(np.uint8), surfaces)
    else:
        top = projected(table, view, texels_per_mm * scene.world_to_camera.rotation[:, :2].T, corner)
        cv2.copyTo(top, (view.owners == TABLE).view(np.uint8), surfaces)
        cv2.copyTo(cv2.resize(other, size), (view.owners == BACKDROP).view(np.uint8), surfaces)
    is_patterned = [each.model.class_id is None and random.random() < PATTERNED_CLUTTER for each in scene.instances]
    pattern = projected(other, view, texels_per_mm * (np.eye(2, 3) + random.normal(0, 0.4, (2, 3))), corner)
    return cv2.copyTo(pattern, np.array([*is_patterned, False, False], np.uint8)[view.owners], surfaces)


def _illumination(scene: Scene, view: View, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Diffuse light and highlights (H, W), from the surroundings and two distant lamps. The first casts shadows."""
    shares = random.dirichlet((3, 2, 1)) * (1, 1.5, 1.5) * random.uniform(0.8, 1.25)
    diffuse = np.float32(shares[0]) * _openness(view, random)
    highlights, to_camera = np.zeros_like(diffuse), -normalised(view.points_mm)
    for number, share in enumerate(shares[1:].tolist()):
        direction = direction_at(random.uniform(0, 360), random.uniform(20, 88))
        to_lamp = scene.world_to_camera.rotate(direction).astype(np.float32)
        lamp = _unshadowed(scene, view, direction, random) if number == 0 else 1
        diffuse += share * lamp * np.maximum(dot(view.normals, to_lamp), 0)
        mirroring = np.clip(dot(view.normals, normalised(to_lamp + to_camera)), 0.6, 1)
        highlights += random.uniform(0, 0.7) * lamp * mirroring ** random.uniform(15, 120)
    return diffuse, highlights


def _unshadowed(scene: Scene, view: View, direction: np.ndarray, random: np.random.Generator) -> np.ndarray:
    lamp_mm = scene.world_to_camera.apply(3 * scene.distance_mm * direction)
    is_lit = ~in_shadow(
        scene, lamp_mm, view.points_mm[SHADOW_STEP // 2 :: SHADOW_STEP, SHADOW_STEP // 2 :: SHADOW_STEP]
    )
    softened = cv2.GaussianBlur(
        is_lit.astype(np.float32), (0, 0), random.uniform(0.001, 0.006) * min(view.owners.shape)
    )
    return cv2.resize(softened, view.owners.shape[::-1])


def _openness(view: View, random: np.random.Generator) -> np.ndarray:
    """How much of the surroundings' light arrives: less where a surface lies behind its neighbours."""
    nearness = 1 / view.points_mm[..., 2]
    sunk = cv2.blur(nearness, (max(min(nearness.shape) // 40, 1) * 2 + 1,) * 2) / nearness - 1
    return 1 - np.float32(random.uniform(0.1, 0.6)) * np.clip(40 * sunk, 0, 1)
