"""Each net's backward pass against its own forward pass, which finds stock layers that are wrongly joined."""

import numpy as np
import pytest

from rgbd_rcnn.engine.plan import Request, plan_new
from rgbd_rcnn.engine.samples import Samples
from rgbd_rcnn.engine.training import start_solver
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.layers.pycaffe import caffe
from rgbd_rcnn.shipped import MODELS


@pytest.mark.parametrize(
    ("name", "first"),
    [("ZF", "conv1"), pytest.param("VGG16", "conv1_1", marks=pytest.mark.slow), ("ResNet18", "conv1")],
)
def test_the_loss_falls_as_its_gradient_says(scenes, name, first):
    # Approximate joint training ignores how proposals move, so the regions here are shaken ground truth alone.
    overrides = [
        "TRAIN.SCALES",
        "64",
        "ANCHOR_SCALES",
        "[1, 2]",
        "TRAIN.RPN_MIN_SIZE",
        "999",
        "TRAIN.JITTERED_BOXES",
        "2",
    ]
    solver_path = MODELS / name / "faster_rcnn_end2end/solver.prototxt"
    plan = plan_new(Request(f"{scenes}:train", solver_path, overrides=overrides, strategy=4))
    net, sample = start_solver(plan, Device()).net, Samples(plan.dataset.frames, plan.model)[0]
    net.layer_dict["input-data"].next_sample = lambda: sample

    def loss():
        caffe.set_random_seed(0)
        for layer in ("rpn-data", "roi-data"):
            net.layer_dict[layer].rng = np.random.default_rng(0)
        return sum(float(values.sum()) for values in net.forward().values())

    loss()
    net.backward()
    for layer in (first, "rpn_conv/3x3", "fc6"):
        weights = net.params[layer][0]
        original, slope = weights.data.copy(), float(np.linalg.norm(weights.diff))
        losses = []
        for step in (0.05, -0.05):
            weights.data[...] = original + step / slope * weights.diff
            losses.append(loss())
        weights.data[...] = original
        assert (losses[0] - losses[1]) / 0.1 == pytest.approx(slope, rel=0.1), layer
