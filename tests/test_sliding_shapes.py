"""Training and testing Deep Sliding Shapes, on real Caffe."""

import json
import os
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from handmade import write_voc
from PIL import Image
from test_sunrgbd import write_released

from rgbd_rcnn import Detector, InputError
from rgbd_rcnn.cli import main
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.solids import cloud_of, with_solids
from rgbd_rcnn.engine.plan import Request
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.sliding.anchoring import survey
from rgbd_rcnn.engine.sliding.plan import plan_new
from rgbd_rcnn.engine.sliding.stored import Stored
from rgbd_rcnn.engine.stepper import Stepper
from rgbd_rcnn.layers.base import put
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.layers.volumes import at_anchors
from rgbd_rcnn.nets.caffemodel import load_weights, read_caffemodel
from rgbd_rcnn.nets.loading import open_net
from rgbd_rcnn.nets.running import RunningNet
from rgbd_rcnn.nets.sliding_fitting import margin_cells
from rgbd_rcnn.ops.solids import overlaps
from rgbd_rcnn.settings_3d import Settings3D
from rgbd_rcnn.shipped import CONFIGS, MODELS

SCRIPTS = Path(__file__).parents[1] / "experiments/scripts/dss"
SMALL = ("--cpu", "--set", "VOXEL_SIZE", "0.018", "PROPOSAL.TOP_N", "24", "PROPOSAL.POINT_DENSITY", "0.1")
SMALL += ("RECOGNITION.GRID", "10", "RECOGNITION.BATCH_SIZE", "16", "RECOGNITION.FRAMES_PER_BATCH", "1")
SMALL += ("RECOGNITION.IMAGE_SIDE", "96")
CONTROLS = {
    "full": {},
    "one_level": {"PROPOSAL.LEVELS": 1},
    "no_proposal_colour": {"PROPOSAL.COLOUR": False},
    "scalar_tsdf": {"RECOGNITION.SCALAR": True, "RECOGNITION.IMAGE": None},
    "projective_tsdf": {"RECOGNITION.PROJECTIVE": True},
    "voxel_colour": {"RECOGNITION.COLOUR": True, "RECOGNITION.IMAGE": None},
    "no_image": {"RECOGNITION.IMAGE": None},
    "hha": {"RECOGNITION.HHA": True},
    "no_regression": {"RECOGNITION.REGRESSION": False},
    "no_svm": {"RECOGNITION.SVM": False},
    "no_pruning": {"RECOGNITION.PRUNING": False},
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def one_frame(scenes, tmp_path_factory):
    (listing := tmp_path_factory.mktemp("list") / "one.txt").write_text("train/000000/000000\n")
    return f"{scenes}:{listing}"


@pytest.fixture(scope="module")
def run(one_frame, tmp_path_factory):
    """It has overfitted one frame."""
    folder = tmp_path_factory.mktemp("3d") / "run"
    words = ["train-dss", "--imdb", one_frame, "--iters", "150", "--output", str(folder), *SMALL]
    assert main([*words, "RECOGNITION.SVM", "true"]) == 0
    return folder


def as_solids(rows):
    return np.array([[*row["center"], *row["size"], row["yaw"]] for row in rows])


@pytest.mark.parametrize("svm", ["true", "false"])
def test_a_small_run_learns_its_frame(run, one_frame, command, svm):
    words = (
        "test-dss",
        "--net",
        run,
        "--imdb",
        one_frame,
        "--output",
        "out",
        "--json",
        "--set",
        "RECOGNITION.SVM",
        svm,
    )
    metrics = json.loads(command(*words))
    assert metrics["mAP"] > 0.9 and metrics["proposal_recall"] == 1 and metrics["frames_trained_on"] == 1
    rows = json.loads(Path("out/detections.json").read_text())
    assert set(rows[0]) == {"scene_id", "image_id", "category_id", "score", "center", "size", "yaw", "time"}
    assert json.loads(command("evaluate", "out", "--imdb", one_frame, "--json"))["mAP"] == pytest.approx(metrics["mAP"])
    page = Path("out/report.html").read_text()
    assert "3D IoU above 0.25" in page and "data:image/jpeg" in page and "rpn_loss_cls" in page


def test_the_demo_and_the_detector_find_the_same_boxes(run, one_frame, command):
    frame = with_solids(open_dataset(one_frame)).frames[0]
    rows = json.loads(
        command("detect", "--net", run, frame.colour_path, frame.depth_path, "--json", "--output", "a.png")
    )
    found = Detector.load(run).detect(frame.read_colour(), frame.read_depth(), camera=frame.camera)
    np.testing.assert_allclose(as_solids(rows), found.boxes, atol=1e-5)
    assert np.allclose(found.tilt, frame.tilt, atol=0.02) and np.allclose(rows[0]["tilt"], found.tilt, atol=1e-5)
    assert overlaps(found.boxes[:1], frame.solids).max() > 0.4 and Image.open("a.png").size == (640 + 2 * 480, 480)
    given = Detector.load(run).detect(frame.read_colour(), frame.read_depth(), frame.camera, up=9.8 * frame.tilt[2])
    assert np.allclose(given.tilt, frame.tilt)


def test_a_frame_with_nothing_on_the_table_has_no_detections(run):
    camera = np.array([[170.0, 0, 96], [0, 170, 72], [0, 0, 1]])
    found = Detector.load(run).detect(np.zeros((144, 192, 3), np.uint8), np.full((144, 192), 450.0), camera)
    assert found.boxes.shape == (0, 7)


def test_a_part_of_the_volume_gives_the_dense_stock_nets_values(run, one_frame):
    stored, frame = Stored.open(Run(run), None, []), with_solids(open_dataset(one_frame)).frames[0]
    volume = np.add(stored.model.settings.volume, (-0.72, 0, 0, 0.72, 0, 0)).tolist()
    model, net = (
        replace(stored.model, settings=stored.model.settings.changed({"VOLUME": volume})),
        stored.nets["proposal"],
    )
    part, whole = (survey(cloud_of(frame), None, model, margin) for margin in (margin_cells(net), 1000))
    assert part.volume.size < 0.7 * whole.volume.size
    wanted = {f"rpn_head{level}": part.occupied(level) for level in model.anchors}
    heads = RunningNet(net, stored.weights, Device(), list(wanted))(wanted, data=part.volume)
    load_weights(dense := open_net(net), stored.weights)
    put(dense.blobs["data"], whole.volume)
    for name, head in dense.forward().items():
        expected, found = (
            at_anchors(head, whole.places[int(name[-1])]),
            at_anchors(heads[name], part.places[int(name[-1])]),
        )
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_papers_solver_and_config_give_its_nets(tmp_path):
    request = Request(str(write_released(tmp_path / "frame")), MODELS / "DSS", config=CONFIGS / "dss_paper.yml")
    plan = plan_new(replace(request, overrides=["RECOGNITION.IMAGE", "None", "PROPOSAL.POINT_DENSITY", "0"]))
    assert plan.model.cells.tolist() == [52, 52, 25] and [len(each) for each in plan.model.anchors.values()] == [4, 15]
    assert margin_cells(plan.detection_net("proposal")) == 5  # A receptive field of one metre.
    rectifiers = [layer for layer in plan.solvers["proposal"].train_net_param.layer if layer.type == "ReLU"]
    assert {layer.relu_param.engine for layer in rectifiers} == {rectifiers[0].relu_param.CAFFE}
    weights = {}
    for stage in plan.solvers:
        weights |= {name: tuple(blobs[0].shape) for name, blobs in open_net(plan.detection_net(stage)).params.items()}
    assert weights["rpn_conv1"] == (96, 6, 5, 5, 5) and weights["rpn_head2"] == (30 + 90, 384, 5, 5, 5)
    assert weights["rpn_head1"] == (8 + 24, 192, 2, 2, 2) and weights["orn_fc4"] == (4096, 384 * 4**3)
    paper = Settings3D().overridden(CONFIGS / "dss.yml").overridden(CONFIGS / "dss_paper.yml")
    assert len(paper.classes) == 19 and paper.changed({"CLASSES": None}) == Settings3D()


def test_a_stopped_run_continues_to_the_same_weights(one_frame, command, monkeypatch):
    words = ("train-dss", "--imdb", one_frame, "--iters", 4, *SMALL, "RECOGNITION.IMAGE", "None")
    command(*words, "--output", "whole")
    step = Stepper.step

    def interrupted(stepper):
        if stepper.solver.iter == 1:
            os.kill(os.getpid(), signal.SIGTERM)
        return step(stepper)

    monkeypatch.setattr(Stepper, "step", interrupted)
    assert [main([*map(str, words), "--output", "broken", "--resume"]) for _ in range(3)] == [130, 130, 0]
    whole, broken = (read_caffemodel(Path(name, "model.caffemodel")).weights for name in ("whole", "broken"))
    assert all(np.allclose(blobs[0], broken[name][0], atol=1e-6) for name, blobs in whole.items())


def test_the_baseline_lifts_a_2d_detectors_boxes(trained, command):
    metrics = json.loads(command("test-dss", "--net", trained[0], "--imdb", trained[1], "--output", "out", "--json"))
    assert metrics["mAP"] > 0.4 and "lifted" in metrics["runtime"]


@pytest.mark.slow
@pytest.mark.parametrize("name", CONTROLS)
def test_each_control_has_its_setting(one_frame, name):
    assert {script.stem for script in SCRIPTS.glob("*.sh")} == {*CONTROLS, "run", "2d_to_3d"}
    light = ("--solver", "models/DSSLight", "--iters", "1", *SMALL, "CLASSES", "None", "RECOGNITION.IMAGE", "ResNet18")
    printed = subprocess.check_output([SCRIPTS / f"{name}.sh", one_frame, one_frame, "a run", *light], text=True)
    settings = Run(Path("a run")).read_record()["settings"]
    assert all(settings[key.split(".")[0]][key.split(".")[1]] == value for key, value in CONTROLS[name].items())
    assert "3D IoU > 0.25" in printed and settings["GEOMETRY"] == "paper"


def test_wrong_input_is_refused_by_name(run, scenes, trained, refusal, tmp_path):
    write_voc(tmp_path / "voc")
    assert "a.jpg: '3D detection' needs the camera's intrinsics" in refusal("train-dss", "--imdb", "voc")
    Path("voc/cam_K.txt").write_text("50 0 32 0 50 24 0 0 1")
    assert "a.jpg: has no 3D labels" in refusal("train-dss", "--imdb", "voc")
    shutil.copytree(scenes, "copy")
    Path("copy/test/000000/depth/000001.png").unlink()
    assert "000001.png: has no depth file" in refusal("test-dss", "--net", run, "--imdb", "copy:test")
    assert "check the depth's unit" in refusal("train-dss", "--imdb", scenes, "--set", "DEPTH_SCALE", 1)
    assert "the limit is" in refusal("train-dss", "--imdb", scenes, "--set", "VOXEL_SIZE", "0.0001")
    assert "--set CLASSES None" in refusal("train-dss", "--imdb", scenes, "--cfg", CONFIGS / "dss_paper.yml")
    assert "did you mean PROPOSAL.TOP_N" in refusal("train-dss", "--imdb", scenes, "--set", "PROPOSAL.TOPN", "1")
    assert "GRID cannot be changed" in refusal(
        "test-dss", "--net", run, "--imdb", scenes, "--set", "RECOGNITION.GRID", 12
    )
    for words in (
        ("test", "--net", run, "--imdb", scenes),
        ("export", "--net", run),
        ("train", "--imdb", scenes, "--output", run, "--resume"),
    ):
        assert "is a model of 3D boxes" in refusal(*words)
    assert "is not from train_dss.py" in refusal("train-dss", "--imdb", scenes, "--output", trained[0], "--resume")
    assert not Path("output").exists()

    frame, detector = open_dataset(f"{scenes}:test").frames[0], Detector.load(run)
    with pytest.raises(InputError, match="needs the intrinsics"):
        detector.detect(frame.read_colour(), frame.read_depth())
    with pytest.raises(InputError, match="check the unit"):
        detector.detect(frame.read_colour(), 10 * frame.read_depth(), frame.camera)
