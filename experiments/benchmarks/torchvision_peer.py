"""torchvision's Faster R-CNN on ImageNet's ResNet-18 with FPN, for `worker.py`. It reads colour only."""

import json
import math
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from machine import THREADS
from pytorch_common import run_in_bfloat16, use_all_cores
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.utils._pytree import tree_leaves, tree_map, tree_structure, tree_unflatten
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.ops import FrozenBatchNorm2d
from worker import Job, Work

IMAGENET = "timm/resnet18.tv_in1k", "model.safetensors"
LONG_SIDE = 640
LEARNING_RATE, WARM_UP = 2e-4, 0.05


def train(job: Job) -> None:
    """AdamW on single frames, mirrored at random, with a warm-up and a cosine decay over the job's `minutes`."""
    use_all_cores()
    random.seed(job["seed"])
    torch.manual_seed(job["seed"])
    listing = json.loads(Path(job["listing"]).read_text())
    model = _build(len(listing["classes"]))
    if job["precision"] == "bfloat16":
        run_in_bfloat16(model.backbone, model.rpn.head, model.roi_heads.box_head)
    learning = [weights for weights in model.parameters() if weights.requires_grad]
    optimiser = torch.optim.AdamW(learning, weight_decay=0.05, fused=True)
    samples, began, steps = _samples(listing["frames"]), time.monotonic(), 0
    while (share_done := (time.monotonic() - began) / (60 * job["minutes"])) < 1:
        factor = min(share_done / WARM_UP + 0.01, 1) * (1 + math.cos(math.pi * share_done)) / 2
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * factor
        optimiser.zero_grad()
        sum(model(*next(samples)).values()).backward()
        optimiser.step()
        steps += 1
    print(f"torchvision took {steps} steps.")
    weights = {name: values.contiguous() for name, values in model.state_dict().items()}
    save_file(weights, Path(job["model"], "model.safetensors"))


@contextmanager
def detect(job: Job) -> Iterator[Work]:
    """With the job's `openvino`, that runs the convolutions and the box head, and PyTorch what lies between them."""
    use_all_cores()
    frames, classes = json.loads(Path(job["listing"]).read_text())["frames"], job["classes"]
    model = _build(len(classes)).eval().requires_grad_(False)
    model.load_state_dict(load_file(Path(job["model"], "model.safetensors")))
    for layer in list(filter(parametrize.is_parametrized, model.modules())):
        parametrize.remove_parametrizations(layer, "weight")
    parts = model.backbone, model.rpn.head, model.roi_heads.box_head
    if job.get("openvino"):
        # PyTorch's second thread would spin while OpenVINO's need the core.
        torch.set_num_threads(1)
        _run_in_openvino(parts, job["precision"])
    elif job["precision"] == "bfloat16":
        run_in_bfloat16(*(part.bfloat16() for part in parts))

    @torch.no_grad()
    def find(rgb: np.ndarray) -> dict[str, object]:
        (found,) = model([_as_tensor(rgb)])
        return found | {"labels": [classes[number - 1] for number in found["labels"].tolist()]}

    runtime = f"{'OpenVINO with PyTorch' if job.get('openvino') else 'PyTorch'}, {job['precision']}"
    yield Work(runtime, find, ((cv2.imread(frame["path"], cv2.IMREAD_COLOR_RGB),) for frame in frames))


class _Scaled(nn.Module):
    def __init__(self, scale: Tensor) -> None:
        super().__init__()
        self.register_buffer("scale", scale.view(-1, 1, 1, 1))

    def forward(self, filters: Tensor) -> Tensor:
        return filters * self.scale


def _build(class_count: int) -> FasterRCNN:
    backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None, returned_layers=[2, 3, 4])
    cached = try_to_load_from_cache(*IMAGENET)
    imagenet = load_file(cached if isinstance(cached, str) else hf_hub_download(*IMAGENET))
    backbone.body.load_state_dict({name: values for name, values in imagenet.items() if not name.startswith("fc.")})
    _fold_normalisation(backbone.body)
    return FasterRCNN(
        backbone,
        class_count + 1,
        min_size=LONG_SIDE,
        max_size=LONG_SIDE,
        rpn_anchor_generator=AnchorGenerator([(32,), (64,), (128,), (256,)], [(0.5, 1, 2)] * 4),
        rpn_post_nms_top_n_test=300,
        box_batch_size_per_image=128,
        box_score_thresh=0.01,
    ).to(memory_format=torch.channels_last)


def _fold_normalisation(body: nn.Module) -> None:
    """Scales each convolution's filters instead of its output: the same values and gradients, with less work."""
    for parent in list(body.modules()):
        for (_, convolution), (name, norm) in list(pairwise(parent.named_children())):
            if isinstance(norm, FrozenBatchNorm2d):
                scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
                convolution.bias = nn.Parameter(norm.bias - norm.running_mean * scale, requires_grad=False)
                parametrize.register_parametrization(convolution, "weight", _Scaled(scale))
                setattr(parent, name, nn.Identity())


def _samples(frames: list[dict[str, Any]]) -> Iterator[tuple[list[Tensor], list[dict[str, Tensor]]]]:
    while True:
        for frame in random.sample(frames, len(frames)):
            rgb, boxes = cv2.imread(frame["path"], cv2.IMREAD_COLOR_RGB), torch.tensor(frame["boxes"]).view(-1, 4)
            if random.random() < 0.5:
                rgb, boxes[:, [0, 2]] = cv2.flip(rgb, 1), frame["width"] - boxes[:, [2, 0]]
            yield [_as_tensor(rgb)], [{"boxes": boxes, "labels": torch.tensor(frame["classes"]).long() + 1}]


def _as_tensor(rgb: np.ndarray) -> Tensor:
    return torch.from_numpy(rgb).permute(2, 0, 1) / 255


def _run_in_openvino(parts: tuple[nn.Module, ...], precision: str) -> None:
    """Each part is converted when it is first called, and takes inputs of any size from then on."""
    import openvino

    hint = {"float32": "f32", "bfloat16": "bf16"}[precision]
    options = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": hint, "INFERENCE_NUM_THREADS": THREADS}

    def convert(part: nn.Module, example: Any) -> Any:
        del part.forward
        outputs = part(example)
        any_size = tree_map(lambda values: [torch.export.Dim.AUTO] * values.ndim, example)
        converted = openvino.convert_model(torch.export.export(part, (example,), dynamic_shapes=(any_size,)))
        compiled, structure = openvino.compile_model(converted, "CPU", options), tree_structure(outputs)

        def run(given: Any) -> Any:
            arrays = compiled(tree_leaves(tree_map(Tensor.numpy, given)), share_inputs=True, share_outputs=True)
            return tree_unflatten([torch.from_numpy(array) for array in arrays.to_tuple()], structure)

        part.forward = run
        return outputs

    for part in parts:
        part.forward = lambda example, part=part: convert(part, example)
