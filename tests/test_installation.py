"""The build's scripts, the choice of device, and `doctor`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rgbd_rcnn.cli import main
from rgbd_rcnn.layers.pycaffe import caffe

BUILD = Path(__file__).parents[1] / "lib/caffe-build"


def flavour(tmp_path, cards, **choice):
    if cards:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{cards}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    command = [sys.executable, "-B", BUILD / "flavour.py", "name"]
    return subprocess.check_output(command, env={"PATH": str(tmp_path), **choice}, text=True).strip()


@pytest.mark.parametrize(
    ("cards", "choice", "expected"),
    [
        ("", {}, "cpu"),
        ("9.0, 580.1\\n8.6, 580.1\\n", {}, "cuda-86-90"),
        ("6.1, 580.1\\n", {}, "cpu"),
        ("8.6, 535.2\\n", {}, "cpu"),
        ("[N/A], 580.1\\n", {}, "cpu"),
        ("9.0, 580.1\\n", {"RGBD_RCNN_CUDA": "0"}, "cpu"),
        ("", {"RGBD_RCNN_CUDA": "1"}, "cuda-75-80-86-89-90-100-120"),
        ("", {"RGBD_RCNN_CUDA": "1", "RGBD_RCNN_CUDA_ARCHS": "sm_120, 9.0"}, "cuda-90-120"),
    ],
)
def test_the_build_follows_the_cards_unless_told(tmp_path, cards, choice, expected):
    assert flavour(tmp_path, cards, **choice) == expected


def test_another_caffe_source_is_refused(tmp_path):
    (tmp_path / "LICENSE").write_text("other")
    command = [sys.executable, "-B", BUILD / "sources.py", "caffe", tmp_path / "out"]
    done = subprocess.run(command, env=os.environ | {"CAFFE_SOURCE": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1 and "not an unchanged copy" in done.stderr and not (tmp_path / "out").exists()


def test_caffes_libraries_come_with_their_licences():
    folder = Path(caffe.__file__).parent
    assert "Redistribution" in (folder / "licenses/caffe.txt").read_text()
    assert any((folder / "lib").glob("libglog*")) and any((folder / "lib").glob("libprotobuf*"))


def test_a_card_that_is_not_there_is_refused(scenes, refusal):
    assert "GPU 99 cannot be used" in refusal("train", "--imdb", scenes, "--gpu", 99)


def test_doctor_takes_a_step(command):
    printed = command("doctor", "--cpu")
    assert "OpenBLAS" in printed and "took one step on the CPU" in printed and "BROKEN" not in printed


def test_doctor_names_a_missing_library(monkeypatch, capsys):
    class BrokenLibrary:
        def find_spec(self, name, *_):
            if name == "caffe":
                raise ImportError("libcudnn.so.9: cannot open shared object file")

    monkeypatch.setattr(sys, "meta_path", [BrokenLibrary(), *sys.meta_path])
    for name in ("caffe", "rgbd_rcnn.layers.pycaffe"):
        monkeypatch.delitem(sys.modules, name)
    assert main(["doctor"]) == 1 and "pip install --force-reinstall nvidia-cudnn-cu13" in capsys.readouterr().out
