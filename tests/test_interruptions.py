"""Kills, full disks and rival processes lose nothing."""

import resource
import subprocess
import sys
import time

import numpy as np
import pytest

from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.prepared import load_planes, prepared_paths
from rgbd_rcnn.depth.fill import fill_depth
from rgbd_rcnn.engine.run import Run

COMMAND = [sys.executable, "-m", "rgbd_rcnn"]


def training(scenes, run, iterations):
    small = ["TRAIN.SCALES", "96", "TRAIN.BATCH_SIZE", "16", "TRAIN.SNAPSHOT_ITERS", "5"]
    return ["train", "--imdb", f"{scenes}:train", "--iters", str(iterations), "--cpu", "--output", run, "--set", *small]


def same_model(first, second):
    return (first / "model.caffemodel").read_bytes() == (second / "model.caffemodel").read_bytes()


@pytest.mark.slow
def test_twenty_kills_at_random_moments_change_nothing(scenes, command, tmp_path):
    """Some land during the start. The others land a random time after a step, and so in snapshots too."""
    whole, broken, rng = tmp_path / "whole", tmp_path / "broken", np.random.default_rng(0)
    command(*training(scenes, whole, 300))
    for kill in range(20):
        began = time.time()
        process = subprocess.Popen([*COMMAND, *training(scenes, broken, 300), "--resume"])
        losses = Run(broken).losses
        while kill % 5 and process.poll() is None and not (losses.exists() and losses.stat().st_mtime > began):
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 2))
        process.kill()
        assert process.wait() == -9 or Run(broken).weights.exists()
    command(*training(scenes, broken, 300), "--resume")
    assert same_model(broken, whole) and not list(broken.rglob("*.partial"))


def test_a_start_that_was_cut_short_can_be_resumed(scenes, command, refusal, tmp_path):
    for name in ("solver.prototxt", "frames.txt"):
        (tmp_path / name).write_text("the user's\n")
    assert "not an empty folder" in refusal(*training(scenes, tmp_path, 0), "--resume")
    run = Run(tmp_path / "run")
    command(*training(scenes, run.folder, 0), "--resume")
    for later in (run.record, run.weights, run.log, run.losses, run.fast_net):
        later.unlink()
    command(*training(scenes, run.folder, 0), "--resume")
    assert run.weights.exists()


@pytest.mark.slow
@pytest.mark.parametrize("megabytes", [10, 30], ids=["in the snapshot", "in Caffe's own state"])
def test_a_full_disk_is_named_and_the_run_can_go_on(scenes, command, tmp_path, megabytes):
    """A limit on the size of files stands in for the disk."""
    full = subprocess.run(
        [*COMMAND, *training(scenes, tmp_path / "run", 7)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (megabytes * 10**6,) * 2),
        capture_output=True,
        text=True,
    )
    assert full.returncode == 1 and "File too large" in full.stderr and "Traceback" not in full.stderr
    command(*training(scenes, tmp_path / "run", 7), "--resume")
    command(*training(scenes, tmp_path / "whole", 7))
    assert same_model(tmp_path / "run", tmp_path / "whole")


def test_a_folder_that_is_being_trained_in_is_refused(scenes, refusal, tmp_path):
    with Run(tmp_path).locked():
        assert "another process" in refusal(*training(scenes, tmp_path, 1))
    assert not any(tmp_path.iterdir())


def test_two_processes_can_fill_one_cache(scenes, tmp_path, monkeypatch):
    monkeypatch.setenv("RGBD_RCNN_CACHE", str(tmp_path))
    rivals = [subprocess.Popen([*COMMAND, "prepare-depth", "--imdb", scenes]) for _ in range(2)]
    assert [process.wait() for process in rivals] == [0, 0]
    frames = open_dataset(scenes).frames
    assert set(tmp_path.glob("depth/*/*")) == {prepared_paths(frame, ["filled"])["filled"] for frame in frames}
    assert all((load_planes(frame, ["filled"])["filled"] == fill_depth(frame.read_depth())).all() for frame in frames)
