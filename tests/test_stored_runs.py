"""What earlier releases stored still opens. Never write these fixtures again: add new ones beside them."""

import json
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).with_name("fixtures")
FRAME = FIXTURES / "frame"


@pytest.fixture(params=sorted(FIXTURES.glob("run_format_*")), ids=lambda path: path.name)
def run(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


@pytest.mark.parametrize("runtime", ["caffe", "auto"])
def test_a_stored_run_finds_what_it_found(run, command, tmp_path, runtime):
    flags = ("--imdb", FRAME, "--json")
    tested = json.loads(command("test", "--net", run, *flags, "--output", tmp_path, "--set", "TEST.RUNTIME", runtime))
    found, stored = (json.loads((folder / "detections.json").read_text()) for folder in (tmp_path, run))
    assert len(stored) == 4
    for row, expected in zip(found, stored, strict=True):
        assert row["category_id"] == expected["category_id"]
        assert [row["score"], *row["bbox"]] == pytest.approx([expected["score"], *expected["bbox"]], abs=0.01)
    assert tested["frames_trained_on"] == 1
    assert tested["mAP"] == json.loads(command("evaluate", run / "detections.json", *flags))["mAP"] > 0


def test_a_stored_run_can_be_fine_tuned(run, command, tmp_path):
    flags = ("--solver", run / "solver.prototxt", "--cfg", "experiments/cfgs/default.yml", "--iters", 1)
    command("train", "--imdb", FRAME, "--weights", run, *flags, "--output", tmp_path / "tuned")
    assert (tmp_path / "tuned/earlier_frames.txt").read_text().split() == (run / "frames.txt").read_text().split()[:1]


@pytest.mark.parametrize("run", sorted(FIXTURES.glob("run_3d_format_*")), ids=lambda path: path.name)
def test_a_stored_3d_run_finds_what_it_found(run, command):
    pictures = (FRAME / f"000000/{kind}/000000.png" for kind in ("rgb", "depth"))
    found = json.loads(command("detect", "--net", run, *pictures, "--json"))
    stored = json.loads((run / "detections.json").read_text())
    assert len(stored) == 2
    for row, expected in zip(found, stored, strict=True):
        for key in ("category_id", "score", "center", "size", "yaw"):
            assert row[key] == pytest.approx(expected[key], abs=0.002)
