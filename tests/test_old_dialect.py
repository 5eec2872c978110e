"""py-faster-rcnn's nets, solvers, configs, weights and flags."""

import json
import threading

import numpy as np
import old_dialect as old
import pytest
import twins
from PIL import Image

from rgbd_rcnn import Detector, InputError
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.engine import run as runs
from rgbd_rcnn.engine.old_models import old_model
from rgbd_rcnn.engine.plan import Request, plan_new
from rgbd_rcnn.engine.training import start_solver
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.nets.caffemodel import WeightsFile, read_caffemodel
from rgbd_rcnn.nets.loading import open_net
from rgbd_rcnn.nets.prototxt import read_net
from rgbd_rcnn.settings import Settings

MEANS_BGR = (102.9801, 115.9465, 122.7717)
PICTURE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8).repeat(8, 0).repeat(8, 1)


@pytest.fixture
def project(tmp_path):
    return old.write_project(tmp_path)


def net_of(text, folder):
    (folder / "net.pt").write_text(text)
    return read_net(folder / "net.pt")


def assert_detects(found, expected, names):
    """NumPy works in float64, so among thousands of rankings and overlaps, a close one can fall the other way."""
    assert len(expected) > 10 and abs(len(found) - len(expected)) <= 2
    classes = [names.index(label) + 1 for label in found.labels]
    rows = np.column_stack([found.boxes, found.scores, classes])
    nearest = np.abs(rows[:, None] - expected).max(axis=2).argmin(axis=0)
    assert (np.abs(rows[nearest] - expected) > [0.01] * 4 + [1e-4, 0]).any(axis=1).sum() <= 2


def test_an_old_model_computes_what_numpy_does_from_mean_subtracted_bgr(project, tmp_path):
    weights = old.write_weights(tmp_path / "zf.caffemodel", old.random_weights(21, "rpn_conv1"))
    overrides = ["TEST.SCALES", "96", "TEST.RUNTIME", "caffe"]
    detector = Detector.load(weights, prototxt=str(project / "test.prototxt"), overrides=overrides, cpu=True)
    assert (detector.classes[0], detector.classes[14], detector.classes[19]) == ("aeroplane", "person", "tvmonitor")
    assert_detects(detector.detect(PICTURE), old.detect(old.random_weights(21), PICTURE, MEANS_BGR), detector.classes)


def test_a_v1_model_with_its_own_means_and_classes_is_exported(command, tmp_path):
    weights = old.write_weights(tmp_path / "zf.caffemodel", old.random_weights(4), v1=True)
    (tmp_path / "faster_rcnn_test.pt").write_text(old.detection_text("rpn_conv1"))
    (tmp_path / "mine.yml").write_text("PIXEL_MEANS: [[[60, 120, 180]]]\nTEST: {SCALES: !!python/tuple [96]}")
    (tmp_path / "names.txt").write_text("__background__\nmug\ntea pot\n7\n\n")
    flags = ("--def", tmp_path / "faster_rcnn_test.pt", "--cfg", tmp_path / "mine.yml")
    command("export", "--net", weights, *flags, "--classes", tmp_path / "names.txt")
    expected = old.detect(old.random_weights(4), PICTURE, (60, 120, 180))
    assert_detects(Detector.load(tmp_path / "zf.onnx").detect(PICTURE), expected, ["mug", "tea pot", 7])


def test_test_nets_flags_keep_their_meaning(project, scenes, command, tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "SECONDS_BETWEEN_LOOKS", 0.1)
    late = tmp_path / "late.caffemodel"
    threading.Timer(1, old.write_weights, (late, old.random_weights(3))).start()
    model = ("--def", project / "test.prototxt", "--net", late, "--cfg", tmp_path / "end2end.yml", "--classes", "1,2")
    flags = ("--wait", "True", "--comp", "--vis", "--num_dets", 4, "--set", "TEST.RUNTIME", "caffe")
    command("test", "--cpu", *model, "--imdb", f"{scenes}:test", "--output", tmp_path / "out", *flags)
    rows = json.loads((tmp_path / "out/detections.json").read_text())
    assert len(rows) == 3 * 4 and {row["category_id"] for row in rows} <= {1, 2}
    assert [Image.open(path).size for path in (tmp_path / "out/pictures").iterdir()] == [(192, 144)] * 3


def test_the_demos_model_names_stand_for_the_released_files(refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PICTURE).save("a.png")
    assert "data/faster_rcnn_models/ZF_faster_rcnn_final.caffemodel: No" in refusal("detect", "--net", "zf", "a.png")


def test_classes_are_cocos_by_their_number_or_must_be_named(project):
    def classes(count, *overrides):
        weights, settings = WeightsFile("old", old.random_weights(count)), Settings().overridden(None, overrides)
        return old_model(weights, read_net(project / "test.prototxt"), settings, with_classes=True).classes

    assert [classes(81)[index] for index in (0, 9, 39, 79)] == ["person", "traffic light", "bottle", "toothbrush"]
    for overrides in ((), ("CLASSES", "[a, b, c]")):
        with pytest.raises(InputError, match=r"old: has 2 classes besides the background.*--classes"):
            classes(3, *overrides)


def test_fine_tuning_to_other_classes_starts_new_heads(project, scenes, command, tmp_path, caplog):
    before = old.random_weights(21, "rpn_conv1")
    start, run = old.write_weights(tmp_path / "zf.caffemodel", before), tmp_path / "run"
    flags = ("--solver", project / "solver.prototxt", "--cfg", tmp_path / "end2end.yml", "--weights", start, "--rand")
    command("train", "--cpu", "--imdb", f"{scenes}:train", *flags, "--iters", 2, "--output", run)
    assert [line.split()[0] for line in caplog.messages if "afresh" in line] == ["cls_score", "bbox_pred"]
    after, record = read_caffemodel(run / "model.caffemodel").weights, runs.Run(run).read_record()
    assert len(after["cls_score"][1]) == len(record["classes"]) + 1 and record["seed"] != Settings().rng_seed
    assert 0 < np.abs(after["rpn_conv/3x3"][0] - before["rpn_conv1"][0]).max() < 0.02
    assert set(runs.Run(run).read_losses()) == {"iteration", "rpn_cls_loss", "rpn_loss_bbox", "cls_loss", "bbox_loss"}
    detector = Detector.load(run, cpu=True, overrides=["TEST.RUNTIME", "caffe"])
    assert len(detector.detect(PICTURE, np.full(PICTURE.shape[:2], detector.model.depth_range[0])))
    with pytest.raises(InputError, match="names other classes itself"):
        Detector.load(run, overrides=["CLASSES", "a,b"])


def test_fine_tuning_unfolds_the_box_layer(project, scenes, tmp_path):
    before = old.random_weights(len(open_dataset(f"{scenes}:train").classes) + 1)
    start = str(old.write_weights(tmp_path / "zf.caffemodel", before, v1=True))
    changes = ["TRAIN.BBOX_NORMALIZE_MEANS", "(0, 0, 1, 1)", "PIXEL_MEANS", "[10, 20, 30]"]
    plan = plan_new(Request(f"{scenes}:train", project / "solver.prototxt", start, overrides=changes, channels="rgb"))
    solver = start_solver(plan, Device())
    weights, bias = (blob.data for blob in solver.net.params["bbox_pred"])
    stds, means = (np.resize(values, len(bias)) for values in ([0.1, 0.1, 0.2, 0.2], [0, 0, 1, 1]))
    np.testing.assert_allclose(weights * stds[:, None], before["bbox_pred"][0], atol=1e-6)
    np.testing.assert_allclose(bias * stds + means, before["bbox_pred"][1], atol=1e-6)
    assert solver.net.params["input_scale"][1].data.tolist() == [97.5, 107.5, 117.5] and plan.budget.iterations == 40000


@pytest.mark.parametrize("count", [2, 4])
def test_smooth_l1_loss_is_a_loss_of_two_or_four_bottoms(tmp_path, count):
    names, terms = "abcd"[:count], np.random.default_rng(0).normal(size=(4, 5, 8, 1, 1))
    text = "".join(f'input: "{name}" input_dim: 5 input_dim: 8 input_dim: 1 input_dim: 1\n' for name in names)
    text += old.layer("loss", "SmoothL1Loss", " ".join(names), rest="smooth_l1_loss_param { sigma: 2 }")
    net = open_net(net_of(f"force_backward: true {text}", tmp_path))
    terms[count:] = 1
    loss = net.forward(**dict(zip(names, terms, strict=False)))["loss"]
    assert loss == pytest.approx(twins.smooth_l1(*terms, 2) / 5, rel=1e-5)
    slopes = terms[2] * terms[3] * np.clip(4 * terms[2] * (terms[0] - terms[1]), -1, 1) / 5
    np.testing.assert_allclose(net.backward()["a"], slopes, atol=1e-6)


@pytest.mark.parametrize(("option", "kept"), [("scale_train: false", 1), ("scale_train: true", 4), ("", 4)])
def test_dropout_without_scale_train_only_masks_in_training(tmp_path, option, kept):
    text = 'state { phase: TRAIN } input: "a" input_shape { dim: 1 dim: 400 }'
    text += old.layer("drop", "Dropout", "a", "a", f"phase: TRAIN dropout_param {{ dropout_ratio: 0.75 {option} }}")
    net = open_net(net_of(text + old.layer("out", "ReLU", "a"), tmp_path))
    assert set(net.forward(a=np.ones((1, 400)))["out"].ravel()) == {0, kept}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("pooled_h: 6", ""), "roi_pool_conv5 needs a pooled_h"),
        (("!!python/tuple", "!!python/object/apply:max"), "layer proposal, param_str: could not determine"),
        (("input_shape { dim: 1 dim: 3 }", ""), "each `input` needs"),
        (('name: "ZF"', 'layers { name: "a" type: RELU }'), "V1 `layers`"),
    ],
)
def test_nets_that_cannot_be_translated_are_refused(tmp_path, edit, cause):
    with pytest.raises(InputError, match=r"net\.pt") as caught:
        net_of(old.detection_text().replace(*edit), tmp_path)
    assert cause in str(caught.value)


def test_wrong_pairs_of_net_and_weights_are_refused(project, scenes, refusal, tmp_path):
    imagenet = {name: blobs for name, blobs in old.random_weights(21).items() if name.startswith(("conv", "fc"))}
    test = ("test", "--imdb", f"{scenes}:test", "--net", old.write_weights(tmp_path / "ZF.v2.caffemodel", imagenet))
    assert "--def" in refusal(*test)
    assert "ZF.v2.caffemodel: is not a detector" in refusal(*test, "--def", project / "test.prototxt")
    assert "cannot be auto" in refusal(*test, "--def", project / "test.prototxt", "--set", "TEST.SCALES", "auto")
    (project / "train.prototxt").write_text(old.training_text().partition('layer { name: "roi-data"')[0])
    assert "not an end-to-end" in refusal("train", "--imdb", scenes, "--solver", project / "solver.prototxt")
