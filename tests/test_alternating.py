"""Alternating training, proposals and their recall."""

import json
import logging
import signal
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import old_dialect as old
import pytest
from handmade import EDGES, voc_object, write_voc

from rgbd_rcnn import Detector
from rgbd_rcnn.cli import main
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.engine.alternating import STEPS
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.evaluation.recall import read_proposals, write_proposals
from rgbd_rcnn.nets.caffemodel import read_caffemodel
from rgbd_rcnn.nets.catalogue import ARCHITECTURES, training_net
from rgbd_rcnn.nets.prototxt import read_solver

TRUNK = {"conv1", "conv2", "conv5"}
RPN = {"rpn_conv/3x3", "rpn_cls_score", "rpn_bbox_pred"}
HEAD = {"fc6", "fc7", "cls_score", "bbox_pred"}


@pytest.fixture(scope="module")
def alternated(scenes, tmp_path_factory):
    """A finished run, its command without `--output`, and the weights that it started from."""
    root = tmp_path_factory.mktemp("alternating")
    start = {name: blobs for name, blobs in old.random_weights(2).items() if name in (*TRUNK, "fc6", "fc7")}
    words = [
        "train-alternating", "--cpu", "--imdb", f"{scenes}:train", "--channels", "rgb", "--iters", "2", "4", "2", "2",
        "--solver", str(old.write_project(root) / "solver.prototxt"), "--cfg", str(root / "end2end.yml"),
        "--weights", str(old.write_weights(root / "imagenet.caffemodel", start)), "--set", "TRAIN.SNAPSHOT_ITERS", "2",
    ]  # fmt: skip
    assert main([*words, "--output", str(root / "run")]) == 0
    return Run(root / "run"), words, start


def changed(before, after):
    return {name for name in before if not np.allclose(before[name][0], after[name][0], rtol=1e-6, atol=0)}


def test_each_stage_trains_its_own_layers(alternated):
    run, _, start = alternated
    first, second, third, fourth = (read_caffemodel(run.stage(step.name).weights).weights for step in STEPS)
    start = start | {"conv1": [start["conv1"][0][:, ::-1]]}
    assert changed(start, first) == TRUNK and changed(start, second) == set(start)
    assert (changed(second, third), changed(third, fourth)) == (RPN, HEAD)
    assert not changed(fourth, read_caffemodel(run.weights).weights)
    solvers = [read_solver(run.stage(step.name).solver)[0] for step in STEPS[:2]]
    assert [(solver.iter_size, solver.stepsize) for solver in solvers] == [(1, 2), (2, 3)]


def test_the_result_is_an_ordinary_run(alternated, scenes):
    detector = Detector.load(alternated[0].folder, cpu=True, overrides=["TEST.RUNTIME", "caffe"])
    dataset = open_dataset(f"{scenes}:train")
    assert detector.classes == dataset.classes and len(detector.detect(dataset.frames[0].read_colour()))
    assert len(alternated[0].trained_digests()) == 6


def test_a_stopped_run_resumes_to_the_same_weights(alternated, scenes, command, refusal, tmp_path, monkeypatch):
    def stop_at_a_snapshot(record):
        if record.msg.startswith("Wrote snapshot"):
            signal.raise_signal(signal.SIGTERM)
        return True

    (whole, words, _), run = alternated, Run(tmp_path / "run")
    with monkeypatch.context() as patch:
        patch.setattr(logging.getLogger("rgbd_rcnn.engine.loop"), "filters", [stop_at_a_snapshot])
        assert main([*words, "--output", str(run.folder)]) == 130
    second = run.stage(STEPS[1].name)
    # The second stage's proposals come from the first stage's net, untouched.
    state = read_caffemodel(Path(ZipFile(second.checkpoint).extract("state.caffemodel", tmp_path))).weights
    proposer = {name.removeprefix("proposer/"): blobs for name, blobs in state.items() if name.startswith("proposer/")}
    assert set(proposer) > TRUNK | RPN and not changed(proposer, read_caffemodel(run.stage("1_rpn").weights).weights)
    assert "alt_opt.py" in refusal("train", "--imdb", f"{scenes}:train", "--output", run.folder, "--resume")
    command(*words, "--output", run.folder, "--resume")
    assert run.weights.read_bytes() == whole.weights.read_bytes()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_shipped_nets_stages_learn_what_they_should(name):
    net = training_net(ARCHITECTURES[name])
    weights = {layer.name: list(layer.param) for layer in net.layer if layer.param}
    learning = {layer for layer, params in weights.items() if params[0].lr_mult}
    stages = [step.net(net, weights) for step in STEPS]
    assert [
        {layer.name for layer in stage.layer if any(param.lr_mult for param in layer.param)} for stage in stages
    ] == [
        learning - HEAD,
        learning - RPN,
        RPN,
        HEAD,
    ]


def test_an_old_rpn_alone_proposes_what_numpy_does(scenes, command, tmp_path):
    weights = {name: blobs for name, blobs in old.random_weights(2).items() if name not in HEAD}
    (tmp_path / "rpn_test.pt").write_text(old.proposal_text())
    model = ("--net", old.write_weights(tmp_path / "rpn.caffemodel", weights), "--def", tmp_path / "rpn_test.pt")
    printed = command("propose", "--cpu", *model, "--imdb", f"{scenes}:test", "--set", "TEST.SCALES", 144)
    path, frame = tmp_path / "rpn/test_scenes_test/proposals.npz", open_dataset(f"{scenes}:test").frames[1]
    expected = old.features_and_proposals(weights, frame.read_colour(), (102.9801, 115.9465, 122.7717), 2000)[1]
    assert printed == f"Proposals: {path}\n" and len(expected) > 100
    np.testing.assert_allclose(read_proposals(path)[frame.name], expected, atol=0.01)


def test_a_proposal_is_recalled_for_one_object_only(command, refusal, tmp_path):
    root = write_voc(tmp_path / "data", {"a": voc_object() * 2, "b": voc_object(), "c": voc_object(difficult=1)})
    proposals = {"a": np.array([[*EDGES, 1]]), "b": np.array([[0, 0, 5, 5, 1], [10, 5, 22, 20, 0]])}
    recall = ("recall", "--imdb", root, "--rpn-file", tmp_path / "p.npz", "--json")
    write_proposals(tmp_path / "p.npz", proposals)
    assert "p.npz: has no frame c" in refusal(*recall)
    write_proposals(tmp_path / "p.npz", proposals | {"c": np.zeros((0, 5))})
    metrics = json.loads(command(*recall))
    assert list(metrics["recall"].values()) == [2 / 3] * 3 + [1 / 3] * 7 and metrics["AR"] == pytest.approx(13 / 30)
    assert json.loads(command(*recall, "--limit", 1))["AR"] == pytest.approx(1 / 3)


def test_pickled_proposals_are_not_read(refusal, tmp_path):
    recall = ("recall", "--imdb", write_voc(tmp_path / "data"), "--rpn-file", tmp_path / "p.npz")
    np.savez(tmp_path / "p.npz", frames=np.array([{}]))
    assert "p.npz is damaged" in refusal(*recall)
    (tmp_path / "p.npz").write_bytes(b"\x80\x02].")
    assert "Pickles are not read" in refusal(*recall)
