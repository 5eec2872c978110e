"""The four ways to start a net's weights, from section 7.1 of the thesis.

1. Non-colour channels get the mean of the colour weights.
2. Non-colour channels get random weights.
3. All of the first layer is random.
4. Every layer is random.
"""

import logging
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rgbd_rcnn.depth.channels import WIDTHS, Channels, channel_count, parse_channels
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.nets.caffemodel import Weights, WeightsFile, fits, load_weights, unfold_box_statistics
from rgbd_rcnn.nets.catalogue import recognise
from rgbd_rcnn.nets.families import family_of
from rgbd_rcnn.nets.fitting import unfreeze
from rgbd_rcnn.nets.imagenet import load_pretrained
from rgbd_rcnn.nets.old_weights import FOLDED_LAYER, named_for
from rgbd_rcnn.nets.prototxt import DEPTH_BRANCH, INPUT_SCALE, SLICE, Net, first_convolution, has_filler
from rgbd_rcnn.settings import Settings

log = logging.getLogger(__name__)

COLOUR = ("rgb",)


@dataclass(frozen=True)
class Start:
    """How a net's weights begin. `operate` is false where `given` has already had this surgery."""

    given: WeightsFile | None
    channels: Channels
    strategy: int
    operate: bool

    @property
    def notes(self) -> dict[str, Any]:
        return {"channels": "+".join(self.channels), "init": self.strategy}

    def unfreeze_changed_layers(self, net: Net) -> None:
        """A layer that no longer holds what ImageNet taught it must learn, whatever the prototxt says."""
        if self.strategy == 4:
            for layer in net.layer:
                if layer.name != INPUT_SCALE:
                    unfreeze(layer)
        elif self.strategy == 3 or self.channels != COLOUR:
            first = first_convolution(net)
            depth = [layer for layer in net.layer if layer.name == DEPTH_BRANCH + first.name]
            for layer in [first, *depth] if self.strategy == 3 else depth or [first]:
                unfreeze(layer)

    def initialise(self, running: Any, net: Net, settings: Settings) -> None:
        """Sets the weights of `running`, a `caffe.Net` built from `net`. Layers with a filler may keep its values."""
        rng = np.random.default_rng(settings.rng_seed)
        new = layers_with_fillers(net)
        if self.given is None:
            weights = {name: _random_layer(blobs, rng) for name, blobs in running.params.items() if name not in new}
            count = channel_count(self.channels)
            load_weights(
                running, WeightsFile("--init 4", weights | {INPUT_SCALE: [np.ones(count), np.zeros(count)]}), new
            )
            return
        weights = _with_usable_heads(self.given, running, net, settings)
        if self.operate:
            weights |= _first_layers(weights, first_convolution(net).name, self.channels, self.strategy, rng)
        if has_two_branches(net):
            weights = _with_depth_branch(weights, first_convolution(net).name)
        load_weights(running, WeightsFile(self.given.source, weights), new)


def plan_start(
    net: Net, source: str | None, channels: Channels | None, strategy: int | None, usual: Channels, settings: Settings
) -> Start:
    """Weights that have had surgery bring their own channels and strategy. Otherwise those default to `usual` and 1."""
    if strategy == 4 and source is None:
        return Start(None, channels or usual, 4, operate=True)
    given = named_for(net, load_pretrained(recognise(net), source, first_convolution(net).name, settings.pixel_means))
    if given.notes.get("compressed"):
        raise InputError(
            f"{given.source}: was compressed, and can only detect. Start from the run that it was made of."
        )
    if "channels" not in given.notes:
        inputs = given.weights[INPUT_SCALE][0].size
        if inputs == 3 or strategy == 4:
            return Start(None if strategy == 4 else given, channels or usual, strategy or 1, operate=True)
        return Start(given, channels or usual, strategy or 1, operate=False)
    had_channels, had_strategy = parse_channels(given.notes["channels"]), given.notes["init"]
    if channels in (None, had_channels) and strategy in (None, had_strategy):
        return Start(given, had_channels, had_strategy, operate=False)
    if had_channels != COLOUR and strategy != 4:
        raise InputError(
            f"{given.source}: was made for --channels {'+'.join(had_channels)} --init {had_strategy}. "
            "Other channels or strategies start from colour weights."
        )
    return Start(None if strategy == 4 else given, channels or had_channels, strategy or 1, operate=True)


def has_two_branches(net: Net) -> bool:
    return any(layer.name == SLICE for layer in net.layer)


def _with_depth_branch(weights: Weights, first: str) -> Weights:
    """The depth branch starts as a copy of the colour branch, and takes over the first layer's other channels."""
    if DEPTH_BRANCH + first in weights:
        return weights
    filters, *bias = weights[first]
    copies = {DEPTH_BRANCH + name: blobs for name, blobs in weights.items()}
    return weights | copies | {first: [filters[:, :3], *bias], DEPTH_BRANCH + first: [filters[:, 3:], *bias]}


def layers_with_fillers(net: Net) -> frozenset[str]:
    """The layers that ImageNet's weights need not cover. The others would start as zeros."""
    return frozenset(layer.name for layer in net.layer if has_filler(layer))


def _first_layers(colour: Weights, name: str, channels: Channels, strategy: int, rng: np.random.Generator) -> Weights:
    """`input_scale` and the first convolution. Other channels are scaled as the mean colour channel is."""

    def widened(values: np.ndarray, axis: int) -> np.ndarray:
        mean = values.mean(axis, keepdims=True)
        return np.concatenate([values if part == "rgb" else mean.repeat(WIDTHS[part], axis) for part in channels], axis)

    filters, *bias = colour[name]
    filters = widened(filters, 1)
    is_colour = np.repeat([part == "rgb" for part in channels], [WIDTHS[part] for part in channels])
    is_random = {1: np.zeros_like(is_colour), 2: ~is_colour, 3: np.ones_like(is_colour)}[strategy]
    filters[:, is_random] = _random_weights(filters.shape, rng)[:, is_random]
    if is_random.all():
        bias = [np.zeros_like(values) for values in bias]
    return {INPUT_SCALE: [widened(values, 0) for values in colour[INPUT_SCALE]], name: [filters, *bias]}


def _random_weights(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Drawn from a normal distribution whose variance is 1 / the inputs of one output."""
    return rng.standard_normal(shape, np.float32) / math.sqrt(math.prod(shape[1:]))


def _random_layer(blobs: Any, rng: np.random.Generator) -> list[np.ndarray]:
    weights, *bias = (tuple(blob.shape) for blob in blobs)
    return [_random_weights(weights, rng), *map(np.zeros, bias)]


def _with_usable_heads(given: WeightsFile, running: Any, net: Net, settings: Settings) -> Weights:
    """A trained detector's output layers serve again only if their sizes fit. `bbox_pred` was saved folded."""
    weights, outputs = dict(given.weights), family_of(net).output_layers(net)
    if any(layer.name in weights for layer in outputs.values()):
        for name in sorted(layers_with_fillers(net).intersection(running.params).difference(weights)):
            log.info("%s starts afresh: %s has no layer of that name.", name, given.source)
    for layer in outputs.values():
        if layer.name in weights and not fits(weights[layer.name], running.params[layer.name]):
            log.info("%s starts afresh: %s has other classes or anchors.", layer.name, given.source)
            del weights[layer.name]
    name = outputs["bbox_pred"].name if "bbox_pred" in outputs else ""
    if name in weights and (given.notes or name == FOLDED_LAYER):
        train = settings.train
        weights[name] = unfold_box_statistics(weights[name], train.bbox_normalize_means, train.bbox_normalize_stds)
    return weights
