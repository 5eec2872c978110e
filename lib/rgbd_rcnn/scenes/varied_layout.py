"""Crowded scenes, seen from anywhere above the table."""

from collections.abc import Sequence

import numpy as np

from rgbd_rcnn.scenes.backgrounds import Backgrounds
from rgbd_rcnn.scenes.geometry import direction_at
from rgbd_rcnn.scenes.layout import UP, Instance, Scene, look_from, resting_rotation, scatter, turned_down
from rgbd_rcnn.scenes.model import PLAIN_COLOUR, Model

ELEVATION_DEGREES = (12, 88)
ROLL_DEVIATION_DEGREES = 18
SPREAD_PER_DISTANCE = (0.24, 0.4)
AS_DRAWN, AT_ANY_ANGLE = 0.4, 0.1
NEAREST_PER_DISTANCE = 0.4


def crowd(models: Sequence[Model], distance_mm: float, backgrounds: Backgrounds, random: np.random.Generator) -> Scene:
    """An instance of each of `models`, but for those that would come too near the camera."""
    models = [models[index] for index in random.permutation(len(models))]
    poses = scatter(models, distance_mm * random.uniform(*SPREAD_PER_DISTANCE), random, _any_rotation)
    backward = direction_at(random.uniform(0, 360), random.uniform(*ELEVATION_DEGREES))
    target_mm = distance_mm * np.append(random.normal(0, 0.05, 2), 0.03)
    world_to_camera = look_from(target_mm + distance_mm * backward, -backward, random.normal(0, ROLL_DEVIATION_DEGREES))
    instances = [
        Instance(model, pose.then(world_to_camera), _tint(model, backgrounds, random))
        for model, pose in zip(models, poses, strict=True)
    ]
    nearest_mm = NEAREST_PER_DISTANCE * distance_mm
    clear = [each for each in instances if each.model_to_camera.apply(each.model.hull_mm)[:, 2].min() > nearest_mm]
    return Scene(clear, world_to_camera, distance_mm)


def _any_rotation(model: Model, random: np.random.Generator) -> np.ndarray:
    """People stand things up as they were drawn, with z up, far more often than a dropped one lands so."""
    chance = random.random()
    if chance < AS_DRAWN:
        return turned_down(-UP, random)
    if chance < AS_DRAWN + AT_ANY_ANGLE:
        return turned_down(random.normal(size=3), random)
    return resting_rotation(model, random)


def _tint(model: Model, backgrounds: Backgrounds, random: np.random.Generator) -> np.ndarray:
    """A mesh without colours says nothing of the real part's, so it gets any."""
    if model.is_painted:
        return np.exp(random.normal(0, 0.07, 3) + random.normal(0, 0.15))
    if model.class_id is not None and random.random() < 0.5:
        return random.uniform(0.5, 1.3) * random.uniform(0.93, 1.07, 3)
    return backgrounds.colour(random) / PLAIN_COLOUR
