"""Exported and compressed models, against the same weights in Caffe."""

import json
import subprocess
import sys

import numpy as np
import pytest

from rgbd_rcnn import Detector, InputError
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.engine.plan import Request, plan_new
from rgbd_rcnn.engine.runtimes.choosing import QUICKEST_FIRST, for_graph
from rgbd_rcnn.engine.runtimes.in_caffe import CaffeRuntime
from rgbd_rcnn.engine.trained import Trained
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.nets.caffemodel import WeightsFile, weights_of
from rgbd_rcnn.nets.loading import open_net
from rgbd_rcnn.shipped import CONFIGS, MODELS

IN_CAFFE = ["TEST.RUNTIME", "caffe"]


@pytest.fixture(scope="module")
def pictures(trained):
    frame = open_dataset(trained[1]).frames[0]
    return frame.read_colour(), frame.read_depth()


@pytest.fixture
def exported(trained, command, tmp_path):
    command("export", "--net", trained[0], "--output", tmp_path / "model.onnx", "--set", "TEST.PRECISION", "float32")
    return tmp_path / "model.onnx"


def assert_same(found, expected, pixels=0.02, score=1e-4):
    assert found.labels == expected.labels
    np.testing.assert_allclose(found.boxes, expected.boxes, atol=pixels)
    np.testing.assert_allclose(found.scores, expected.scores, atol=score)


@pytest.mark.parametrize("runtime", QUICKEST_FIRST)
@pytest.mark.parametrize(
    "rules",
    [
        [],
        ["TEST.NMS_ACROSS_CLASSES", "true", "TEST.MAX_DETECTIONS", "20"],
        ["TEST.RPN_PRE_NMS_TOP_N", "0", "TEST.RPN_MIN_SIZE", "20", "TEST.SCALES", "171"],
        ["TEST.SCORE_THRESH", "1"],
        ["TEST.RPN_MIN_SIZE", "5000", "TEST.SCORE_THRESH", "0"],
    ],
    ids=["usual", "across classes", "resized", "no detection", "no proposal"],
)
def test_each_runtime_finds_what_caffe_finds(trained, pictures, runtime, rules):
    caffe = Detector.load(trained[0], cpu=True, overrides=[*rules, *IN_CAFFE])
    other = Detector.load(trained[0], overrides=[*rules, "TEST.RUNTIME", runtime, "TEST.PRECISION", "float32"])
    assert caffe.runtime.startswith("Caffe") and other.runtime.endswith("float32")
    for part in (np.s_[:], np.s_[3:, :101]):
        assert_same(*(detector.detect(*(picture[part] for picture in pictures)) for detector in (other, caffe)))


def test_the_default_runtime_finds_the_same_objects(trained, pictures):
    usual, caffe = (Detector.load(trained[0], cpu=True, overrides=words) for words in ([], IN_CAFFE))
    found, expected = (detector.detect(*pictures).above(0.5) for detector in (usual, caffe))
    assert usual.runtime.startswith("OpenVINO") and len(found)
    assert_same(*(each.take(np.argsort(each.boxes.sum(axis=1))) for each in (found, expected)), pixels=2, score=0.05)


@pytest.mark.parametrize("name", ["ZF", "VGG16"])
def test_the_thesis_nets_export(scenes, name):
    """Their weights are random, and their heads are narrowed to save time."""
    overrides = ["ANCHOR_SCALES", "[2, 4]", "TEST.SCORE_THRESH", "0", "TEST.RPN_POST_NMS_TOP_N", "8"]
    solver = MODELS / name / "faster_rcnn_end2end/solver.prototxt"
    plan = plan_new(Request(f"{scenes}:train", solver, None, CONFIGS / "thesis.yml", overrides, strategy=4))
    for layer in plan.detection_net.layer:
        if layer.name in ("fc6", "fc7"):
            layer.inner_product_param.num_output = 32
    rng, running = np.random.default_rng(0), open_net(plan.detection_net)
    weights = {
        layer: [rng.normal(0, (1.4 / values[0].size) ** 0.5, values.shape).astype(np.float32) for values in blobs]
        for layer, blobs in weights_of(running).items()
    }
    for layer in ("rpn_bbox_pred", "bbox_pred"):
        weights[layer] = [values / 20 for values in weights[layer]]
    model = Trained(plan.model, plan.detection_net, WeightsFile("random", weights))
    caffe, graph = CaffeRuntime(model, Device()), model.as_onnx()
    for runtime in QUICKEST_FIRST:
        other = for_graph(graph, plan.model.for_testing(None, ["TEST.RUNTIME", runtime]))
        for height, width in ((96, 128), (83, 101)):
            blob = rng.uniform(-1, 1, (4, height, width)).astype(np.float32)
            found, expected = (each(blob, 1.0, (width, height)) for each in (other, caffe))
            assert len(expected[0]) > 3
            for values, wanted in zip(found, expected, strict=True):
                np.testing.assert_allclose(values, wanted, rtol=1e-3, atol=1e-4)


def test_an_exported_file_runs_without_caffe(exported, trained, command, tmp_path):
    program = "import sys; sys.modules['caffe'] = None; from rgbd_rcnn.cli import main; sys.exit(main())"
    flags = ["test", "--imdb", trained[1], "--json", "--output", tmp_path]
    without = subprocess.check_output([sys.executable, "-c", program, *flags, "--net", exported])
    assert json.loads(without)["mAP"] == json.loads(command(*flags, "--net", trained[0], "--set", *IN_CAFFE))["mAP"]
    refused = subprocess.run([sys.executable, "-c", program, *flags, "--net", trained[0]], capture_output=True)
    assert refused.returncode == 1 and b"needs Caffe" in refused.stderr and b"Traceback" not in refused.stderr


def test_what_an_exported_file_cannot_do_is_refused(exported, trained, refusal):
    assert "already exists" in refusal("export", "--net", trained[0], "--output", exported)
    with pytest.raises(InputError, match="Export it again"):
        Detector.load(exported, overrides=["TEST.NMS", "0.1"])
    exported.write_bytes(exported.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        Detector.load(exported)


def test_a_layer_that_cannot_be_exported_leaves_the_net_to_caffe(trained, refusal, tmp_path):
    net = tmp_path / "test.prototxt"
    net.write_text((trained[0] / "test.prototxt").read_text().replace('type: "ReLU"', 'type: "ELU"', 1))
    assert Detector.load(trained[0], cpu=True, prototxt=net).runtime == "Caffe on the CPU"
    assert "conv1_relu" in refusal("export", "--net", trained[0], "--def", net, "--output", tmp_path / "model.onnx")


def test_compressing_at_full_rank_changes_nothing(trained, pictures, command, tmp_path):
    command("compress", "--net", trained[0], "--output", tmp_path / "full", "--fc6", 384, "--fc7", 384)
    detectors = (Detector.load(run, cpu=True, overrides=IN_CAFFE) for run in (tmp_path / "full", trained[0]))
    assert_same(*(detector.detect(*pictures) for detector in detectors))


def test_a_compressed_run_is_smaller_and_still_detects(trained, command, refusal, tmp_path):
    run, imdb = trained
    command("compress", "--net", run, "--output", small := tmp_path / "small")
    assert (small / "model.caffemodel").stat().st_size < (run / "model.caffemodel").stat().st_size - 5e6
    metrics = json.loads(command("test", "--net", small, "--imdb", imdb, "--json", "--cpu"))
    assert metrics["mAP"] > 0.8 and metrics["frames_trained_on"] == 1
    assert "already holds" in refusal("compress", "--net", run, "--output", small)
    assert "from 1 to 384" in refusal("compress", "--net", run, "--output", tmp_path / "other", "--fc6", 385)
    assert "compressed" in refusal("train", "--imdb", imdb, "--weights", small, "--output", tmp_path / "other")
