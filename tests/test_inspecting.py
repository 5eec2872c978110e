"""`inspect`, and the frames that `detect` finds in a folder."""

import json

import numpy as np
import pytest
from handmade import YOLO_LINE, voc_object, write_bop, write_files, write_linemod, write_pictures, write_voc, write_yolo
from PIL import Image

from rgbd_rcnn import InputError
from rgbd_rcnn.cli import main
from rgbd_rcnn.datasets.single import shots_in
from rgbd_rcnn.datasets.statistics import anchor_overlaps
from rgbd_rcnn.ops.anchors import cell_anchors, grid_anchors
from rgbd_rcnn.ops.boxes import overlaps
from rgbd_rcnn.report.drawing import class_colour


@pytest.fixture
def inspected(tmp_path_factory, monkeypatch, capsys):
    """Returns the exit status and the JSON."""
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))
    return lambda *words: (main(["inspect", "--json", *map(str, words)]), json.loads(capsys.readouterr().out))


def test_a_sound_data_set_is_described_and_drawn(tmp_path, inspected, command):
    write_voc(tmp_path, {"a": voc_object() + voc_object("pen", (1, 1, 10, 10)), "b": voc_object(difficult=1), "c": ""})
    write_pictures(tmp_path / "JPEGImages/forgotten.jpg", tmp_path / "depth/forgotten.png", 0)
    status, summary = inspected(tmp_path)
    counts = [summary[key] for key in ("frames", "empty_frames", "boxes", "ignored_boxes", "classes", "problems")]
    assert status == 0 and counts == [3, 1, 2, 1, {"mug": 1, "pen": 1}, []]
    assert (summary["box_sizes"]["min"], summary["box_sizes"]["max"]) == (10, 17.3)
    assert summary["depth"] == {"frames": 3, "holes": 1 / 3072, "most_holes": 1 / 3072, "range_mm": [720, 880]}
    assert [anchors["coverage"] for anchors in summary["anchors"].values()] == [0.5, 1] and "forgotten.jpg" in summary[
        "notes"
    ][0]
    assert "Ready to train with --channels rgb+filled+relief" in command("inspect", tmp_path, "--output", "sheet.png")
    sheet = Image.open("sheet.png")
    assert sheet.getpixel((150, 26 + 150)) == sheet.getpixel((480 + 150, 26 + 150)) == class_colour("mug")
    assert inspected(tmp_path, "--depth-scale", 0.5)[1]["depth"]["range_mm"] == [360, 440]


def test_every_problem_is_listed(tmp_path, inspected):
    write_yolo(write_yolo(tmp_path), "images/val", "labels/val", "depth/val")
    damage = {
        "labels/train/a.txt": f"9 0.5 0.5 0.1 0.1\n{YOLO_LINE}1 0.5\n",
        "labels/train/lost.txt": YOLO_LINE,
        "images/val/a.png": "<html>",
        "depth/train/a.png": "",
        "cam_K.txt": "1 2 3",
    }
    (write_files(tmp_path, damage) / "depth/val/b.png").unlink()
    status, summary = inspected(tmp_path)
    expected = ["cam_K.txt: ", "a.txt: line 1", "a.txt: line 3", "lost.txt: ", "images/val/a.png: "]
    expected += ["depth/train/a.png: ", "val/b.png: has no depth"]
    assert status == 1 and all(part in found for part, found in zip(expected, summary["problems"], strict=True))


def test_a_damaged_scene_file_is_one_problem(tmp_path, inspected):
    write_files(
        write_bop(write_bop(tmp_path), split="val"),
        {"test/000002/scene_gt.json": "{", "val/000002/scene_camera.json": "{"},
    )
    status, summary = inspected(tmp_path)
    assert (status, summary["frames"], len(summary["problems"])) == (1, 2, 2)


def test_the_status_follows_the_channels(tmp_path, inspected):
    Image.new("I;16", (64, 48), 8000).save(write_voc(tmp_path) / "depth/b.png")
    status, summary = inspected(tmp_path)
    assert status == 0 and "b.png: its median depth is 8000 mm" in summary["notes"][0]
    assert "cam_K.txt" in inspected(tmp_path, "--channels", "normals")[1]["problems"][0]
    Image.new("I;16", (64, 48)).save(tmp_path / "depth/b.png")
    assert [inspected(tmp_path, "--channels", channels)[0] for channels in ("rgb", "raw", "filled")] == [0, 0, 1]


def test_data_without_objects_cannot_be_trained_on(tmp_path, inspected):
    status, summary = inspected(write_voc(tmp_path, {"a": ""}))
    assert (status, summary["frames"]) == (1, 1) and "no labelled object" in summary["problems"][0]


def test_the_sheet_never_replaces_an_input(tmp_path, refusal):
    assert "one of the inputs" in refusal("inspect", write_voc(tmp_path), "--output", tmp_path / "depth/a.png")


def test_anchor_overlaps_agree_with_the_whole_grid():
    rng, cell = np.random.default_rng(0), cell_anchors((1, 3, 8))
    corners = rng.uniform(0, 150, (50, 2))
    boxes = np.hstack([corners, corners + rng.uniform(3, 150, (50, 2))])
    grid = np.add(grid_anchors(cell, 20, 20, 16), (0, 0, 1, 1))
    assert np.allclose(anchor_overlaps(boxes, cell), overlaps(boxes, grid, 0.0).max(axis=1))


@pytest.mark.parametrize(
    ("write", "folder", "depth", "expected"),
    [
        (write_yolo, "images/train", None, ["a.png", "b.png"]),
        (write_yolo, "images/train", "depth/train", ["a.png", "b.png"]),
        (write_bop, "test/000002", None, ["000000.png", "000003.png"]),
        (write_linemod, "can/data", None, ["depth0.dpt", "depth3.dpt"]),
    ],
)
def test_a_folders_pictures_find_their_depth(tmp_path, write, folder, depth, expected):
    shots = shots_in(write(tmp_path) / folder, depth and tmp_path / depth, with_depth=True)
    assert [shot.depth.name for shot in shots] == expected
    shots[1].depth.unlink()
    with pytest.raises(InputError, match=f"{shots[1].colour.name}: has no depth"):
        shots_in(tmp_path / folder, None, with_depth=True)
