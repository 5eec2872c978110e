"""Stock `.caffemodel` files, read and written without Caffe's aborts.

What a model needs besides its weights (channels, classes, settings) is JSON in the file's `name` field.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.nets.prototxt import Net
from rgbd_rcnn.nets.schema import weights_message

Weights = dict[str, list[np.ndarray]]
"""Each layer's blobs, by layer name."""


@dataclass(frozen=True)
class WeightsFile:
    source: str
    weights: Weights
    notes: dict[str, Any] = field(default_factory=dict)


def read_caffemodel(path: Path) -> WeightsFile:
    with blaming(path):
        content = path.read_bytes()
    with blaming(f"{path} is not a caffemodel, or is damaged", DecodeError, ValueError, TypeError):
        net = weights_message().FromString(content)
        layers = [*net.layer, *(old.layer if old.HasField("layer") else old for old in net.layers)]
        weights = {layer.name: [_as_array(blob) for blob in layer.blobs] for layer in layers if layer.blobs}
        notes = json.loads(net.name) if net.name.startswith("{") else {}
    if not weights:
        raise InputError(f"{path}: holds no weights")
    return WeightsFile(str(path), weights, notes)


def _as_array(blob: Any) -> np.ndarray:
    shape = blob.shape.dim if blob.HasField("shape") else (blob.num, blob.channels, blob.height, blob.width)
    values = np.array(blob.double_data, np.float32) if blob.double_data else np.frombuffer(blob.data, "<f4")
    return values.reshape(tuple(shape))


def write_caffemodel(path: Path, net: Net, weights: Weights, notes: dict[str, Any]) -> None:
    """Writes the layers of `net` that are in `weights`."""
    write_atomically(path, _serialised(net, weights, notes))


def _serialised(net: Net, weights: Weights, notes: dict[str, Any]) -> Iterator[bytes]:
    """A layer at a time, which saves memory. Protobuf messages that follow each other read as one."""
    yield weights_message()(name=json.dumps(notes)).SerializeToString()
    for layer in net.layer:
        if layer.name in weights:
            saved = weights_message()()
            entry = saved.layer.add()
            entry.ParseFromString(layer.SerializeToString())
            for values in weights[layer.name]:
                entry.blobs.add(shape={"dim": values.shape}, data=values.astype("<f4", copy=False).tobytes())
            yield saved.SerializeToString()


def weights_of(running: Any) -> Weights:
    """Views of a `caffe.Net`'s weights."""
    return {name: [blob.data for blob in blobs] for name, blobs in running.params.items()}


def fits(values: list[np.ndarray], blobs: Any) -> bool:
    """Old files pad every shape to four axes with ones."""
    return len(values) == len(blobs) and all(
        array.shape[-len(blob.shape) :] == tuple(blob.shape) and array.size == math.prod(blob.shape)
        for array, blob in zip(values, blobs, strict=True)
    )


def load_weights(running: Any, given: WeightsFile, optional: frozenset[str] = frozenset()) -> None:
    """Copies weights into a `caffe.Net`. Only the `optional` layers may be left without."""
    for name, values in checked_weights(running, given, optional).items():
        for array, blob in zip(values, running.params[name], strict=True):
            blob.data[...] = array


def checked_weights(running: Any, given: WeightsFile, optional: frozenset[str] = frozenset()) -> Weights:
    """The weights that a `caffe.Net` needs, in its shapes."""
    if missing := [name for name in running.params if name not in given.weights and name not in optional]:
        more = f", nor for {len(missing) - 1} more" if len(missing) > 1 else ""
        raise InputError(f"{given.source}: has no weights for the layer {missing[0]}{more}")
    checked = {}
    for name, blobs in running.params.items():
        if (values := given.weights.get(name)) is None:
            continue
        if not fits(values, blobs):
            found, wanted = ([tuple(each.shape) for each in side] for side in (values, blobs))
            raise InputError(
                f"{given.source}: the layer {name} has weights of shape {found}, but the net needs {wanted}"
            )
        if not all(np.isfinite(array).all() for array in values):
            raise InputError(f"{given.source}: the layer {name} has weights that are not finite")
        checked[name] = [array.reshape(tuple(blob.shape)) for array, blob in zip(values, blobs, strict=True)]
    return checked


def fold_box_statistics(layer: list[np.ndarray], means: tuple, stds: tuple) -> list[np.ndarray]:
    """`bbox_pred`'s weights, made to give plain deltas where they gave normalised ones."""
    weights, bias = layer[0].reshape(layer[1].size, -1), layer[1].ravel()
    row_means, row_stds = (np.resize(np.array(values, np.float32), bias.size) for values in (means, stds))
    return [weights * row_stds[:, None], bias * row_stds + row_means]


def unfold_box_statistics(layer: list[np.ndarray], means: tuple, stds: tuple) -> list[np.ndarray]:
    return fold_box_statistics(layer, tuple(-np.divide(means, stds)), tuple(np.divide(1, stds)))
