"""The kinds of scene. Each takes a frame's random numbers to a `Shot`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from rgbd_rcnn.scenes import layout
from rgbd_rcnn.scenes.backgrounds import Backgrounds
from rgbd_rcnn.scenes.camera import Camera
from rgbd_rcnn.scenes.colour import BLACK, colour_image, table_colours
from rgbd_rcnn.scenes.geometry import direction_at
from rgbd_rcnn.scenes.layout import Instance, Scene
from rgbd_rcnn.scenes.model import Model
from rgbd_rcnn.scenes.sensor import depth_image_mm
from rgbd_rcnn.scenes.shapes import clutter_models, stone_models
from rgbd_rcnn.scenes.tracing import TABLE, View, trace
from rgbd_rcnn.scenes.varied_colour import lit_image, photographed
from rgbd_rcnn.scenes.varied_layout import crowd

STONES_PER_FRAME = (1, 3)
CLUTTER_PER_FRAME = (4, 16)
VARIED_DIAMETER_PER_IMAGE_SIDE = (0.32, 0.14)
LONE_DIAMETER_PER_IMAGE_SIDE = 0.25
LONE_CLEARANCE = 1.3
LONE_ELEVATION_DEGREES = (15, 85)


@dataclass(frozen=True)
class Shot:
    scene: Scene
    view: View
    rgb: np.ndarray
    depth_mm: np.ndarray


class Style(Protocol):
    farthest_mm: float
    """The most that the camera is from the point that it looks at."""

    def shoot(self, frame: int, random: np.random.Generator) -> Shot: ...


class Plain:
    """A few objects and stones on a table, in clear light."""

    def __init__(self, models: Sequence[Model], camera: Camera, objects: tuple[int, int]) -> None:
        self._models, self._camera, self._objects = models, camera, objects
        self._stones = stone_models(median_diameter_mm(models))
        largest_mm, share = max(model.diameter_mm for model in models), min(layout.DIAMETER_PER_IMAGE_SIDE)
        self.farthest_mm = layout.crowding(objects[1]) * layout.viewing_distance_mm(camera, largest_mm, share)

    def shoot(self, frame: int, random: np.random.Generator) -> Shot:
        chosen = choose(self._models, self._objects, random) + choose(self._stones, STONES_PER_FRAME, random)
        scene = layout.arrange(chosen, self._camera, random)
        view = trace(scene, self._camera)
        depth_mm = depth_image_mm(scene, view, random)
        return Shot(scene, view, colour_image(scene, view, table_colours(scene, view, random), random), depth_mm)


@dataclass(frozen=True)
class Stage:
    """Where varied scenes take place: all but their labelled objects."""

    camera: Camera
    distances_mm: tuple[float, float]
    clutter: Sequence[Model]
    backgrounds: Backgrounds

    @classmethod
    def for_objects(
        cls, diameter_mm: float, camera: Camera, distances_mm: tuple[float, float] | None, backgrounds: Backgrounds
    ) -> Stage:
        near, far = (layout.viewing_distance_mm(camera, diameter_mm, share) for share in VARIED_DIAMETER_PER_IMAGE_SIDE)
        return cls(camera, distances_mm or (near, far), clutter_models(diameter_mm), backgrounds)

    def set_up(self, models: list[Model], random: np.random.Generator) -> tuple[Scene, View]:
        distance_mm = float(np.exp(random.uniform(*np.log(self.distances_mm))))
        scene = crowd(models + choose(self.clutter, CLUTTER_PER_FRAME, random), distance_mm, self.backgrounds, random)
        return scene, trace(scene, self.camera)


class Varied:
    """Objects among clutter, with everything varied that a real scene might differ in."""

    def __init__(self, models: Sequence[Model], stage: Stage, objects: tuple[int, int]) -> None:
        self._models, self._stage, self._objects, self.farthest_mm = models, stage, objects, stage.distances_mm[1]

    def shoot(self, frame: int, random: np.random.Generator) -> Shot:
        scene, view = self._stage.set_up(choose(self._models, self._objects, random), random)
        rgb = photographed(lit_image(scene, view, self._stage.backgrounds, random), random)
        return Shot(scene, view, rgb, depth_image_mm(scene, view, random))


class Lone:
    """Each object in turn, resting on a black table and seen from all round, as in T-LESS' training frames."""

    def __init__(self, models: Sequence[Model], camera: Camera) -> None:
        self._models, self._camera = models, camera
        largest_mm = 2 * max(model.radius_mm for model in models)
        self.farthest_mm = max(
            layout.viewing_distance_mm(camera, median_diameter_mm(models), LONE_DIAMETER_PER_IMAGE_SIDE),
            LONE_CLEARANCE * max(layout.viewing_distance_mm(camera, largest_mm, 1), largest_mm),
        )

    def shoot(self, frame: int, random: np.random.Generator) -> Shot:
        model = self._models[frame % len(self._models)]
        (pose,) = layout.scatter([model], 0, random)
        backward = direction_at(0, random.uniform(*LONE_ELEVATION_DEGREES))
        world_to_camera = layout.look_from(pose.apply(model.centre_mm) + self.farthest_mm * backward, -backward, 0)
        scene = Scene([Instance(model, pose.then(world_to_camera), np.ones(3))], world_to_camera, self.farthest_mm)
        view = trace(scene, self._camera)
        all_table = replace(view, owners=np.maximum(view.owners, TABLE))
        return Shot(scene, view, colour_image(scene, all_table, BLACK, random), depth_image_mm(scene, view, random))


def median_diameter_mm(models: Sequence[Model]) -> float:
    return float(np.median([model.diameter_mm for model in models]))


def choose[Item](items: Sequence[Item], counts: tuple[int, int], random: np.random.Generator) -> list[Item]:
    return [items[index] for index in random.integers(len(items), size=random.integers(*counts, endpoint=True))]
