"""Our three nets in PyTorch, for `gpu_speed.py`. It takes a job as JSON and prints milliseconds per image.

The whole detector uses torchvision's proposal and RoI logic. "Layers only" leaves all of that out: it pools fixed
regions and has a dummy loss, so no PyTorch detector with these layers is quicker in eager mode. Both use TF32,
cuDNN's search and a fused optimiser, and each figure is that of the quicker memory layout. The image waits in
pinned memory, so no loading is timed.
"""

import json
import sys
import time
from collections.abc import Callable

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.roi_heads import RoIHeads
from torchvision.models.detection.rpn import RegionProposalNetwork

SIZE = (600, 800)


class WithinChannelNorm(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * (1 + 0.00005 * functional.avg_pool2d(x * x, 3, 1, 1)).pow(-0.75)


def rectified(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.ReLU(inplace=True)]


def zf() -> nn.Module:
    layers = []
    for shape in ((4, 96, 7), (96, 256, 5)):
        layers += [*rectified(*shape, 2), WithinChannelNorm(), nn.MaxPool2d(3, 2, 1, ceil_mode=True)]
    return nn.Sequential(*layers, *rectified(256, 384, 3), *rectified(384, 384, 3), *rectified(384, 256, 3))


def vgg16() -> nn.Module:
    layers = list(torchvision.models.vgg16().features)[2:-1]
    pools = [nn.MaxPool2d(2, ceil_mode=True) if isinstance(layer, nn.MaxPool2d) else layer for layer in layers]
    return nn.Sequential(*rectified(4, 64, 3), *pools)


class ResNet18(nn.Module):
    """Batch normalisation is folded away, as in ours."""

    def __init__(self) -> None:
        super().__init__()
        net = torchvision.models.resnet18(norm_layer=nn.Identity)
        self.fine = nn.Sequential(*rectified(4, 64, 7, 2), net.maxpool, net.layer1, net.layer2)
        self.coarse = nn.Sequential(net.layer3, nn.ConvTranspose2d(256, 128, 2, 2))
        self.lateral = nn.Conv2d(128, 128, 1)

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        return self.lateral(fine) + self.coarse(fine)[..., : fine.shape[2], : fine.shape[3]]


class ProposalHead(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(*rectified(inputs, width, 3))
        self.scores, self.deltas = nn.Conv2d(width, 9, 1), nn.Conv2d(width, 36, 1)
        for layer in (self.scores, self.deltas):
            nn.init.normal_(layer.weight, std=0.01)

    def forward(self, features: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        hidden = self.hidden(features[0])
        return [self.scores(hidden)], [self.deltas(hidden)]


class Detector(nn.Module):
    def __init__(self, net: str, classes: int) -> None:
        super().__init__()
        trunk, channels, rpn_width, pooled, width, pooling = {
            "ZF": (zf, 256, 256, 6, 4096, torchvision.ops.RoIPool(6, 1 / 16)),
            "VGG16": (vgg16, 512, 512, 7, 4096, torchvision.ops.RoIPool(7, 1 / 16)),
            "ResNet18": (ResNet18, 128, 96, 6, 384, torchvision.ops.RoIAlign(6, 1 / 8, 2, aligned=True)),
        }[net]
        head = nn.Sequential(nn.Flatten())
        for inputs in (channels * pooled**2, width):
            head.extend([nn.Linear(inputs, width), nn.ReLU(inplace=True), nn.Dropout(0 if net == "ResNet18" else 0.5)])
        self.trunk, self.pooling = trunk(), pooling
        counts = {"training": 12000, "testing": 6000}, {"training": 2000, "testing": 300}
        self.rpn = RegionProposalNetwork(
            AnchorGenerator(), ProposalHead(channels, rpn_width), 0.7, 0.3, 256, 0.5, *counts, 0.7
        )
        self.heads = RoIHeads(
            self.pool, head, FastRCNNPredictor(width, classes), 0.5, 0.5, 128, 0.25, None, 0.05, 0.7, 100
        )

    def pool(self, features: dict[str, Tensor], boxes: list[Tensor], _: object) -> Tensor:
        return self.pooling(features["map"], boxes)

    def forward(self, image: Tensor, targets: list[dict[str, Tensor]] | None) -> Tensor:
        features = {"map": self.trunk(image)}
        proposals, rpn_losses = self.rpn(ImageList(image, [SIZE]), features, targets)
        found, losses = self.heads(features, proposals, [SIZE], targets)
        return sum((rpn_losses | losses).values()) if self.training else found[0]["boxes"]

    def layers_only(self, image: Tensor, regions: Tensor) -> Tensor:
        features = self.trunk(image)
        (scores,), (deltas,) = self.rpn.head([features])
        outputs = self.heads.box_predictor(self.heads.box_head(self.pooling(features, [regions])))
        return sum(output.square().mean() for output in (scores, deltas, *outputs))


def milliseconds(work: Callable[[], object], job: dict, images: int = 1) -> list[float]:
    rounds = []
    for _ in range(job["rounds"] + 1):
        began = time.perf_counter()
        for _ in range(job["calls"]):
            work()
        torch.cuda.synchronize()
        rounds.append(1000 * (time.perf_counter() - began) / (job["calls"] * images))
    return rounds[1:]


def measure(job: dict, layout: torch.memory_format) -> dict[str, list[float]]:
    model = Detector(job["net"], job["classes"]).cuda().to(memory_format=layout)
    host_image = torch.rand(1, 4, *SIZE).contiguous(memory_format=layout).pin_memory()
    boxes = torch.tensor(job["boxes"], dtype=torch.float32).cuda()
    targets = [{"boxes": boxes, "labels": torch.ones(len(boxes), dtype=torch.int64).cuda()}]
    regions = boxes.repeat(300, 1)[:300]
    if job["net"] == "ResNet18":
        images, optimiser = 1, torch.optim.Adam(model.parameters(), 1e-5, fused=True)
    else:
        images, optimiser = 2, torch.optim.SGD(model.parameters(), 1e-5, 0.9, weight_decay=0.0005, fused=True)

    def image() -> Tensor:
        return host_image.cuda(non_blocking=True)

    def step(loss: Callable[[], Tensor]) -> None:
        optimiser.zero_grad()
        for _ in range(images):
            loss().backward()
        optimiser.step()

    times = {
        "train": milliseconds(lambda: step(lambda: model(image(), targets)), job, images),
        "train layers": milliseconds(lambda: step(lambda: model.layers_only(image(), regions[:128])), job, images),
    }
    model.eval()
    with torch.inference_mode():
        times["detect"] = milliseconds(lambda: model(image(), None).cpu(), job)
        times["detect layers"] = milliseconds(lambda: model.layers_only(image(), regions).cpu(), job)
    return times


def main() -> None:
    job = json.loads(sys.argv[1])
    torch.cuda.set_device(job["gpu"])
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")
    runs = [measure(job, layout) for layout in (torch.contiguous_format, torch.channels_last)]
    print(json.dumps({work: min((run[work] for run in runs), key=sum) for work in runs[0]}))


if __name__ == "__main__":
    main()
