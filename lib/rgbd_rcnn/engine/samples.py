"""Training samples. Sample number n depends on the seed and n alone, whichever process makes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.prepared import load_planes
from rgbd_rcnn.depth.channels import FROM_COLOUR, Planes
from rgbd_rcnn.depth.stack import View, stack
from rgbd_rcnn.engine.model import Model
from rgbd_rcnn.engine.views import draw_view, largest_view, source_scale
from rgbd_rcnn.ops.boxes import areas, clip, to_inclusive

LEAST_SHARE_IN_CROP = 0.35
KEPT_BYTES = 256 * 2**20
_ORDER, _AUGMENTATION = 0, 1


@dataclass(frozen=True)
class Sample:
    """`blobs` are the data layer's tops. `source` is the colour file."""

    blobs: tuple[np.ndarray, ...]
    source: str


class Samples:
    """Each epoch visits every frame once, and once more mirrored if `USE_FLIPPED` is set, in a random order."""

    def __init__(self, frames: Sequence[Frame], model: Model) -> None:
        self.frames, self.model, self.settings = frames, model, model.settings.train
        self._class_numbers = {label: number for number, label in enumerate(model.classes, 1)}
        self._kept: dict[int, Planes] = {}
        self._spare_bytes = KEPT_BYTES

    @property
    def most_floats(self) -> int:
        view = self.largest_view()
        return self.model.channel_count * view.height * view.width

    def largest_view(self) -> View:
        sizes, settings = {(frame.width, frame.height) for frame in self.frames}, self.model.settings
        views = [largest_view(settings, *size, int(side)) for size in sizes for side in self.settings.scales]
        return max(views, key=lambda view: view.width * view.height)

    def __getitem__(self, number: int) -> Sample:
        seed, epoch_size = self.model.settings.rng_seed, len(self.frames) * (1 + self.settings.use_flipped)
        flipped, index = divmod(
            epoch_order(seed, number // epoch_size, epoch_size)[number % epoch_size], len(self.frames)
        )
        frame, rng = self.frames[index], np.random.default_rng([seed, _AUGMENTATION, number])
        boxes, labels = frame.objects
        if flipped:
            boxes = np.column_stack([frame.width - boxes[:, 2], boxes[:, 1], frame.width - boxes[:, 0], boxes[:, 3]])
        view = replace(draw_view(self.model.settings, (frame.width, frame.height), boxes, rng), flipped=bool(flipped))
        scale = source_scale(self.model.settings, frame.width, frame.height)
        planes = _jitter_colour(self._planes(index, scale), self.settings.colour_jitter, rng)
        classes = np.array([self._class_numbers[label] for label in labels], np.int64)
        labelled = np.zeros(len(self._class_numbers) + 1, np.float32)
        labelled[[0, *classes]] = 1
        data = stack(planes, replace(view, scale=view.scale / scale), self.model.depth_range)[None]
        im_info = np.array([[view.height, view.width, view.scale]], np.float32)
        return Sample((data, im_info, _gt_boxes(boxes, classes, view), labelled), str(frame.colour_path))

    def _planes(self, index: int, scale: float) -> Planes:
        """The first frames that are read stay in memory, which spares a small data set all decoding."""
        if index in self._kept:
            return self._kept[index]
        planes = load_planes(self.frames[index], self.model.channels, scale)
        size = sum({id(plane): plane.nbytes for plane in planes.values()}.values())
        if size <= self._spare_bytes:
            self._kept[index], self._spare_bytes = planes, self._spare_bytes - size
        return planes


@lru_cache(maxsize=1)
def epoch_order(seed: int, epoch: int, size: int) -> np.ndarray:
    return np.random.default_rng([seed, _ORDER, epoch]).permutation(size)


def _gt_boxes(boxes: np.ndarray, classes: np.ndarray, view: View) -> np.ndarray:
    """(G, 5) inclusive boxes in the view, and their classes. Objects that the crop mostly cuts off are dropped."""
    corner = (view.left, view.top) * 2
    edges = boxes * view.scale - corner
    kept = areas(clip(edges, view.width, view.height)) >= LEAST_SHARE_IN_CROP * np.minimum(
        areas(edges), view.width * view.height
    )
    inclusive = clip(to_inclusive(boxes) * view.scale - corner, view.width - 1, view.height - 1)
    return np.column_stack([inclusive, classes])[kept].astype(np.float32)


def _jitter_colour(planes: Planes, strength: float, rng: np.random.Generator) -> Planes:
    """Varies brightness and contrast by up to `strength`, and the colour balance by a quarter of that."""
    if strength == 0:
        return planes
    gain, gamma = np.exp(rng.uniform(-strength, strength, 2))
    balance = np.exp(rng.uniform(-strength, strength, 3) / 4)
    table = (
        (np.linspace(0, 1, 256)[:, None, None] ** gamma * gain * balance * 255).round().clip(0, 255).astype(np.uint8)
    )
    return {name: cv2.LUT(plane, table) if name in FROM_COLOUR else plane for name, plane in planes.items()}
