"""Caffe on a card against Caffe on the CPU. `make gpu-check` runs these."""

import json
import os

import numpy as np
import pytest
import twins
from numba import cuda
from small_nets import gradient, ours, outputs, run_layer

from rgbd_rcnn.engine.plan import Request, plan_new
from rgbd_rcnn.engine.samples import Samples
from rgbd_rcnn.engine.stepper import Stepper
from rgbd_rcnn.engine.training import start_solver
from rgbd_rcnn.layers.device import Device, choose_device
from rgbd_rcnn.nets.caffemodel import WeightsFile, load_weights, weights_of
from rgbd_rcnn.scenes import render_scenes
from rgbd_rcnn.shipped import CONFIGS, MODELS

pytestmark = pytest.mark.skipif(
    not cuda.is_available() or "RGBD_RCNN_GPU_CHECK" not in os.environ, reason="run by `make gpu-check`"
)
in_float32 = pytest.mark.skipif(os.environ.get("NVIDIA_TF32_OVERRIDE") != "0", reason="needs TF32 off")
rng = np.random.default_rng(0)


def difference(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / max(np.linalg.norm(expected), 1e-12)


def stock(kind, **options):
    filled = {"weight_filler": {"type": "gaussian"}, "bias_filler": {"type": "gaussian"}}
    return {"type": kind, "convolution_param": {"num_output": 8, "kernel_size": [3], **filled, **options}}


FEATURES, ROIS = rng.normal(size=(1, 64, 39, 51)), twins.random_rois(rng, 128, 1, 700)
OBJECTS = np.column_stack([twins.random_boxes(rng, 6, 380), rng.integers(1, 4, 6)])
MAPS = [rng.random((1, 18, 39, 51)), rng.normal(0, 0.3, (1, 36, 39, 51)), [[600, 800, 1.25]]]
POOLED = {"pooled_h": 6, "pooled_w": 6, "spatial_scale": 0.0625}
LAYERS = {
    "RoI pooling": (ours("RoIPoolingLayer", **POOLED), [FEATURES, ROIS], 1),
    "RoI align": (ours("RoIAlignLayer", **POOLED), [FEATURES, ROIS], 1),
    "smooth L1": (ours("SmoothL1LossLayer", sigma=3) | {"loss_weight": [1]}, list(rng.random((4, 128, 84))), 1),
    "test proposals": (ours("ProposalLayer"), MAPS, 2),
    "training proposals": (ours("ProposalLayer", pre_nms_top_n=12000, post_nms_top_n=2000), MAPS, 2),
    "anchor targets": (ours("AnchorTargetLayer"), [MAPS[0], OBJECTS, MAPS[2]], 4),
    "proposal targets": (ours("ProposalTargetLayer", num_classes=4), [ROIS, OBJECTS], 5),
    "grouped convolution": (stock("Convolution", group=2, stride=[2], pad=[1]), [rng.normal(size=(2, 6, 15, 18))], 1),
    "3D convolution": (stock("Convolution"), [rng.normal(size=(2, 3, 7, 8, 9))], 1),
    "3D pooling": (ours("MaxPooling3DLayer", window=[2, 1, 1]), [rng.normal(size=(2, 3, 7, 8, 9))], 1),
    "deconvolution": (stock("Deconvolution", stride=[2]), [rng.normal(size=(2, 6, 9, 11))], 1),
}


@in_float32
@pytest.mark.parametrize("name", LAYERS)
def test_each_layer(name):
    results, weights = [], None
    for device in (Device(), choose_device(0)):
        device.activate()
        net = run_layer(*LAYERS[name])
        weights = weights or WeightsFile("the CPU's", weights_of(net))
        load_weights(net, weights)
        net.forward()
        tops = outputs(net)
        top_diff = np.random.default_rng(1).normal(size=tops[0].shape)
        # Twice, because the weights' gradients must add up.
        bottom_diffs = [gradient(net, top_diff) for _ in range(2)]
        results.append([*tops, *bottom_diffs, *(blob.diff.copy() for blob in net.params.get("tested", []))])
    assert max(map(difference, results[1], results[0], strict=True)) < 1e-4


@in_float32
@pytest.mark.parametrize("name", ["ZF", "VGG16", "ResNet18"])
def test_a_whole_training_step(scenes, name):
    """With few proposals, the tiny differences in their scores cannot change which regions are trained on."""
    overrides = ["TRAIN.SCALES", "288", "TRAIN.RPN_POST_NMS_TOP_N", "12", "ANCHOR_SCALES", "[2, 4, 8]"]
    solver_path = MODELS / name / "faster_rcnn_end2end/solver.prototxt"
    plan = plan_new(Request(f"{scenes}:train", solver_path, None, CONFIGS / "thesis.yml", overrides, strategy=4))
    plan.solver.type, plan.solver.weight_decay = "SGD", 0
    plan.solver.ClearField("momentum2")
    for layer in plan.training_net.layer:
        if layer.type == "Dropout":
            layer.dropout_param.dropout_ratio = 0
    samples, results, start = Samples(plan.dataset.frames, plan.model), [], None
    for device in (Device(), choose_device(0)):
        solver = start_solver(plan, device)
        start = start or {layer: [values.copy() for values in blobs] for layer, blobs in weights_of(solver.net).items()}
        load_weights(solver.net, WeightsFile("the CPU's", start))
        losses = Stepper(solver, map(samples.__getitem__, range(2)), 0).step()
        results.append((losses, [blob.diff.copy() for blobs in solver.net.params.values() for blob in blobs]))
    (cpu_losses, cpu_updates), (losses, updates) = results
    worst = max(map(difference, updates, cpu_updates, strict=True))
    print(
        f"{name}: losses differ by {difference(losses, cpu_losses):.1e}, and no layer's update by more than {worst:.1e}"
    )
    assert difference(losses, cpu_losses) < 1e-4 and worst < 1e-2


def test_a_run_that_cannot_fit_says_what_to_reduce(scenes, refusal, tmp_path):
    ballast = cuda.device_array(cuda.current_context().get_memory_info().free - 2 * 10**9, np.uint8)
    solver = MODELS / "VGG16/faster_rcnn_end2end/solver.prototxt"
    message = refusal(
        "train", "--imdb", scenes, "--solver", solver, "--init", 4, "--gpu", 0, "--output", tmp_path / "run"
    )
    del ballast
    cuda.current_context().deallocations.clear()
    assert "GB free. Lower TRAIN.SCALES" in message and not (tmp_path / "run").exists()


def test_learning_from_random_weights(command, tmp_path):
    for split, frames in (("train", 300), ("test", 50)):
        render_scenes(tmp_path / "scenes", frames=frames, split=split, size=(320, 240))
    command(
        "train",
        "--imdb",
        tmp_path / "scenes:train",
        "--init",
        4,
        "--iters",
        4000,
        "--gpu",
        0,
        "--output",
        tmp_path / "run",
    )
    test = ("test", "--net", tmp_path / "run", "--imdb", tmp_path / "scenes:test", "--json")
    in_caffe = ("--cpu", "--set", "TEST.RUNTIME", "caffe")
    on_card, on_cpu = (json.loads(command(*test, *flags))["mAP"] for flags in (("--gpu", 0), in_caffe))
    print(f"mAP on unseen scenes: {on_card:.3f} on the card, and {on_cpu:.3f} with the same weights on the CPU")
    assert on_card > 0.6 and on_card == pytest.approx(on_cpu, abs=0.005)


def test_learning_3d_boxes(command, scenes, tmp_path):
    flags = ("--iters", 500, "--gpu", 0, "--output", tmp_path / "run", "--set", "RECOGNITION.IMAGE", "None")
    command("train-dss", "--imdb", f"{scenes}:test", *flags, "PROPOSAL.POINT_DENSITY", 0.1)
    test = ("test-dss", "--net", tmp_path / "run", "--imdb", f"{scenes}:test", "--json")
    on_card, on_cpu = (json.loads(command(*test, *flags))["mAP"] for flags in (("--gpu", 0), ("--cpu",)))
    assert on_card > 0.6 and on_card == pytest.approx(on_cpu, abs=0.05)
