"""Times training and detection on a GPU at 4×600×800, beside the same nets in PyTorch. Weights are random."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from table import cell

from rgbd_rcnn.datasets.prepared import load_planes
from rgbd_rcnn.depth.stack import stack
from rgbd_rcnn.engine.detector import Detector
from rgbd_rcnn.engine.plan import Plan, Request, plan_new
from rgbd_rcnn.engine.prefetch import prefetched
from rgbd_rcnn.engine.runtimes.in_caffe import CaffeRuntime
from rgbd_rcnn.engine.samples import Samples
from rgbd_rcnn.engine.stepper import Stepper
from rgbd_rcnn.engine.trained import Trained
from rgbd_rcnn.engine.training import start_solver, worker_count
from rgbd_rcnn.layers.device import Device, choose_device
from rgbd_rcnn.nets.caffemodel import WeightsFile, weights_of
from rgbd_rcnn.scenes import render_scenes
from rgbd_rcnn.shipped import CONFIGS, MODELS

NETS = ("ZF", "VGG16", "ResNet18")
ROUNDS, CALLS = 5, 30


def milliseconds(work: Callable[[], object], images: int = 1) -> list[float]:
    """The mean time per image in each of several rounds. A first round, which tunes and compiles, is not counted."""
    rounds = []
    for _ in range(ROUNDS + 1):
        began = time.perf_counter()
        for _ in range(CALLS):
            work()
        rounds.append(1000 * (time.perf_counter() - began) / (CALLS * images))
    return rounds[1:]


def plan_for(net: str, scenes: Path, overrides: Sequence[str] = ()) -> Plan:
    solver = MODELS / net / "faster_rcnn_end2end/solver.prototxt"
    config = CONFIGS / "thesis.yml"
    return plan_new(Request(str(scenes), solver, config=config, overrides=overrides, channels="rgb+filled", strategy=4))


def time_ours(plan: Plan, device: Device) -> dict[str, list[float]]:
    """Training includes loading the frames. Every layer is trained."""
    solver = start_solver(plan, device)
    with prefetched(Samples(plan.dataset.frames, plan.model), 0, worker_count(device)) as samples:
        times = {"train": milliseconds(Stepper(solver, samples, 0).step, plan.solver.iter_size)}
    trained = Trained(plan.model, plan.detection_net, WeightsFile("trained", weights_of(solver.net)))
    runtime = CaffeRuntime(trained, device)
    detector = Detector(plan.model, runtime, trained.first_filters)
    frame = plan.dataset.frames[0]
    view, colour, depth_mm = plan.model.test_view(frame.width, frame.height), frame.read_colour(), frame.read_depth()
    blob = stack(load_planes(frame, plan.model.channels), view, plan.model.depth_range)
    times["detect"] = milliseconds(lambda: runtime(blob, view.scale, (frame.width, frame.height)))
    times["detect from arrays"] = milliseconds(lambda: detector.detect(colour, depth_mm))
    return times


def time_peer(python: str, plan: Plan, gpu: int) -> dict[str, list[float]]:
    boxes = plan.dataset.frames[0].objects[0].tolist()
    job = {"net": plan.training_net.name, "gpu": gpu, "classes": len(plan.model.classes) + 1, "boxes": boxes}
    command = [
        python,
        Path(__file__).with_name("pytorch_peer.py"),
        json.dumps(job | {"rounds": ROUNDS, "calls": CALLS}),
    ]
    return json.loads(subprocess.check_output(command))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", type=int, default=0)
    parser.add_argument("--peer-python", default=sys.executable, help="an interpreter that has torchvision")
    args = parser.parse_args()
    device = choose_device(args.gpu)
    has_peer = subprocess.run([args.peer_python, "-c", "import torchvision"], capture_output=True).returncode == 0
    print(f"Milliseconds per image on {device.name}: the median of {ROUNDS} rounds, and their range.")
    if not has_peer:
        print(f"{args.peer_python} has no torchvision, so PyTorch is left out.")
    print("\n| Net | Work | rgbd-rcnn | PyTorch | PyTorch, layers only |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RGBD_RCNN_CACHE"] = scratch
        render_scenes(Path(scratch, "scenes"), frames=16, size=(800, 600))
        for net in NETS:
            plan = plan_for(net, Path(scratch, "scenes"))
            ours, peer = time_ours(plan, device), time_peer(args.peer_python, plan, args.gpu) if has_peer else {}
            for work, rounds in ours.items():
                print(
                    "",
                    net,
                    work,
                    cell(rounds),
                    cell(peer.get(work)),
                    cell(peer.get(f"{work} layers")),
                    "",
                    sep=" | ",
                    flush=True,
                )


if __name__ == "__main__":
    main()
