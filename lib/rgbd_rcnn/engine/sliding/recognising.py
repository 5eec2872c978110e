"""The joint recognition net: its training samples, and its outputs for a frame's regions."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.solids import cloud_of
from rgbd_rcnn.depth.cloud import Cloud
from rgbd_rcnn.depth.tsdf import tsdf
from rgbd_rcnn.engine.samples import Sample
from rgbd_rcnn.engine.sliding.model import Model3D
from rgbd_rcnn.engine.sliding.regions import Pool, shaken
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.nets.caffemodel import WeightsFile
from rgbd_rcnn.nets.prototxt import Net
from rgbd_rcnn.nets.running import RunningNet
from rgbd_rcnn.nets.sliding_fitting import joint_features
from rgbd_rcnn.ops import solids
from rgbd_rcnn.ops.sampling import draw_batch

SHAKE = 0.05
VOXELS_AT_ONCE = 1_700_000
_MIRROR = np.array([-1, 1, 1, 1, 1, 1, -1])
_cached_cloud = lru_cache(maxsize=16)(cloud_of)


def region_shape(model: Model3D) -> tuple[int, ...]:
    settings = model.settings.recognition
    return model.encoding(settings).channels, *[settings.grid] * 3


def region_volumes(cloud: Cloud, rgb: np.ndarray | None, boxes: np.ndarray, model: Model3D) -> np.ndarray:
    settings, padded = model.settings.recognition, boxes.copy()
    padded[:, solids.SIZE] *= 1 + 2 * settings.padding
    return tsdf(cloud, rgb, padded, region_shape(model)[1:], model.encoding(settings))


class RecognitionSamples:
    """Each has regions from several frames. `AUGMENT` shakes and mirrors their volumes, but not their pictures."""

    def __init__(self, frames: Sequence[Frame], model: Model3D, pool: Pool) -> None:
        self.frames, self.model, self.pool, self.settings = frames, model, pool, model.settings.recognition
        self.most_floats = self.settings.batch_size * int(np.prod(region_shape(model)))

    def __getitem__(self, number: int) -> Sample:
        rng, size = np.random.default_rng([self.model.settings.rng_seed, number]), self.settings.batch_size
        shares = [len(part) for part in np.array_split(range(size), min(self.settings.frames_per_batch, size))]
        numbers = rng.choice(self.pool.numbers, len(shares))
        parts = [self._draw(frame, share, rng) for frame, share in zip(numbers, shares, strict=True)]
        volumes, features, classes, deltas = map(np.concatenate, zip(*parts, strict=True))

        width, rows = self.model.delta_count, np.flatnonzero(classes)
        targets, weights = np.zeros((2, len(classes), len(self.pool.means), width), np.float32)
        scaled = (deltas - self.pool.means[classes]) / self.pool.deviations[classes]
        targets[rows, classes[rows]], weights[rows, classes[rows]] = scaled[rows, :width], 1
        # Caffe cannot hold a blob without values, even one that no layer reads.
        others = [blob.reshape(len(classes), -1) if blob.size else np.zeros(1) for blob in (features, targets, weights)]
        source = f"{self.frames[numbers[0]].colour_path}, or another frame of its batch"
        return Sample((volumes, others[0], classes, *others[1:]), source)

    def _draw(self, number: int, size: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        frame, regions, settings = self.frames[number], self.pool.regions(number), self.settings
        positive = regions.overlaps >= settings.positive_overlap
        most = max(round(settings.fg_fraction * size), size - int((~positive).sum()))
        chosen = np.concatenate(draw_batch(positive, ~positive, size, most, rng))
        boxes = shaken(regions.boxes[chosen], SHAKE, rng) if settings.augment else regions.boxes[chosen]
        volumes = region_volumes(
            _cached_cloud(frame), frame.read_colour() if settings.colour else None, boxes, self.model
        )
        deltas = solids.encode(boxes, regions.objects[chosen])
        if settings.augment and rng.random() < 0.5:
            volumes, deltas = volumes[:, :, ::-1], deltas * _MIRROR
        return volumes, regions.features[chosen], regions.classes[chosen] * positive[chosen], deltas


class Recogniser:
    def __init__(self, model: Model3D, net: Net, weights: WeightsFile, device: Device) -> None:
        self._model, self._blobs = model, [joint_features(net), "cls_score", *["bbox_pred"] * bool(model.delta_count)]
        self._net = RunningNet(net, weights, device, self._blobs)

    def __call__(self, cloud: Cloud, rgb: np.ndarray, boxes: np.ndarray, features: np.ndarray) -> list[np.ndarray]:
        """For one box or more: the joint features, the class scores before softmax, and any deltas."""
        count = max(VOXELS_AT_ONCE // self._model.settings.recognition.grid**3, 1)
        parts = [
            self._net(data=region_volumes(cloud, rgb, boxes[part], self._model), image_features=features[part])
            for part in (slice(first, first + count) for first in range(0, len(boxes), count))
        ]
        return [np.concatenate([part[name] for part in parts]) for name in self._blobs]
