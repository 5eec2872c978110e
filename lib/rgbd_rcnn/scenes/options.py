"""The options that rendering and compositing share."""

import hashlib
import math
from pathlib import Path

import numpy as np

from rgbd_rcnn.errors import InputError
from rgbd_rcnn.scenes.camera import Camera, kinect_like_camera, read_camera

MOST_OBJECTS = 100
VARIED_OBJECTS = (14, 24)
VARIED_FRAMES, VARIED_PIXELS = 1500, 640 * 480
DIAMETERS_AWAY = (1.5, 100)


def check_numbers(frames: int | None, seed: int, objects: tuple[int, int] | None) -> None:
    if frames is not None and frames < 1:
        raise InputError(f"--frames must be at least 1, not {frames}")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}")
    if objects and not 0 <= objects[0] <= objects[1] <= MOST_OBJECTS:
        raise InputError(f"--objects needs 0 <= MIN <= MAX <= {MOST_OBJECTS}, not {objects[0]} {objects[1]}")


def check_distance(distances_mm: tuple[float, float] | None, diameter_mm: float) -> None:
    least, most = (count * diameter_mm for count in DIAMETERS_AWAY)
    if distances_mm and not least <= distances_mm[0] <= distances_mm[1] <= most:
        raise InputError(
            f"--distance is in millimetres, and for objects of {diameter_mm:.0f} mm it needs "
            f"{least:.0f} <= NEAR <= FAR <= {most:.0f}, not {distances_mm[0]:g} {distances_mm[1]:g}"
        )


def chosen_camera(size: tuple[int, int], file: Path | None) -> Camera:
    return kinect_like_camera(*size) if file is None else read_camera(Path(file))


def usual_frames(camera: Camera) -> int:
    """Of varied scenes. There are fewer large ones, so that they take no longer."""
    return min(VARIED_FRAMES, math.ceil(VARIED_FRAMES * VARIED_PIXELS / (camera.width * camera.height)))


def frame_random(seed: int, split: str, frame: int) -> np.random.Generator:
    """Each frame has its own stream, so threads change nothing."""
    mixed = int.from_bytes(hashlib.sha256(f"{seed}/{split}".encode(errors="replace")).digest(), "big")
    return np.random.default_rng([mixed, frame])
