"""Training samples. Sample number n depends on the seed and n alone, whichever process makes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.prepared import load_planes
from rgbd_rcnn.depth.channels import AS_STORED, FROM_COLOUR, Planes
from rgbd_rcnn.depth.stack import View, stack
from rgbd_rcnn.engine.model import Model
from rgbd_rcnn.engine.views import draw_view, largest_view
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
        choice = epoch_order(seed, number // epoch_size, epoch_size)[number % epoch_size]
        frame, rng = self.frames[choice % len(self.frames)], np.random.default_rng([seed, _AUGMENTATION, number])
        if self._may_mix and rng.random() < self.settings.mosaic:
            view, data, gt_boxes = self._mosaic([choice, *rng.integers(epoch_size, size=3)], rng)
        else:
            view, data, gt_boxes = self._piece(choice, rng)
        labelled = np.zeros(len(self._class_numbers) + 1, np.float32)
        labelled[[0, *self._classes(frame)]] = 1
        im_info = np.array([[*data.shape[1:], view.scale]], np.float32)
        return Sample((data[None], im_info, gt_boxes, labelled), str(frame.colour_path))

    @property
    def _may_mix(self) -> bool:
        """Frames that label different classes cannot share a sample."""
        is_cropped = self.settings.crop_size and not self.model.settings.input_size
        return bool(self.settings.mosaic and is_cropped and not self.settings.partial_labels)

    def _mosaic(self, choices: Sequence[int], rng: np.random.Generator) -> tuple[View, np.ndarray, np.ndarray]:
        """Four crops of half the size, from four frames."""
        first = self.frames[choices[0] % len(self.frames)]
        whole = largest_view(self.model.settings, first.width, first.height, int(self.settings.scales[0]))
        tile = View(whole.scale, max(whole.width // 2, 1), max(whole.height // 2, 1))
        data, objects = np.zeros((self.model.channel_count, whole.height, whole.width), np.float32), []
        for choice, (top, left) in zip(choices, product((0, tile.height), (0, tile.width)), strict=True):
            _, data[:, top : top + tile.height, left : left + tile.width], boxes = self._piece(choice, rng, tile)
            objects.append(boxes + np.array([left, top, left, top, 0], np.float32))
        return whole, data, np.vstack(objects)

    def _piece(
        self, choice: int, rng: np.random.Generator, tile: View | None = None
    ) -> tuple[View, np.ndarray, np.ndarray]:
        """A view of a frame, its stacked channels, and its objects. The choices past the last frame are mirrored."""
        flipped, index = divmod(int(choice), len(self.frames))
        frame = self.frames[index]
        boxes = frame.objects[0]
        if flipped:
            boxes = np.column_stack([frame.width - boxes[:, 2], boxes[:, 1], frame.width - boxes[:, 0], boxes[:, 3]])
        view = draw_view(self.model.settings, (frame.width, frame.height), boxes, rng, tile)
        view = replace(view, flipped=bool(flipped))
        planes = _jitter_colour(self._planes(index), self.settings.colour_jitter, rng)
        if self.settings.depth_dropout and rng.random() < self.settings.depth_dropout:
            planes = {name: 0 * plane if name in AS_STORED else plane for name, plane in planes.items()}
        return view, stack(planes, view, self.model.depth_range), _gt_boxes(boxes, self._classes(frame), view)

    def _classes(self, frame: Frame) -> np.ndarray:
        return np.array([self._class_numbers[label] for label in frame.objects[1]], np.int64)

    def _planes(self, index: int) -> Planes:
        """The first frames that are read stay in memory, which spares a small data set all decoding."""
        if index in self._kept:
            return self._kept[index]
        planes = load_planes(self.frames[index], self.model.channels)
        self._spare_bytes -= sum(plane.nbytes for plane in planes.values())
        if self._spare_bytes > 0:
            self._kept[index] = planes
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
