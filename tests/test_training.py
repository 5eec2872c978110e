"""Real Caffe training, through the command."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from handmade import voc_object, write_bop, write_voc

from rgbd_rcnn import Detector
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.nets.caffemodel import read_caffemodel, write_caffemodel
from rgbd_rcnn.nets.prototxt import read_net
from rgbd_rcnn.shipped import DEFAULT_SOLVER

SMALL = (
    "--cpu",
    "--set",
    "TRAIN.SCALES",
    "96",
    "TEST.SCALES",
    "96",
    "TEST.SCORE_THRESH",
    "0",
    "TRAIN.BATCH_SIZE",
    "16",
)


def weights(path):
    return read_caffemodel(path).weights


def same_weights(first, second):
    first, second = weights(first), weights(second)
    return all(np.array_equal(a, b) for name in first for a, b in zip(first[name], second[name], strict=True))


def edited_solver(folder, net=("", ""), solver=("", "")):
    text = re.sub(r'train_net: ".*"', 'train_net: "mine.prototxt"', DEFAULT_SOLVER.read_text())
    (folder / "solver.prototxt").write_text(re.sub(*solver, text))
    (folder / "mine.prototxt").write_text(re.sub(*net, DEFAULT_SOLVER.with_name("train.prototxt").read_text()))
    return "--solver", folder / "solver.prototxt", "--cfg", "experiments/cfgs/default.yml"


def test_a_net_overfits_one_frame(trained, command):
    run, imdb = trained
    metrics = json.loads(command("test", "--net", run, "--imdb", imdb, "--json", "--cpu"))
    assert metrics["mAP"] > 0.9 and metrics["frames_trained_on"] == 1


@pytest.mark.parametrize(("net", "first", "strategy"), [("ZF", "conv1", 4), ("VGG16", "conv1_1", 1)])
def test_the_thesis_nets_train_and_test(scenes, command, tmp_path, net, first, strategy):
    start, run = tmp_path / "start.caffemodel", tmp_path / "run"
    command("surgery", "--net", net, "--channels", "rgb+filled", "--init", strategy, "--out", start)
    thesis = ("--solver", f"models/{net}/faster_rcnn_end2end/solver.prototxt", "--cfg", "experiments/cfgs/thesis.yml")
    small = (*SMALL, "ANCHOR_SCALES", "[1, 2, 4]", "TEST.RPN_POST_NMS_TOP_N", "20")
    command("train", "--imdb", f"{scenes}:train", *thesis, "--weights", start, "--iters", 2, "--output", run, *small)
    before, after = weights(start), weights(run / "model.caffemodel")
    assert not np.array_equal(before[first][0][:, 3], after[first][0][:, 3]) and not np.array_equal(
        before["fc6"][0], after["fc6"][0]
    )
    assert np.array_equal(before["input_scale"], after["input_scale"])
    assert net == "ZF" or np.array_equal(before["conv2_1"][0], after["conv2_1"][0])
    assert len(Run(run).read_losses()["loss_cls"]) == 2
    assert json.loads(command("test", "--net", run, "--imdb", f"{scenes}:test", "--json", "--cpu"))["frames"] == 3
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize(
    ("channels", "strategy"),
    [
        ("rgb+filled", 1),
        ("rgb+filled", 2),
        ("rgb+filled", 3),
        ("rgb+filled", 4),
        ("rgb+normals", 1),
        ("gray+raw", 2),
        ("nearest", 3),
        ("hha", 1),
    ],
)
def test_after_each_surgery_depth_matters_and_is_learnt(scenes, command, tmp_path, channels, strategy):
    start, run = tmp_path / "start.caffemodel", tmp_path / "run"
    command("surgery", "--net", "ResNet18", "--channels", channels, "--init", strategy, "--out", start)
    command(
        "train",
        "--imdb",
        f"{scenes}:train",
        "--channels",
        channels,
        "--init",
        strategy,
        "--iters",
        3,
        "--output",
        run,
        *SMALL,
    )
    change = np.abs(weights(run / "model.caffemodel")["conv1"][0] - weights(start)["conv1"][0])[:, -1]
    assert 1e-5 < change.mean() < 2e-3

    detector, (frame, other, _) = Detector.load(run, cpu=True), open_dataset(f"{scenes}:test").frames
    same, again, changed = (
        detector.detect(frame.read_colour(), each.read_depth(), frame.camera) for each in (frame, frame, other)
    )
    assert np.array_equal(same.scores, again.scores) and not np.array_equal(same.scores, changed.scores)


def test_odd_frames_train_and_test(command, tmp_path):
    root = write_voc(
        tmp_path / "data",
        {"empty": "", "edge": voc_object('"a" $b$', (-5, 40, 9, 60)), "tiny": voc_object(box=(3, 3, 4, 4))},
    )
    command("train", "--imdb", root, "--iters", 6, "--output", tmp_path / "run", *SMALL)
    command("test", "--net", tmp_path / "run", "--imdb", root, "--output", tmp_path / "out", "--cpu")
    rows = json.loads((tmp_path / "out/detections.json").read_text())
    assert {row["image_id"] for row in rows} == {"empty", "edge", "tiny"} and {row["category_id"] for row in rows} <= {
        '"a" $b$',
        "mug",
    }


def test_misnamed_depth_is_not_passed_over(refusal, tmp_path):
    for path in list((write_voc(tmp_path / "data") / "depth").iterdir()):
        path.rename(path.with_stem(f"scan{path.stem}"))
    assert "a.jpg: has no depth file" in refusal(
        "train", "--imdb", tmp_path / "data", "--iters", 0, "--output", tmp_path / "run"
    )


def test_a_hand_edited_net_is_fitted_and_used(scenes, command, tmp_path):
    solver = edited_solver(tmp_path, net=(r'"(cls_score|bbox_pred|fc7)"', r'"my_\1"'))
    command("train", "--imdb", f"{scenes}:train", *solver, "--iters", 1, "--output", tmp_path / "run", *SMALL)
    detector = Detector.load(tmp_path / "run", cpu=True)
    assert len(weights(tmp_path / "run/model.caffemodel")["my_cls_score"][1]) == len(detector.classes) + 1
    assert len(detector.detect(np.zeros((40, 50, 3), np.uint8), np.full((40, 50), 500)))


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        (
            {"net": ('type: "Crop"', 'type: "Cropp"')},
            "mine.prototxt, layer top_down_crop: Caffe has no layer type 'Cropp'",
        ),
        ({"net": ("num_output: 64", "num_outputs: 64")}, "num_outputs"),
        ({"net": ("pad: 3", "pad: 3 group: 5")}, "mine.prototxt, layer conv1: Caffe cannot build this"),
        ({"net": ("kernel_size: 7", "kernel_size: 5")}, "conv1 has weights of shape [(64, 4, 7, 7), (64,)]"),
        ({"net": ('name: "res3a_branch1"', 'name: "mine"')}, "has no weights for the layer mine"),
        ({"net": ("sigma", "sigmma")}, "layer rpn_loss_bbox, param_str: has no option 'sigmma'"),
        ({"net": (", spatial_scale: 0.125", "")}, "spatial_scale is missing"),
        ({"solver": ("mine", "absent")}, "its net absent.prototxt does not exist"),
        ({"solver": ("Adam", "Eve")}, "solver.prototxt: type must be"),
    ],
)
def test_bad_prototxts_are_refused_before_anything_is_written(scenes, refusal, tmp_path, edits, message):
    assert message in refusal(
        "train", "--imdb", scenes, *edited_solver(tmp_path, **edits), "--output", tmp_path / "run", *SMALL
    )
    assert not (tmp_path / "run").exists()


def test_training_stops_at_the_first_loss_that_is_not_finite(scenes, refusal, tmp_path):
    solver = edited_solver(tmp_path, solver=("base_lr: .*", "base_lr: 1e12"))
    message = refusal(
        "train", "--imdb", f"{scenes}:train", *solver, "--iters", 50, "--output", tmp_path / "run", *SMALL
    )
    assert re.search(r"iteration 2: \w+ is (nan|inf) on .*rgb/00000\d", message)
    assert (
        "iteration 2" in (tmp_path / "run/train.log").read_text() and not (tmp_path / "run/model.caffemodel").exists()
    )


def test_no_run_and_no_other_file_is_overwritten(trained, scenes, refusal, command, tmp_path, monkeypatch):
    assert "already holds a run" in refusal("train", "--imdb", scenes, "--output", trained[0])
    assert "not an empty folder" in refusal("train", "--imdb", scenes, "--output", scenes)
    monkeypatch.chdir(tmp_path)
    printed = [command("train", "--imdb", f"{scenes}:train", "--iters", 0, *SMALL) for _ in range(2)]
    assert printed == ["Model: output/default/scenes_train\n", "Model: output/default/scenes_train_2\n"]


def test_fine_tuning_unfolds_the_box_layer_or_starts_it_afresh(trained, command, tmp_path):
    run, imdb = trained
    command("train", "--imdb", imdb, "--weights", run, "--iters", 0, "--output", tmp_path / "same", *SMALL)
    before = weights(run / "model.caffemodel")
    np.testing.assert_allclose(
        weights(tmp_path / "same/model.caffemodel")["bbox_pred"][0], before["bbox_pred"][0], rtol=1e-5
    )
    command(
        "train",
        "--imdb",
        write_voc(tmp_path / "voc"),
        "--weights",
        run,
        "--iters",
        0,
        "--output",
        tmp_path / "other",
        *SMALL,
    )
    after = weights(tmp_path / "other/model.caffemodel")
    assert len(after["cls_score"][1]) == 2 and np.array_equal(after["fc6"][0], before["fc6"][0])
    assert json.loads(command("test", "--net", tmp_path / "other", "--imdb", imdb, "--json"))["frames_trained_on"] == 1


@pytest.mark.parametrize(
    "stop",
    [
        signal.SIGTERM,
        pytest.param(signal.SIGHUP, marks=pytest.mark.slow),
        pytest.param(signal.SIGKILL, marks=pytest.mark.slow),
    ],
)
def test_a_stopped_and_moved_run_resumes_to_the_same_weights(scenes, command, refusal, tmp_path, stop):
    flags = ["train", "--imdb", f"{scenes}:train", "--iters", "40", *SMALL, "TRAIN.SNAPSHOT_ITERS", "8"]
    command(*flags, "--output", tmp_path / "whole")
    process = subprocess.Popen([sys.executable, "-m", "rgbd_rcnn", *flags, "--output", tmp_path / "broken"])
    while not (tmp_path / "broken/checkpoint.zip").exists() and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(stop)
    assert process.wait() != 0
    run = (tmp_path / "broken").rename(tmp_path / "moved")
    assert "--resume" in refusal("test", "--net", run, "--imdb", f"{scenes}:test")
    assert "not those" in refusal("train", "--imdb", f"{scenes}:test", "--output", run, "--resume")
    assert "cannot change" in refusal("train", "--imdb", f"{scenes}:train", "--output", run, "--resume", "--iters", 50)
    command(*flags, "--output", run, "--resume")
    assert same_weights(run / "model.caffemodel", tmp_path / "whole/model.caffemodel")
    assert (run / "losses.csv").read_text() == (tmp_path / "whole/losses.csv").read_text()


def test_resuming_notices_an_edited_box(command, refusal, tmp_path):
    flags = ("train", "--imdb", write_voc(tmp_path / "data"), "--iters", 0, "--output", tmp_path / "run", *SMALL)
    command(*flags)
    assert "cannot change" in refusal(*flags, "--resume", "--channels", "rgb")
    (tmp_path / "data/Annotations/a.xml").write_text(f"<annotation>{voc_object(box=(1, 1, 9, 9))}</annotation>")
    assert "not those" in refusal(*flags, "--resume")


def test_the_depth_unit_can_be_set_and_stays_with_the_model(command, refusal, tmp_path):
    data, run = write_voc(tmp_path / "data"), tmp_path / "run"
    command("train", "--imdb", data, "--iters", 0, "--output", run, *SMALL, "DEPTH_SCALE", 0.1)
    assert Detector.load(run, cpu=True).model.depth_range == (72, 88)
    command("detect", "--net", run, data / "JPEGImages/a.jpg", data / "depth/a.png")
    command("test", "--net", run, "--imdb", data)
    assert "check the unit" in refusal("test", "--net", run, "--imdb", data, "--set", "DEPTH_SCALE", 1)
    assert "no depth unit" in refusal("train", "--imdb", data, "--weights", run, "--output", tmp_path / "tuned")
    assert "states 0.5 mm" in refusal("test", "--net", run, "--imdb", write_bop(tmp_path / "bop"))


def test_fine_tuning_starts_afresh_on_as_many_other_classes(command, tmp_path):
    for name, start in (("mug", ()), ("pen", ("--weights", tmp_path / "mug/run"))):
        data = write_voc(tmp_path / name / "data", {"a": voc_object(name)})
        command("train", "--imdb", data, *start, "--iters", int(not start), "--output", tmp_path / name / "run", *SMALL)
    before, after = (weights(tmp_path / name / "run/model.caffemodel") for name in ("mug", "pen"))
    assert np.array_equal(before["fc7"][1], after["fc7"][1]) and before["cls_score"][1].any()
    assert not after["cls_score"][1].any()


def test_fine_tuning_keeps_each_class_its_own_rows(trained, command, tmp_path):
    saved = read_caffemodel(trained[0] / "model.caffemodel")
    notes = saved.notes | {"classes": saved.notes["classes"][::-1]}
    write_caffemodel(tmp_path / "old.caffemodel", read_net(trained[0] / "train.prototxt"), saved.weights, notes)
    start = ("--weights", tmp_path / "old.caffemodel", "--iters", 0)
    command("train", "--imdb", trained[1], *start, "--output", tmp_path / "run", *SMALL)
    after = weights(tmp_path / "run/model.caffemodel")
    for name, width in (("cls_score", 1), ("bbox_pred", 4)):
        rows, expected = (side[name][1].reshape(-1, width) for side in (after, saved.weights))
        assert len(rows) > 2 and np.allclose(rows, [expected[0], *expected[:0:-1]])


def test_a_layer_without_weights_is_an_error_in_testing(trained, refusal, tmp_path):
    run = shutil.copytree(trained[0], tmp_path / "run")
    saved = read_caffemodel(run / "model.caffemodel")
    del saved.weights["cls_score"]
    write_caffemodel(run / "model.caffemodel", read_net(run / "train.prototxt"), saved.weights, saved.notes)
    assert "has no weights for the layer cls_score" in refusal("test", "--net", run, "--imdb", trained[1])
