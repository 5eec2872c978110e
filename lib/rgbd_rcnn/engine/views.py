"""Which part of a frame a training sample shows."""

import math
from dataclasses import replace

import numpy as np

from rgbd_rcnn.depth.stack import View, image_scale
from rgbd_rcnn.settings import Settings

CROPS_ON_OBJECTS = 0.8
MOST_PIXELS_KEPT_WHOLE = 1_000_000
LARGEST_SCALE_WORTH_KEEPING = 0.7


def largest_view(settings: Settings, width: int, height: int, side: int) -> View:
    """A crop has one size at every zoom, so that Caffe and cuDNN meet few shapes."""
    if settings.input_size:
        return View.square(width, height, settings.input_size)
    train = settings.train
    scale = image_scale(width, height, side, train.max_size)
    if train.crop_size is None:
        return View.whole(width, height, scale * train.zoom[1])
    whole = View.whole(width, height, scale)
    return View(scale, min(whole.width, train.crop_size), min(whole.height, train.crop_size))


def source_scale(settings: Settings, width: int, height: int) -> float:
    """The scale of the copy that a frame's views are cut from. A large frame takes longer to decode than a step.

    The copy is a whole number of pixels wide, so that mirroring it moves no box.
    """
    train = settings.train
    if train.crop_size is None or width * height <= MOST_PIXELS_KEPT_WHOLE:
        return 1
    scale = train.zoom[1] * max(largest_view(settings, width, height, int(side)).scale for side in train.scales)
    return math.ceil(scale * width) / width if scale <= LARGEST_SCALE_WORTH_KEEPING else 1


def draw_view(settings: Settings, size: tuple[int, int], boxes: np.ndarray, rng: np.random.Generator) -> View:
    """For a frame of `size` (width, height) with these objects."""
    train = settings.train
    side, zoom = int(rng.choice(train.scales)), math.exp(rng.uniform(*np.log(train.zoom)))
    window = largest_view(settings, *size, side)
    scale = window.scale if settings.input_size else image_scale(*size, side, train.max_size)
    whole = replace(View.whole(*size, zoom * scale), zoom=zoom)
    if settings.input_size:
        return _placed(whole, window, np.multiply(size, whole.scale - scale) / 2 + _shift(whole, train.shift, rng))
    if train.crop_size is None:
        return _placed(whole, whole, _shift(whole, train.shift, rng))
    return _placed(whole, window, _crop_corner(whole, window, boxes, rng))


def _placed(whole: View, window: View, corner: np.ndarray) -> View:
    return replace(whole, width=window.width, height=window.height, left=int(corner[0]), top=int(corner[1]))


def _shift(whole: View, most: float, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-most, most, 2) * (whole.width, whole.height) if most else np.zeros(2)


def _crop_corner(whole: View, window: View, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = np.array([window.width, window.height])
    slack = np.array([whole.width, whole.height]) - size
    corner = rng.random(2) * slack
    if len(boxes) and rng.random() < CROPS_ON_OBJECTS:
        box = boxes[rng.integers(len(boxes))] * whole.scale
        around = box[:2] + rng.random(2) * (box[2:] - size - box[:2])
        corner = np.where(slack > 0, around.clip(0, np.maximum(slack, 0)), corner)
    return corner
