"""Pictures, depth and names as users really bring them, and the limits."""

import json
import os

import numpy as np
import pytest
from handmade import EDGES, YOLO_LINE, voc_object, write_coco, write_files, write_pictures, write_voc, write_yolo
from PIL import Image

from rgbd_rcnn import InputError
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.prepared import load_planes, prepare
from rgbd_rcnn.datasets.statistics import fingerprints
from rgbd_rcnn.depth.stack import View, stack

HOLES = np.eye(48, 64, dtype=bool)


@pytest.mark.parametrize(
    ("suffix", "kind", "value", "hole", "mm_per_unit"),
    [
        (".png", np.uint16, 8000, 0, 0.1),
        (".TIF", np.uint16, 750, 0, None),
        (".tiff", np.float32, 0.75, np.inf, None),
        (".npy", np.float16, 0.75, np.nan, None),
        (".npy", np.float64, 750, -np.inf, 1),
        (".npy", ">i4", 750, 0, None),
    ],
)
def test_one_scene_gives_one_blob_however_its_depth_is_stored(tmp_path, suffix, kind, value, hole, mm_per_unit):
    (write_voc(tmp_path) / "depth/a.png").unlink()
    stored, path = np.where(HOLES, hole, value).astype(kind), tmp_path / f"depth/a{suffix}"
    np.save(path, stored) if suffix == ".npy" else Image.fromarray(stored).save(path)
    planes = load_planes(open_dataset(tmp_path, mm_per_unit).frames[0], ("raw", "filled"))
    blob, level = stack(planes, View.whole(64, 48, 1), (700, 900)), 0 if value == 8000 else -0.5
    assert np.allclose(blob, [np.where(HOLES, -1, level), np.full((48, 64), level)], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "save", "cause"),
    [
        ("a.jpg", lambda path: Image.new("L", (64, 48), 90).save(path), "8-bit"),
        ("a.png", lambda path: Image.new("RGB", (64, 48)).save(path), "colour picture"),
        ("a.png", lambda path: Image.new("I;16", (48, 64), 900).save(path), "EXIF"),
        ("a.npy", lambda path: np.save(path, np.full((48, 64), 800.0)), "check the unit"),
        ("a.npy", lambda path: np.save(path, np.full((48, 64), None)), "not a whole array of numbers"),
    ],
)
def test_wrong_depth_is_refused_by_name(tmp_path, name, save, cause):
    (write_voc(tmp_path) / "depth/a.png").unlink()
    save(tmp_path / "depth" / name)
    with pytest.raises(InputError, match=f"depth/{name}.*{cause}"):
        prepare(open_dataset(tmp_path).frames, ("filled",))


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "P", "CMYK"])
def test_any_colour_mode_is_read_as_rgb(tmp_path, mode):
    (write_voc(tmp_path) / "JPEGImages/a.jpg").unlink()
    Image.new("RGB", (64, 48), (102,) * 3).convert(mode).save(tmp_path / "JPEGImages/a.tif")
    colour = open_dataset(tmp_path).frames[0].read_colour()
    assert colour.shape == (48, 64, 3) and (colour == 102).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_boxes_are_on_the_picture_as_it_is_shown(tmp_path, suffix, orientation, turns):
    shown, exif = np.zeros((48, 64), np.uint8), Image.Exif()
    shown[5:20, 10:30], exif[274] = 255, orientation
    (write_yolo(tmp_path) / "images/train/a.png").unlink()
    Image.fromarray(np.rot90(shown, turns)).save(tmp_path / f"images/train/a{suffix}", exif=exif)
    frame = open_dataset(tmp_path).frames[0]
    assert frame.boxes.tolist() == [EDGES] and ((frame.read_colour()[..., 1] > 127) == shown.astype(bool)).all()


def test_depth_in_place_of_colour_is_refused_before_training(tmp_path):
    Image.new("I;16", (64, 48), 800).save(write_yolo(tmp_path) / "images/train/a.png")
    with pytest.raises(InputError, match=r"a\.png: .*like depth"):
        prepare(open_dataset(tmp_path).frames, ("rgb",))


def test_file_names_from_other_systems(tmp_path):
    write_voc(tmp_path, {"Tässe": voc_object(), os.fsdecode(b"T\xe4sse"): voc_object()})
    (tmp_path / "JPEGImages/Tässe.jpg").rename(tmp_path / "JPEGImages/Ta\u0308sse.JPG")
    halves = [frame.name for half in ("half1", "half2") for frame in open_dataset(f"{tmp_path}:{half}").frames]
    assert sorted(halves) == ["T\\udce4sse", "Tässe"]


def test_label_studios_prefix_is_not_needed_on_depth(tmp_path):
    write_pictures(tmp_path / "images/0a1b2c3d-a.png", tmp_path / "depth/a.png", 0)
    write_files(tmp_path, {"labels/0a1b2c3d-a.txt": YOLO_LINE, "classes.txt": "pen\nmug"})
    assert open_dataset(tmp_path).frames[0].depth_path == tmp_path / "depth/a.png"


def test_classes_that_differ_in_case_alone_are_pointed_out(tmp_path, caplog):
    assert open_dataset(write_voc(tmp_path, {"a": voc_object("K") + voc_object("k")})).classes == ("K", "k")
    assert "'K' and 'k' differ only in letter case" in caplog.text


def test_frames_that_are_added_removed_or_changed_are_noticed(tmp_path):
    before = fingerprints(open_dataset(write_yolo(tmp_path)).frames)
    for path in list(tmp_path.rglob("a.*")):
        path.rename(path.with_stem("c"))
    write_pictures(tmp_path / "images/train/b.png", tmp_path / "depth/train/b.png", 9)
    frames = open_dataset(tmp_path).frames
    assert [frame.name for frame in frames] == ["b", "c"]
    assert [digest in before for digest in fingerprints(frames)] == [False, True]


@pytest.mark.parametrize(
    ("write", "name", "swell", "cause"),
    [
        (write_yolo, "images/train/a.png", lambda path: Image.new("1", (9000, 9000)).save(path), "80 megapixels"),
        (write_yolo, "images/train/a.png", lambda path: Image.new("1", (30001, 1)).save(path), "30,000 pixels"),
        (write_yolo, "labels/train/a.txt", lambda path: path.write_text(YOLO_LINE * 5001), "5,001 boxes"),
        (write_voc, "Annotations/a.xml", lambda path: os.truncate(path, 11 * 10**6), "limit .* is 10 MB"),
        (write_yolo, "data.yaml", lambda path: os.truncate(path, 51 * 10**6), "limit .* is 50 MB"),
        (write_coco, "annotations/instances_train.json", lambda path: os.truncate(path, 2 * 10**9), "is 1,000 MB"),
    ],
)
def test_limits(tmp_path, write, name, swell, cause):
    swell(write(tmp_path) / name)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        open_dataset(tmp_path)


def test_odd_frames_train_test_and_detect(tmp_path, command):
    name, root, run = '杯 "a/b" <1>', tmp_path / "data", tmp_path / "run"
    frames = {
        "thin": ((300, 4), "L", "0 0.5 0.5 0.1 1"),
        "tall": ((3, 200), "RGBA", "0 0.5 0 2 0.2"),
        "small object": ((100, 100), "RGB", "0 0.95 0.95 0.1 0.1"),
        "empty": ((64, 48), "P", ""),
    }
    write_files(root, {"classes.txt": name, "images/.keep": "", "depth/.keep": ""})
    for stem, (size, mode, line) in frames.items():
        Image.new(mode, size).save(root / f"images/{stem}.png")
        Image.new("I;16", size, 800).save(root / f"depth/{stem}.png")
        write_files(root, {f"labels/{stem}.txt": line})
    summary = json.loads(command("inspect", root, "--json", "--output", tmp_path / "sheet.png"))
    assert (summary["frames"], summary["boxes"], summary["classes"]) == (4, 3, {name: 3})

    small = ("TRAIN.SCALES", 64, "TRAIN.MAX_SIZE", 128, "TEST.MAX_SIZE", 128, "TRAIN.USE_FLIPPED", "false")
    command("train", "--imdb", root, "--iters", 4, "--init", 4, "--cpu", "--output", run, "--set", *small)
    command("test", "--net", run, "--imdb", root, "--cpu", "--output", tmp_path)
    tested = json.loads((tmp_path / "detections.json").read_text())
    found = json.loads(command("detect", "--net", run, root, "--cpu", "--json", "--output", tmp_path / "drawn"))
    assert found == [{key: value for key, value in row.items() if key != "time"} for row in tested]
    assert {row["category_id"] for row in found} == {name}
    assert sorted(path.stem for path in (tmp_path / "drawn").iterdir()) == sorted(frames)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labels/a.txt", "0 .5 .5 .1 .1 .48 .48 2 .52 .52 2", "kpt_shape"),
        ("labels/a.txt", "0 .5 .5 .1 .1 .93 1", "scores"),
        ("data.yaml", "{names: [mug], val: ../second_recording/images}", "not in the data set"),
    ],
)
def test_yolo_files_that_would_be_misread_are_refused(tmp_path, name, content, cause):
    write_pictures(tmp_path / "images/a.jpg", tmp_path / "depth/a.png", 0)
    (tmp_path / "labels").mkdir()
    files = {"labels/a.txt": "0 .5 .5 .1 .1", "data.yaml": "{names: [mug], val: images}"}
    for path, text in (files | {name: content}).items():
        (tmp_path / path).write_text(text)
    with pytest.raises(InputError, match=cause):
        open_dataset(f"{tmp_path}:val")
