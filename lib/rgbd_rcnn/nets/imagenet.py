"""Pretrained colour weights. They are returned with RGB input order, and with the `input_scale` that takes
-1..1 to the range that they were trained on.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.nets.caffemodel import Weights, WeightsFile, read_caffemodel
from rgbd_rcnn.nets.old_weights import with_rgb_input
from rgbd_rcnn.nets.prototxt import INPUT_SCALE
from rgbd_rcnn.settings import PIXEL_MEANS_BGR

HUB_NAMES = {"VGG16": "timm/vgg16.tv_in1k", "ResNet18": "timm/resnet18.tv_in1k"}
ZF_FILE = Path("data/imagenet_models/ZF.v2.caffemodel")
LONGEST_WAIT_SECONDS = 86_400
"""The hub's client overflows on a timeout of over 24 days, such as people set to mean none."""

TORCH_MEANS = np.array([0.485, 0.456, 0.406])
TORCH_STDS = np.array([0.229, 0.224, 0.225])
BATCH_NORM_EPSILON = 1e-5

Tensors = Mapping[str, np.ndarray]


def load_pretrained(
    architecture: str | None, source: str | None, first_layer: str, pixel_means: Sequence[float] = PIXEL_MEANS_BGR
) -> WeightsFile:
    """`source` is a caffemodel, a safetensors file or a Hugging Face name; by default, ImageNet's weights."""
    source = source or _default_source(architecture)
    path = Path(source).expanduser()
    if not path.exists() and source.count("/") == 1 and path.suffix not in (".caffemodel", ".safetensors"):
        path = _download(source)
    if path.suffix in (".pth", ".pt", ".pkl", ".bin"):
        raise InputError(f"{path}: pickled weights are not read, because they can run code. Save them as safetensors.")
    if path.suffix == ".safetensors":
        return WeightsFile(source, _from_torch(architecture, path, source))
    return with_rgb_input(read_caffemodel(path), first_layer, pixel_means)


def _default_source(architecture: str | None) -> str:
    if architecture in HUB_NAMES:
        return HUB_NAMES[architecture]
    if architecture == "ZF" and ZF_FILE.exists():
        return str(ZF_FILE)
    if architecture == "ZF":
        raise InputError(
            "ZF needs its ImageNet weights, ZF.v2.caffemodel. They are in the archive that py-faster-rcnn's "
            "data/scripts/fetch_imagenet_models.sh downloads (https://github.com/rbgirshick/py-faster-rcnn). "
            f"Put the file at {ZF_FILE} or name it with --weights. --init 4 starts from random weights."
        )
    raise InputError("this net is not ZF, VGG16 or ResNet18, so give its --weights, or --init 4 for random ones")


def _download(name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache  # Reads the variable above.

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_SECONDS)
    with blaming(f"{name} is not a file, and could not be downloaded from huggingface.co", Exception):
        cached = try_to_load_from_cache(name, "model.safetensors")
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, "model.safetensors"))


def _from_torch(architecture: str | None, path: Path, source: str) -> Weights:
    converters = {"VGG16": _vgg16, "ResNet18": _resnet18}
    if architecture not in converters:
        raise InputError(f"{source}: safetensors weights are read for VGG16 and ResNet18 only")
    with blaming(f"{source} does not hold {architecture}'s weights", SafetensorError, KeyError, TypeError, ValueError):
        weights = converters[architecture](load_file(path))
    return {INPUT_SCALE: [0.5 / TORCH_STDS, (0.5 - TORCH_MEANS) / TORCH_STDS], **weights}


def _vgg16(tensors: Tensors) -> Weights:
    firsts = {1: (0, 2), 2: (5, 7), 3: (10, 12, 14), 4: (17, 19, 21), 5: (24, 26, 28)}
    names = {
        f"conv{stage}_{step}": f"features.{index}" for stage in firsts for step, index in enumerate(firsts[stage], 1)
    }
    weights = {name: [tensors[f"{key}.weight"], tensors[f"{key}.bias"]] for name, key in names.items()}
    from_timm = "pre_logits.fc1.weight" in tensors
    heads = ("pre_logits.fc1", "pre_logits.fc2") if from_timm else ("classifier.0", "classifier.3")
    for name, key in zip(("fc6", "fc7"), heads, strict=True):
        weights[name] = [tensors[f"{key}.weight"].reshape(4096, -1), tensors[f"{key}.bias"]]
    return weights


def _resnet18(tensors: Tensors) -> Weights:
    weights = {"conv1": _folded(tensors, "conv1", "bn1")}
    for stage in (2, 3, 4, 5):
        for index, letter in enumerate("ab"):
            name, block = f"res{stage}{letter}", f"layer{stage - 1}.{index}"
            weights[f"{name}_branch2a"] = _folded(tensors, f"{block}.conv1", f"{block}.bn1")
            weights[f"{name}_branch2b"] = _folded(tensors, f"{block}.conv2", f"{block}.bn2")
            if stage > 2 and index == 0:
                weights[f"{name}_branch1"] = _folded(tensors, f"{block}.downsample.0", f"{block}.downsample.1")
    return weights


def _folded(tensors: Tensors, convolution: str, norm: str) -> list[np.ndarray]:
    gain = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + BATCH_NORM_EPSILON)
    bias = tensors[f"{norm}.bias"] - gain * tensors[f"{norm}.running_mean"]
    return [tensors[f"{convolution}.weight"] * gain[:, None, None, None], bias]
