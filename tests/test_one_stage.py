"""The fast detector and YOLO."""

import json
import shutil
import signal

import numpy as np
import pytest
from small_nets import ours, outputs, run_layer
from test_deploying import IN_CAFFE, assert_same

from rgbd_rcnn import Detector
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.engine import training
from rgbd_rcnn.engine.calibrating import calibrated
from rgbd_rcnn.engine.plan import Request, plan_new
from rgbd_rcnn.engine.runtimes import in_openvino
from rgbd_rcnn.engine.runtimes.choosing import QUICKEST_FIRST
from rgbd_rcnn.engine.samples import Samples
from rgbd_rcnn.engine.stepper import Stepper
from rgbd_rcnn.engine.training import start_solver
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.nets.caffemodel import read_caffemodel
from rgbd_rcnn.nets.prototxt import read_net
from rgbd_rcnn.ops import dense, yolo
from rgbd_rcnn.ops.boxes import overlaps
from rgbd_rcnn.shipped import MODELS

BOXES, CLASSES = np.array([[3.0, 5, 25, 30], [20, 12, 46, 38]]), np.array([2, 0])
YOLO_ON_RESNET = MODELS / "YOLO/resnet18/solver.prototxt"
UNROUNDED = ("OpenVINO, float32", "OpenVINO, bfloat16")


def slopes(function, values):
    result = np.zeros((3, *values.shape))
    for index in np.ndindex(values.shape):
        step = np.zeros_like(values)
        step[index] = 1e-6
        result[:, *index] = (function(values + step) - function(values - step)) / 2e-6
    return result


@pytest.mark.parametrize("labelled", [[1, 1, 1], [1, 0, 1]])
@pytest.mark.parametrize("count", [0, 2])
def test_dense_gradients(labelled, count):
    values, centres = np.random.default_rng(0).normal(size=(30, 8)), dense.cell_centres(5, 6, 8)
    values[:, dense.QUALITY] += 3
    targets = dense.assign(values, centres, 8, BOXES[:count], CLASSES[:count], np.array(labelled, float))
    assert set(targets.classes) == set(CLASSES[:count])
    expected = slopes(lambda each: dense.losses(each, centres, 8, targets)[0], values)
    np.testing.assert_allclose(dense.losses(values, centres, 8, targets)[1], expected, atol=1e-7)


def test_strong_objects_do_not_crowd_out_weak_ones():
    logits = np.full((30, 40), -5.0)
    for number, (row, column) in enumerate(np.ndindex(6, 8)):
        logits[4 * row + 1 : 4 * row + 4, 4 * column + 1 : 4 * column + 4] = 5.9 - number / 20
        logits[4 * row + 2, 4 * column + 2] += 0.1
    predictions = np.zeros((6, 30, 40))
    predictions[dense.QUALITY] = logits
    middles = dense.candidates(predictions, 8, 200)[0].reshape(-1, 2, 2).mean(axis=1)
    assert len(np.unique(middles // 32, axis=0)) == 48


def test_generalised_overlap():
    found, wanted = np.array([[0.0, 0, 2, 2]] * 3), np.array([[0.0, 0, 2, 2], [1, 0, 3, 2], [4, 0, 6, 2]])
    np.testing.assert_allclose(dense.generalised_overlap_loss(found, wanted)[0], [0, 2 / 3, 4 / 3], atol=1e-12)


def test_an_unlabelled_class_is_not_trained_as_background():
    values, centres = np.zeros((4, 7)), dense.cell_centres(2, 2, 8)
    values[:, dense.QUALITY], values[:, -1] = 6, 20
    nothing = [dense.assign(values, centres, 8, BOXES[:0], CLASSES[:0], np.array(known)) for known in ([1, 1], [1, 0])]
    fully, partly = (dense.losses(values, centres, 8, targets)[0].sum() for targets in nothing)
    assert fully > 0.1 and partly < 1e-9


def test_yolos_loss_is_the_papers():
    """The object is in the top right of 2×2 cells. The second predictor has its place, and twice its width."""
    predictions = np.zeros((2, 2, 12))
    predictions[0, 1] = 0, 0, 0.1, 0.1, 0.4, 0.5, 0.5, 0.32**0.5, 0.5, 0.7, 0.2, 0.9
    predictions[1, 0, 4], predictions[1, 0, 10] = 0.3, 5
    targets = yolo.assign(predictions, 2, np.array([[0.67, 0.125, 0.83, 0.375]]), np.array([1]))
    confidence = (0.7 - 0.5) ** 2 + 0.5 * (0.4**2 + 0.3**2)
    np.testing.assert_allclose(yolo.losses(predictions, targets)[0], [confidence, 5 * (0.32**0.5 - 0.4) ** 2, 0.05])


def test_yolos_gradients():
    predictions = np.random.default_rng(0).random((3, 3, 13))
    targets = yolo.assign(predictions, 2, BOXES / 48, CLASSES)
    expected = slopes(lambda each: yolo.losses(each, targets)[0], predictions)
    np.testing.assert_allclose(yolo.losses(predictions, targets)[1], expected, atol=1e-7)


def test_yolos_layer_passes_weighted_gradients_in_caffe():
    """The IoU in the confidence's target counts as a constant, so that loss is given no weight here."""
    layer = ours("YoloLossLayer", grid=3, boxes_per_cell=2, input_size=48) | {"loss_weight": [0, 2, 3]}
    predictions = np.random.default_rng(0).random((1, 117))
    net = run_layer(layer, [predictions, np.column_stack([BOXES, CLASSES + 1]), [[48, 48, 1]]], 3)
    net.backward()
    found, values = net.blobs["in0"].diff.copy(), net.blobs["in0"].data

    def weighted(each):
        values[...] = each
        net.forward()
        return np.dot([0, 2, 3], np.ravel(outputs(net)))

    steps = 1e-3 * np.eye(117)
    expected = [(weighted(predictions + step) - weighted(predictions - step)) / 2e-3 for step in steps]
    np.testing.assert_allclose(found[0], expected, atol=0.01)
    assert np.count_nonzero(found) == 2 * (4 + 3)


@pytest.mark.parametrize(("name", "convolutions"), [("full", 24), ("light", 9)])
def test_yolo_has_the_thesis_layers(name, convolutions):
    net = read_net(MODELS / f"YOLO/{name}/train.prototxt")
    products = [layer.inner_product_param.num_output for layer in net.layer if layer.type == "InnerProduct"]
    assert sum(layer.type == "Convolution" for layer in net.layer) == convolutions
    assert len(products) == 2 and products[1] == 7 * 7 * (5 * 2 + 20)


@pytest.mark.parametrize("name", ["light", pytest.param("full", marks=pytest.mark.slow)])
def test_the_thesis_yolos_take_a_step(scenes, name):
    solver_path = MODELS / f"YOLO/{name}/solver.prototxt"
    plan = plan_new(Request(f"{scenes}:train", solver_path, overrides=["INPUT_SIZE", "128"], strategy=4))
    plan.solver.iter_size = 1
    solver = start_solver(plan, Device())
    losses = Stepper(solver, iter([Samples(plan.dataset.frames, plan.model)[0]]), 0).step()
    assert (losses > 0).all() and solver.net.params["conv1"][0].diff.any()


@pytest.mark.parametrize(("channels", "strategy"), [("gray+raw", 2), ("normals", 3), ("rgb+table_hha", 4)])
def test_yolo_takes_any_channels_and_strategy(scenes, command, tmp_path, channels, strategy):
    flags = ("--channels", channels, "--init", strategy, "--iters", 1, "--output", tmp_path / "run", "--cpu")
    command("train", "--imdb", f"{scenes}:train", "--solver", YOLO_ON_RESNET, *flags)
    detector = Detector.load(tmp_path / "run", cpu=True, overrides=IN_CAFFE)
    assert detector.first_filters.shape[1] == detector.model.channel_count and "+".join(detector.channels) == channels


@pytest.fixture(scope="module", params=["fast", "YOLO"])
def learnt(request, scenes, tmp_path_factory):
    """A run that has overfitted one frame, and that frame as a data set."""
    from rgbd_rcnn.cli import main

    folder = tmp_path_factory.mktemp("one stage")
    (folder / "one.txt").write_text("train/000000/000000\n")
    imdb = f"{scenes}:{folder / 'one.txt'}"
    net = ["--recipe", "fast"] if request.param == "fast" else ["--solver", str(YOLO_ON_RESNET)]
    plain = ["TRAIN.USE_FLIPPED", "false", "TRAIN.ZOOM", "[1, 1]", "TRAIN.SCHEDULE", "cosine"]
    plain += ["TRAIN.SCALES", "144"] if request.param == "fast" else ["INPUT_SIZE", "96"]
    flags = ["--iters", "150", "--cpu", "--output", str(folder / "run"), "--set", *plain]
    assert main(["train", "--imdb", imdb, *net, *flags]) == 0
    return folder / "run", imdb


def test_learning_one_frame_and_exporting(learnt, command, tmp_path):
    run, imdb = learnt
    command("export", "--net", run, "--output", tmp_path / "model.onnx")
    for net in (run, tmp_path / "model.onnx"):
        assert json.loads(command("test", "--net", net, "--imdb", imdb, "--json", "--cpu"))["mAP"] > 0.8


@pytest.mark.parametrize("runtime", QUICKEST_FIRST)
@pytest.mark.parametrize("rules", [[], ["TEST.NMS_ACROSS_CLASSES", "true"], ["TEST.SCORE_THRESH", "1"]])
def test_each_runtime_finds_what_caffe_finds(learnt, runtime, rules):
    frame = open_dataset(learnt[1]).frames[0]
    caffe = Detector.load(learnt[0], cpu=True, overrides=[*rules, *IN_CAFFE])
    other = Detector.load(learnt[0], overrides=[*rules, "TEST.RUNTIME", runtime, "TEST.PRECISION", "float32"])
    for part in (np.s_[:], np.s_[3:, :101]):
        assert_same(*(each.detect(frame.read_colour()[part], frame.read_depth()[part]) for each in (other, caffe)))


@pytest.mark.skipif(in_openvino._has_amx(), reason="8 bits are not used with AMX")
@pytest.mark.parametrize("learnt", ["fast"], indirect=True)
def test_the_fast_detector_runs_in_8_bits_and_finds_the_same_objects(learnt, command, tmp_path):
    run, frame = learnt[0], open_dataset(learnt[1]).frames[0]
    command("export", "--net", run, "--output", tmp_path / "model.onnx")
    detectors = [Detector.load(source, cpu=True) for source in (run, tmp_path / "model.onnx")]
    assert {detector.runtime for detector in detectors} == {"OpenVINO, int8"}
    detectors.append(Detector.load(run, cpu=True, overrides=IN_CAFFE))
    rounded, exported, exact = (each.detect(frame.read_colour(), frame.read_depth()) for each in detectors)
    assert_same(exported, rounded)
    assert len(sure := exact.above(0.3).boxes) and (overlaps(sure, rounded.boxes, 0).max(axis=1) > 0.85).all()
    assert 0 < abs(rounded.scores[0] - exact.scores[0]) < 0.1


@pytest.mark.parametrize("learnt", ["fast"], indirect=True)
def test_an_edited_net_does_not_use_the_ranges_of_the_trained_one(learnt, tmp_path):
    edited = shutil.copytree(learnt[0], tmp_path / "run") / "test.prototxt"
    edited.write_text(edited.read_text().replace("most_boxes: 200", "most_boxes: 20"))
    assert Detector.load(edited.parent, cpu=True).runtime in UNROUNDED


@pytest.mark.parametrize("learnt", ["fast"], indirect=True)
def test_a_processor_with_amx_gets_no_8_bits(learnt, monkeypatch):
    monkeypatch.setattr(in_openvino, "_has_amx", lambda: True)
    assert Detector.load(learnt[0], cpu=True).runtime in UNROUNDED


def test_a_stop_waits_for_the_ranges(scenes, tmp_path, monkeypatch):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return calibrated(*arguments)

    monkeypatch.setattr(training, "calibrated", interrupted)
    run = training.train(Request(f"{scenes}:train", recipe="fast", iterations=1), tmp_path / "run", Device())
    assert read_caffemodel(run.weights).notes["ranges"]["head"][1] > 0


def test_the_weights_survive_a_failure_to_measure_their_ranges(scenes, tmp_path, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(training, "calibrated", fail)
    with pytest.raises(MemoryError):
        training.train(Request(f"{scenes}:train", recipe="fast", iterations=1), tmp_path / "run", Device())
    assert Detector.load(tmp_path / "run", cpu=True).runtime in UNROUNDED


def test_fine_tuning_keeps_the_head_for_the_same_classes_only(learnt, scenes, command, tmp_path):
    run, imdb = learnt
    before = read_caffemodel(run / "model.caffemodel").weights["predictions"][0]
    for name, data, is_kept in (("same", imdb, True), ("more", f"{scenes}:train", False)):
        flags = ("--solver", run / "solver.prototxt", "--weights", run, "--iters", 0, "--output", tmp_path / name)
        command("train", "--imdb", data, "--cpu", *flags)
        after = read_caffemodel(tmp_path / name / "model.caffemodel").weights["predictions"][0]
        assert np.array_equal(after, before) == is_kept


def test_what_needs_two_stages_is_refused(learnt, refusal, tmp_path):
    run, imdb = learnt
    assert "fc6" in refusal("compress", "--net", run, "--output", tmp_path / "smaller")
    assert "one stage" in refusal("propose", "--net", run, "--imdb", imdb, "--output", tmp_path / "found.npz")
    flags = ("--imdb", imdb, "--solver", run / "solver.prototxt", "--output", tmp_path / "run")
    assert "one stage" in refusal("train-alternating", *flags)
