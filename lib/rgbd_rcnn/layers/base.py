"""What the layers share."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import yaml

from rgbd_rcnn.layers.pycaffe import caffe
from rgbd_rcnn.ops import anchors

Blob = Any
Blobs = Sequence[Blob]

ANCHOR_OPTIONS = ("feat_stride", "scales", "ratios")


class Layer(caffe.Layer):
    """By default a layer shapes its tops in `forward`, and passes no gradient."""

    known_options: tuple[str, ...] = ()
    required_options: tuple[str, ...] = ()

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        pass

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        pass

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        # Caffe never clears a bottom's gradient, and would add whatever it holds to the real ones.
        for blob, wanted in zip(each(bottom), each(propagate_down), strict=True):
            if wanted:
                blob.diff[...] = 0

    @cached_property
    def options(self) -> dict[str, Any]:
        return yaml.safe_load(self.param_str) or {}

    def rules[Rules](self, kind: type[Rules]) -> Rules:
        """The dataclass `kind`, with the fields that `param_str` sets."""
        return kind(**{name: value for name, value in self.options.items() if name in field_names(kind)})

    def anchors(self, height: int, width: int) -> np.ndarray:
        scales, ratios = self.options.get("scales", anchors.SCALES), self.options.get("ratios", anchors.RATIOS)
        return _anchors(tuple(scales), tuple(ratios), height, width, self.options.get("feat_stride", 16))


def field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))


@lru_cache(maxsize=8)
def _anchors(scales: tuple, ratios: tuple, height: int, width: int, stride: int) -> np.ndarray:
    return anchors.grid_anchors(anchors.cell_anchors(scales, ratios), height, width, stride)


def put(blob: Blob, values: np.ndarray) -> None:
    blob.reshape(*values.shape)
    blob.data[...] = values


def each(vector: Sequence[Any]) -> list[Any]:
    """pycaffe's vectors of bottoms, tops and flags can be indexed, but not iterated."""
    return [vector[index] for index in range(len(vector))]
