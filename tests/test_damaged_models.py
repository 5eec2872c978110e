"""Whatever happens to a file of a model or a training, the command ends with 0 or 1: no traceback, and no abort."""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from damage import damaged

from rgbd_rcnn import InputError
from rgbd_rcnn.cli import main
from rgbd_rcnn.engine.checkpoint import Checkpoints
from rgbd_rcnn.engine.plan import Request, plan_new
from rgbd_rcnn.engine.training import start_solver
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.shipped import DEFAULT_CONFIG

FIXTURES = Path(__file__).with_name("fixtures")
FRAME = FIXTURES / "frame"
PICTURES = [FRAME / f"000000/{kind}/000000.png" for kind in ("rgb", "depth")]
ROUNDS = 6


def assert_no_crash(path, *words):
    clean, rng, statuses = path.read_bytes(), random.Random(path.name), set()
    assert main(list(map(str, words))) == 0
    for _ in range(ROUNDS):
        path.write_bytes(damaged(clean, rng))
        shutil.rmtree("new", ignore_errors=True)
        statuses.add(main(list(map(str, words))))
    assert statuses <= {0, 1}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(FIXTURES / "run_format_1", tmp_path / "run")


@pytest.mark.parametrize("name", ["run.json", "model.caffemodel", "test.prototxt"])
def test_a_damaged_model(run, name):
    assert_no_crash(run / name, "detect", "--net", run, *PICTURES, "--cpu")


@pytest.mark.parametrize("name", ["losses.csv", "frames.txt"])
def test_a_damaged_history(run, name):
    assert_no_crash(run / name, "test", "--net", run, "--imdb", FRAME, "--output", "new", "--cpu")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["solver.prototxt", "train.prototxt", "config.yml"])
def test_damaged_training_files(run, name):
    (run / "config.yml").write_text("ANCHOR_SCALES: [1, 2]\nTRAIN: {SCALES: [72], FG_THRESH: 0.5}\n")
    files = ("--solver", run / "solver.prototxt", "--cfg", run / "config.yml")
    assert_no_crash(run / name, "train", "--imdb", FRAME, *files, "--init", 4, "--iters", 0, "--output", "new", "--cpu")


def test_a_damaged_checkpoint_is_refused_or_still_whole(run, tmp_path):
    checkpoints, rng = Checkpoints(run / "checkpoint.zip", tmp_path), random.Random(0)
    plan = plan_new(Request(str(FRAME), run / "solver.prototxt", config=DEFAULT_CONFIG, strategy=4, iterations=1))
    solver = start_solver(plan, Device(), checkpoints.snapshot_prefix)
    checkpoints.save(solver, 7)
    clean, filters = checkpoints.path.read_bytes(), solver.net.params["conv1"][0].data.copy()
    assert checkpoints.restore(solver) == 7
    for _ in range(100):
        checkpoints.path.write_bytes(damaged(clean, rng))
        with suppress(InputError):
            assert checkpoints.restore(solver) == 7
        assert (solver.net.params["conv1"][0].data == filters).all()


def test_a_damaged_export(run, command):
    command("export", "--net", run)
    assert_no_crash(run / "model.onnx", "detect", "--net", run / "model.onnx", *PICTURES)


def test_damaged_proposals(run, command):
    command("propose", "--net", run, "--imdb", FRAME, "--output", run / "found.npz", "--cpu")
    assert_no_crash(run / "found.npz", "recall", "--imdb", FRAME, "--rpn-file", run / "found.npz")
