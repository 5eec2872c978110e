"""The scripts of the thesis' figures, on real Caffe and a tiny rendered T-LESS."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from handmade import write_voc
from PIL import Image

from rgbd_rcnn.cli import main
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.poses import Poses
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.thesis import score, true_positives
from rgbd_rcnn.reproducing.figures.catalogue import STUDIES
from rgbd_rcnn.reproducing.figures.proposals import coverage_map, pairings
from rgbd_rcnn.reproducing.halves import Halves
from rgbd_rcnn.reproducing.jobs import LocalJobs
from rgbd_rcnn.reproducing.warping import Warp
from rgbd_rcnn.scenes import colour
from rgbd_rcnn.scenes.tless import render_tless

SCRIPTS = Path(__file__).parents[1] / "experiments/scripts/figures"
SMALL = ("--cpu", "--frames", "2", "--set", "TRAIN.SCALES", "48", "TRAIN.BATCH_SIZE", "8", "TEST.RUNTIME", "caffe")
SMALL += ("TEST.RPN_POST_NMS_TOP_N", "10")
TRAINING = ("--net", "ResNet18", "--iters", "2")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def tless(tmp_path_factory):
    """Two scenes with each background."""
    root = tmp_path_factory.mktemp("tless")
    render_tless(root, None, views=2, shrink=6)
    assert len(list(root.glob("test_primesense/*"))) == 20
    for scene in root.glob("test_primesense/*"):
        if int(scene.name) not in (1, 9, 10, 20):
            shutil.rmtree(scene)
    return root


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("reproduction")


@pytest.fixture
def in_this_process(monkeypatch):
    """Saves starting Caffe for each run. `test_table.py` has the jobs in processes of their own."""
    started, ended = [], []

    def start(jobs, words, log_file):
        assert main([*words[words.index("table-row") :], "--cpu"]) == 0
        started.append(log_file)
        ended.append(log_file)

    monkeypatch.setattr(LocalJobs, "start", start)
    monkeypatch.setattr(LocalJobs, "ended", lambda jobs: [ended.pop() for _ in list(ended)])
    return started


def numbers_of(printed):
    picture, numbers = re.findall(r"^(?:Picture|Numbers): (.+)", printed, re.MULTILINE)
    assert np.asarray(Image.open(picture).convert("L")).std() > 5
    return json.loads(Path(numbers).read_text())


@pytest.mark.parametrize("number", STUDIES)
def test_each_script_runs_to_its_end(tless, home, command, in_this_process, number):
    script = shutil.copy(SCRIPTS / f"fig_{number.replace('.', '_')}.sh", Path.cwd())
    Path("figure.py").write_text("#!/bin/sh\nprintf '%s\\n' \"$@\"\n")
    Path("figure.py").chmod(0o755)
    words = subprocess.check_output([script, tless, "--output", home, *TRAINING, *SMALL], text=True).splitlines()
    numbers = numbers_of(command("figure", *words))
    assert numbers["figure"] == number
    for label, folder in numbers["models"].items():
        record = Run(Path(folder)).read_record()
        assert f"init{record['init']}_{record['channels']}" == (label if number != "6.3" else "init2_rgb")
        assert (
            ("train_primesense" in record["imdb"])
            == ("train_primesense" in numbers["data"][0])
            == (number in ("6.1", "6.2"))
        )
    curves = {"6.1": 7, "6.2": 10, "6.3": 9, "7.1": 6, "7.4": 8}
    assert len(numbers.get("mAP", ())) == curves.get(number, 0)


def test_one_report_holds_the_table_and_every_figure(tless, home, command, in_this_process):
    words = ("reproduce", tless, "--seeds", 3, 4, "--main-pair", "--output", home, *TRAINING, *SMALL)
    page = Path(command(*words).splitlines()[-1].removeprefix("Report: ")).read_text()
    assert page.count("<img") == len(STUDIES) and page.count(" to ") >= 2 and "Reduced" in page
    assert "18 runs, of which 0 failed" in page and len(list(home.rglob("row.json"))) == 18
    written = {path: path.stat().st_mtime_ns for path in home.rglob("*.png")}
    in_this_process.clear()
    command(*words)
    assert not in_this_process and written == {path: path.stat().st_mtime_ns for path in home.rglob("*.png")}


def test_a_users_model_is_studied_on_their_frames(trained, command):
    run, imdb = trained
    scaled, rotated, paired = (
        numbers_of(command("figure", number, imdb, "--net", run, "--cpu", "--set", "TEST.RUNTIME", "caffe"))
        for number in ("6.1", "6.2", "6.5")
    )
    assert rotated["mAP"]["0°"] == pytest.approx(scaled["mAP"]["100%"], abs=0.1) and scaled["mAP"]["100%"] > 0.7
    assert max(min(rotated["mAP"].values()), scaled["mAP"]["59%"]) < scaled["mAP"]["100%"]
    assert paired["each object with its best proposal"]["pairs"] == len(open_dataset(imdb).frames[0].objects[1])
    assert not list(Path().rglob("run.json"))


def test_without_masks_or_meshes_only_right_angles_are_tested(trained, scenes, command):
    shutil.copytree(scenes / "test", "copy/test")
    numbers = numbers_of(command("figure", "6.2", "copy", "--net", trained[0], *SMALL))
    assert list(numbers["mAP"]) == ["0°", "90°", "-90°", "180°"] and numbers["frames_trained_on"] == [0]
    shutil.copytree(scenes / "models", "copy/models")
    assert "45°" in numbers_of(command("figure", "6.2", "copy", "--net", trained[0], *SMALL))["mAP"]


def test_a_figure_of_other_frames_or_settings_is_never_reused(trained, scenes, command):
    for name, numbers in {"a": "0", "b": "12", "c": "01", "d": "2"}.items():
        Path(f"{name}.txt").write_text("".join(f"test/000000/00000{number}\n" for number in numbers))
    cases = [("a.txt+b.txt",), ("c.txt+d.txt",), ("c.txt+d.txt", "TEST.NMS", "0.3")]
    printed = [
        command("figure", "6.3", f"{scenes}:{lists}", "--net", trained[0], *SMALL, *more) for lists, *more in cases
    ]
    assert len(set(printed)) == 3 and "your model / c" in numbers_of(printed[1])["mAP"]


def test_wrong_input_is_refused(trained, scenes, refusal):
    assert "no figure 6.8" in refusal("figure", "6.8", scenes)
    assert "needs DATA" in refusal("figure", "6.1")
    assert "neither a model's path" in refusal("figure", "6.1", scenes, "--net", "resnet")
    assert "only the figures of chapter 6" in refusal("figure", "7.1", scenes, "--net", trained[0])
    assert "name each background" in refusal("figure", "6.3", scenes, *TRAINING)
    assert "leave out --gpu" in refusal("figure", "5.3", "--gpu", 0, "--slurm")
    assert not Path("output").exists()


def test_overlap_against_shift_is_the_thesis_equations(command):
    numbers = numbers_of(command("figure", "5.3", "--cpu"))
    x = np.array(numbers["shift"])
    assert np.allclose(numbers["one axis"], (1 - x) / (1 + x))
    assert np.allclose(numbers["both axes"], (1 - x) ** 2 / (1 + 2 * x - x**2))


@pytest.mark.parametrize("warp", [Warp(), Warp(degrees=45), Warp(0.7, -20)])
@pytest.mark.parametrize("source", ["mesh", "mask"])
def test_a_warped_box_fits_the_warped_object(tmp_path_factory, monkeypatch, warp, source):
    # In flat light, all that is not black is the object.
    monkeypatch.setattr(colour, "_illumination", lambda *_: (np.ones((1, 1)), np.zeros((1, 1))))
    root = tmp_path_factory.getbasetemp() / "lone"
    if not root.exists():
        render_tless(root, None, views=1, shrink=4)
    shutil.copytree(root, "lone", ignore=shutil.ignore_patterns("test_*", "models_cad" * (source == "mask")))
    for frame in open_dataset("lone").frames:
        mask = cv2.cvtColor(255 * np.uint8(frame.read_colour().max(axis=2) > 70), cv2.COLOR_GRAY2RGB)
        if source == "mask":
            (frame.colour_path.parents[1] / "mask").mkdir()
            Image.fromarray(mask).save(frame.colour_path.parents[1] / "mask/000000_000000.png")
        x, y, width, height = cv2.boundingRect(np.uint8(warp.colour(mask)[..., 0] > 127))
        box = warp.labels(frame, Poses().outlines(frame)).boxes[0]
        assert np.allclose(box, (x, y, x + width, y + height), atol=2)


def test_a_rotation_is_anticlockwise_and_a_scale_divides_depth():
    depth_mm = np.zeros((9, 9), np.float32)
    depth_mm[4, 8] = 600
    assert np.argwhere(Warp(degrees=90).depth(depth_mm)).tolist() == [[0, 4]]
    assert set(Warp(0.5).depth(depth_mm).ravel()) == {0, 1200}


def test_a_background_keeps_its_frames_in_their_halves(tless):
    whole = Halves.open(str(tless))
    black, cluttered = (Halves.open(f"{tless}:test_primesense/scenes{ids}") for ids in ("1-9", "10-20"))
    assert {frame.id[0] for frame in black.frames} == {1, 9}
    assert [frame.id for frame in black.training.frames + cluttered.training.frames] == [
        frame.id for frame in whole.training.frames
    ]
    assert all(np.median(frame.read_colour()) < 20 for frame in black.frames)
    assert all(np.median(frame.read_colour()) > 20 for frame in cluttered.frames)


def test_joined_data_sets_are_halved_one_by_one(scenes, tmp_path):
    write_voc(tmp_path / "voc")
    shutil.copytree("voc", "other")
    with pytest.raises(InputError, match="frames of one name"):
        Halves.open("voc+other")
    for path in Path("other").glob("*/?.*"):
        path.rename(path.with_stem(f"other_{path.stem}"))
    halves = Halves.open("voc+other")
    for dataset in (halves.training, halves.testing):
        assert {frame.colour_path.parents[1].name for frame in dataset.frames} == {"other", "voc"}
    Path("some.txt").write_text("".join(f"train/000000/00000{number}\n" for number in range(1, 6)))
    with pytest.raises(InputError, match="share frames"):
        Halves.open(f"{scenes}:train+{scenes}:some.txt")


def test_the_two_pairings():
    objects = np.array([[0.0, 0, 10, 10], [50, 50, 60, 60]])
    proposals = np.array([[0, 0, 10, 5, 0.9], [0, 0, 10, 8, 0.6], [50, 50, 60, 60, 0.3], [90, 90, 99, 99, 0.2]])
    by_proposal, by_object = pairings(proposals, objects)
    assert by_proposal.tolist() == [[0.5, 0.9], [0.8, 0.6], [1, 0.3], [0, 0.2]]
    assert by_object.tolist() == [[0.8, 0.6], [1, 0.3]]


def test_the_map_counts_the_boxes_on_each_pixel():
    corners = np.sort(np.random.default_rng(0).integers(0, 11, (30, 2, 2)), axis=1).reshape(-1, 4)
    expected = np.zeros((10, 20), int)
    for x1, y1, x2, y2 in corners:
        expected[y1:y2, 2 * x1 : 2 * x2] += 1
    assert np.array_equal(coverage_map(corners / 10, 20, 10), expected)


def test_the_mean_curve_has_the_area_of_the_map(scenes):
    frame = open_dataset(f"{scenes}:train").frames[0]
    boxes, labels = frame.objects
    found = Detections(np.vstack([boxes[:1] + 500, boxes[:2]]), np.array([0.9, 0.8, 0.7]), [labels[0], *labels[:2]])
    scores = score([frame], {frame.id: found})
    area = scores.mean_precision(np.linspace(1e-4, 1, 10_000)).mean()
    assert area == pytest.approx(scores.mean_average_precision, abs=1e-3) and 0 < area < 1
    assert true_positives(frame, found).scores.tolist() == [0.8, 0.7] and not true_positives(frame, Detections())
