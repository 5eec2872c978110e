"""The scripts of Table 7.1, on real Caffe."""

import json
import re
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from handmade import write_sixd, write_voc

from rgbd_rcnn.datasets.known import LINEMOD_CAMERA
from rgbd_rcnn.engine.plan import Request
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.nets.caffemodel import read_caffemodel
from rgbd_rcnn.nets.imagenet import ZF_FILE, load_pretrained
from rgbd_rcnn.nets.prototxt import read_solver
from rgbd_rcnn.reproducing.experiment import Experiment
from rgbd_rcnn.reproducing.halves import Halves
from rgbd_rcnn.reproducing.rows import ROWS
from rgbd_rcnn.reproducing.sweep import Outcome
from rgbd_rcnn.reproducing.table import as_markdown

SCRIPTS = Path(__file__).parents[1] / "experiments/scripts/table_7_1"
SMALL = ("--net", "ResNet18", "--cpu", "--set", "TRAIN.SCALES", "64", "TRAIN.BATCH_SIZE", "16", "TEST.RUNTIME", "caffe")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def repeated(halves, count, **changes):
    """As many frames as a whole data set has."""
    frames = (replace(halves.frames[0], **changes),) * (count - len(halves.testing.frames))
    testing = replace(halves.testing, frames=frames[:1] * len(halves.testing.frames))
    return Halves(halves.source, replace(halves.training, frames=frames), testing)


@pytest.fixture
def whole_tless(tmp_path):
    return repeated(Halves.open(str(write_sixd(tmp_path / "tless"))), 10_080, width=720, height=540)


def test_there_is_a_script_for_each_row():
    assert sorted(script.stem for script in SCRIPTS.glob("*.sh")) == sorted(ROWS) and len(ROWS) == 11


@pytest.mark.parametrize("name", ROWS)
def test_a_row_has_the_channels_and_strategy_of_its_name(scenes, command, tmp_path, name):
    # The script's words are run in this process, which saves starting Caffe eleven times.
    script = shutil.copy(SCRIPTS / f"{name}.sh", tmp_path)
    Path("row.py").write_text("#!/bin/sh\nprintf '%s\\n' \"$@\"\n")
    Path("row.py").chmod(0o755)
    words = subprocess.check_output([script, scenes, "--iters", "0", "--output", "a run", *SMALL], text=True)
    printed = command("table-row", *words.splitlines())

    strategy, channels = re.fullmatch(r"init(\d)_(.+)", name).groups()
    record, metrics = Run(Path("a run")).read_record(), json.loads(Path("a run/metrics.json").read_text())
    assert (record["init"], record["channels"]) == (int(strategy), channels)
    assert metrics["frames_trained_on"] == 0 and f"{name}: mAP {metrics['mAP']:.4f} on 1 frames\n" in printed
    filters = read_caffemodel(Path("a run/model.caffemodel")).weights["conv1"][0]
    colour = load_pretrained("ResNet18", None, "conv1").weights["conv1"][0]
    assert np.allclose(filters[:, 0], colour[:, 0] if "rgb" in channels else colour.mean(1)) == (strategy != "3")


@pytest.mark.slow
def test_a_stopped_sweep_continues_and_its_runs_are_reused(scenes, command):
    flags = ("--iters", "30", *SMALL)
    rows = ("--rows", "init1_rgb+filled", "--seeds", "3")
    with subprocess.Popen([SCRIPTS / "all_rows.py", scenes, *rows, *flags]) as sweep:
        while not any(len(path.read_text().splitlines()) > 2 for path in Path().rglob("losses.csv")):
            assert sweep.poll() is None
            time.sleep(0.01)
        sweep.send_signal(signal.SIGTERM)
    run = Run(next(Path().rglob("run.json")).parent)
    assert sweep.returncode == 130 and run.checkpoint.exists() and not run.weights.exists()

    printed = subprocess.check_output([SCRIPTS / "init1_rgb+filled.sh", scenes, *flags], text=True)
    assert str(run.folder) in printed and re.search(r"from iteration [1-9]", run.log.read_text())
    assert run.read_losses()["iteration"].tolist() == list(range(1, 31))

    written = {path: path.stat().st_mtime_ns for path in run.folder.parent.rglob("*")}
    assert command("table-row", "init1_rgb+filled", scenes, *flags) == printed
    score = json.loads((run.folder / "metrics.json").read_text())["mAP"]
    assert f"| init1_rgb+filled | {score:.3f} " in command("table", scenes, *rows, *flags)
    assert written == {path: path.stat().st_mtime_ns for path in run.folder.parent.rglob("*")}


def test_a_failed_run_does_not_lose_the_others(tmp_path, refusal):
    shutil.rmtree(write_voc(tmp_path / "voc") / "depth")
    refusal("table", "voc", "--rows", "init3_raw", "init2_rgb", "--seed", 7, "--iters", 1, "--output", "all", *SMALL)
    failed, finished = json.loads(next(Path("all").glob("table_*.json")).read_text())
    assert failed["mAP"] is None and "has no depth file" in failed["failure"]
    assert Run(Path("all", finished["folder"])).read_record()["seed"] == 7 and finished["mAP"] is not None
    assert re.search(r"init3_raw +\| failed", next(Path("all").glob("table_*.md")).read_text())


def test_a_run_with_other_flags_or_data_is_never_reused(tmp_path, command, refusal):
    write_voc(tmp_path / "voc")
    Path("mine.yml").write_text("TEST: {NMS: 0.4}")
    flags = ("--cfg", "mine.yml", "--iters", 0, "--output", "run", *SMALL)
    first = command("table-row", "init2_rgb", "voc", *flags)
    Path("voc").rename("moved")
    assert command("table-row", "init2_rgb", "moved", *flags, "--seed", 3) == first
    assert "another --init" in refusal("table-row", "init3_rgb", "moved", *flags)
    for flag, *values in (("--iters", 1), ("--seed", 4), ("--net", "VGG16"), ("--set", "TEST.NMS", 0.2)):
        assert f"another {flag}." in refusal("table-row", "init2_rgb", "moved", *flags, flag, *values)
    Path("mine.yml").write_text("TEST: {NMS: 0.5}")
    labels = Path("moved/Annotations/a.xml")
    labels.write_text(labels.read_text().replace(">30<", ">31<"))
    assert "another --cfg, DATA" in refusal("table-row", "init2_rgb", "moved", *flags)


def test_wrong_input_is_refused_before_a_run_is_made(scenes, refusal, monkeypatch, tmp_path):
    monkeypatch.setattr("rgbd_rcnn.shipped.MODELS", tmp_path / "checkout/models")
    assert "fetch_imagenet_models.sh" in refusal("table-row", "init2_rgb", scenes)
    assert "fetch_imagenet_models.sh" in refusal("table", scenes)
    assert "a row fixes" in refusal("table-row", "init2_rgb", scenes, "--channels", "gray")
    assert "leave out 'half1'" in refusal("table-row", "init2_rgb", f"{scenes}:train/half1")
    assert "nowhere: no such folder" in refusal("table-row", "init2_rgb", "nowhere")
    Halves.open(str(write_voc(tmp_path / "voc"))).testing.frames[0].depth_path.unlink()
    assert "has no depth file" in refusal("table-row", "init3_raw", "voc", *SMALL)
    assert not Path("output").exists()


def test_a_root_means_the_thesis_split(tmp_path):
    for split in ("train_primesense", "test_kinect", "test_primesense"):
        write_sixd(tmp_path / "tless", split=split)
    for source, split in (("tless", "test_primesense"), ("tless:test_kinect", "test_kinect")):
        frames = Halves.open(source).frames
        assert len({frame.id for frame in frames}) == 2 and all(split in frame.colour_path.parts for frame in frames)


def test_the_defaults_are_the_thesis(whole_tless):
    ZF_FILE.parent.mkdir(parents=True)
    ZF_FILE.touch()
    request = Experiment(ROWS["init3_raw"], Halves.open("tless"), "ZF", Request("tless")).request()
    assert read_solver(request.solver)[0].max_iter == 100_000 and "ZF" in request.solver.parts
    assert request.config.name == "thesis.yml" and request.weights == str(ZF_FILE.absolute())


def test_the_thesis_score_is_given_only_for_its_data_net_and_iterations(whole_tless, tmp_path):
    def published(data=whole_tless, net="ZF", **flags):
        return Experiment(ROWS["init1_rgb+filled"], data, net, Request("", **flags)).thesis_score

    part = Halves.open(str(write_sixd(tmp_path / "lm", split="test", label=2)))
    assert published() == published(iterations=100_000, seed=4) == 0.938
    assert published(repeated(part, 18_273, camera=LINEMOD_CAMERA)) == 0.856
    others = [published(net="VGG16"), published(iterations=10), published(minutes=3), published(solver=Path("s"))]
    others += [published(repeated(whole_tless, 1000)), published(repeated(part, 18_273))]
    assert others == [None] * 6


def test_the_table_gives_the_mean_and_range_beside_the_thesis(whole_tless):
    outcomes = [
        Outcome(Experiment(ROWS["init2_rgb"], whole_tless, "ZF", Request("", seed=seed)), Path("run"), score, failure)
        for seed, (score, failure) in enumerate([(0.5, None), (0.6, None), (1.0, None), (None, "out of memory")])
    ]
    table = as_markdown(outcomes)
    assert re.search(r"\| init2_rgb \| 0.700 \(0.500 to 1.000\), 1 failed +\| 0.929 ", table)
    assert "Failed: run: out of memory" in table
