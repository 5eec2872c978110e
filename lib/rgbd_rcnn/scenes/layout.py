"""Where the objects and the camera go. In the world's frame the table is the plane z = 0, and z is up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from rgbd_rcnn.scenes.camera import Camera
from rgbd_rcnn.scenes.geometry import Pose, direction_at, normalised
from rgbd_rcnn.scenes.model import Model

UP = np.array([0.0, 0.0, 1.0])
ELEVATION_DEGREES = (28, 75)
ROLL_DEGREES = (-20, 20)
DIAMETER_PER_IMAGE_SIDE = (0.22, 0.31)
OBJECTS_IN_VIEW = 6
TINT = (0.92, 1.08)
BRIGHTNESS = (0.8, 1.15)
FOOTPRINT_AXES = np.array([direction_at(azimuth, 0) for azimuth in range(0, 180, 10)])


@dataclass(frozen=True)
class Instance:
    model: Model
    model_to_camera: Pose
    tint: np.ndarray  # (3,) multiplies the model's colours


@dataclass(frozen=True)
class Scene:
    instances: list[Instance]
    world_to_camera: Pose
    distance_mm: float  # from the camera to the point that it looks at


def arrange(models: Sequence[Model], camera: Camera, random: np.random.Generator) -> Scene:
    """One instance of each of `models`, in their order, and a view of them."""
    diameters_mm = [model.diameter_mm for model in models if model.class_id is not None]
    diameter_mm = float(np.mean(diameters_mm or [model.diameter_mm for model in models]))
    spread_mm = diameter_mm * crowding(len(diameters_mm))
    poses = scatter(models, spread_mm, random)

    target_mm = np.append(random.normal(0, 0.3 * diameter_mm, 2), 0.2 * diameter_mm)
    backward = direction_at(random.uniform(0, 360), random.uniform(*ELEVATION_DEGREES))
    distance_mm = max(
        viewing_distance_mm(camera, spread_mm, random.uniform(*DIAMETER_PER_IMAGE_SIDE)),
        _clear_distance_mm(models, poses, target_mm, backward),
    )
    world_to_camera = look_from(target_mm + distance_mm * backward, -backward, random.uniform(*ROLL_DEGREES))
    instances = [
        Instance(model, pose.then(world_to_camera), random.uniform(*TINT, 3) * random.uniform(*BRIGHTNESS))
        for model, pose in zip(models, poses, strict=True)
    ]
    return Scene(instances, world_to_camera, distance_mm)


def crowding(object_count: int) -> float:
    """By how much a scene must widen, and the camera step back, to hold that many objects."""
    return max(1.0, object_count / OBJECTS_IN_VIEW) ** 0.5


def viewing_distance_mm(camera: Camera, diameter_mm: float, share_of_image: float) -> float:
    """From where `diameter_mm` fills that share of the narrower field of view."""
    return diameter_mm / share_of_image * max(camera.fx / camera.width, camera.fy / camera.height)


def turned_down(down: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A model-to-world rotation that makes a direction of the model point down, at any yaw."""
    tilt, _ = Rotation.align_vectors(-UP, down)
    return (Rotation.from_rotvec(random.uniform(0, 2 * np.pi) * UP) * tilt).as_matrix()


def resting_rotation(model: Model, random: np.random.Generator) -> np.ndarray:
    return turned_down(random.choice(model.down_directions, p=model.down_probabilities), random)


def scatter(
    models: Sequence[Model],
    spread_mm: float,
    random: np.random.Generator,
    draw_rotation: Callable[[Model, np.random.Generator], np.ndarray] = resting_rotation,
) -> list[Pose]:
    """Model-to-world poses. Each model starts near the origin and slides until its footprint is clear of the others."""
    poses = []
    taken_mm = np.empty((0, 2, len(FOOTPRINT_AXES)))
    for model in models:
        rotation = draw_rotation(model, random)
        hull_mm = (model.hull_mm - model.centre_mm) @ rotation.T
        extents_mm = hull_mm @ FOOTPRINT_AXES.T
        footprint_mm = np.stack([extents_mm.min(axis=0), extents_mm.max(axis=0)])
        position_mm = np.append(random.normal(0, 0.65 * spread_mm, 2), -hull_mm[:, 2].min())
        step_mm = 0.1 * spread_mm * direction_at(random.uniform(0, 360), 0)
        while _overlaps(footprint_mm + FOOTPRINT_AXES @ position_mm, taken_mm):
            position_mm += step_mm
        taken_mm = np.concatenate([taken_mm, [footprint_mm + FOOTPRINT_AXES @ position_mm]])
        poses.append(Pose(rotation, position_mm - rotation @ model.centre_mm))
    return poses


def _overlaps(footprint_mm: np.ndarray, others_mm: np.ndarray) -> bool:
    """A footprint (2, A) is a lowest and a highest coordinate along each axis. A gap along any axis parts two."""
    has_gap = (footprint_mm[0] > others_mm[:, 1]) | (footprint_mm[1] < others_mm[:, 0])
    return not has_gap.any(axis=1).all()


def _clear_distance_mm(
    models: Sequence[Model], poses: Sequence[Pose], target_mm: np.ndarray, backward: np.ndarray
) -> float:
    """How far back from `target_mm` the camera must be for every model to lie well in front of it."""
    return max(
        float((pose.apply(model.centre_mm) - target_mm) @ backward) + 2.5 * model.radius_mm
        for model, pose in zip(models, poses, strict=True)
    )


def look_from(position_mm: np.ndarray, forward: np.ndarray, roll_degrees: float) -> Pose:
    """The world-to-camera pose."""
    right = normalised(np.cross(forward, UP))
    level = np.stack([right, np.cross(forward, right), forward])
    rotation = Rotation.from_euler("z", roll_degrees, degrees=True).as_matrix() @ level
    return Pose(rotation, -rotation @ position_mm)
