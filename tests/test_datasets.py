import os
import re
import time

import numpy as np
import pytest
from handmade import CAMERA, voc_object, write_bop, write_sixd, write_voc
from PIL import Image

from rgbd_rcnn import InputError, fill_depth
from rgbd_rcnn.datasets import cache
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.known import LINEMOD_CAMERA, is_linemod, thesis_depth_range
from rgbd_rcnn.datasets.prepared import load_planes, prepare, prepared_paths
from rgbd_rcnn.datasets.single import Calibrations
from rgbd_rcnn.files import file_digest


def names(source):
    return [frame.name for frame in open_dataset(source).frames]


def test_bop_boxes_are_clipped_and_hidden_objects_ignored(tmp_path):
    infos = [
        {"bbox_obj": [-1, -5, 100, 10], "visib_fract": 0.1},
        {"bbox_obj": [-1, -1, -1, -1], "visib_fract": 0},
        {"bbox_obj": [1, 1, 5, 5], "visib_fract": 0.05},
    ]
    frame = open_dataset(write_bop(tmp_path, infos)).frames[0]
    assert frame.boxes.tolist() == [[0, 0, 64, 6], [1, 1, 7, 7]] and frame.ignored.tolist() == [False, True]


def test_voc_extras(tmp_path):
    write_voc(tmp_path, {"empty": "", "hard": voc_object(difficult=1), "x y.z": voc_object("Tässe &amp; co")})
    (tmp_path / "Annotations/._empty.xml").write_bytes(b"\0\5")
    (tmp_path / "cam_K.txt").write_text("500, 0, 32\r\n0, 500, 24\r\n0, 0, 1")
    dataset = open_dataset(tmp_path)
    assert [len(frame.objects[0]) for frame in dataset.frames] == [0, 0, 1] and dataset.classes == ("Tässe & co",)
    assert dataset.frames[0].camera.ravel().tolist() == CAMERA


def test_names_that_look_alike_are_one_class(tmp_path):
    write_voc(tmp_path, {"a": voc_object("blaue Tässe"), "b": voc_object("blaue\xa0 Ta\u0308sse")})
    assert open_dataset(tmp_path).classes == ("blaue Tässe",)


@pytest.mark.parametrize(("box", "cause"), [((0.1, 0.2, 0.5, 0.9), "fractions"), ((110, 60, 300, 200), "outside")])
def test_voc_boxes_in_other_units_are_refused(tmp_path, box, cause):
    with pytest.raises(InputError, match=rf"a\.xml: .*{cause}"):
        open_dataset(write_voc(tmp_path, {"a": voc_object(box=box)}))


def test_a_camera_for_another_size_is_refused(tmp_path):
    (tmp_path / "camera.json").write_text('{"fx": 9, "fy": 9, "cx": 4, "cy": 3, "width": 8, "height": 6}')
    with pytest.raises(InputError, match="for pictures of 8×6"):
        Calibrations(tmp_path / "camera.json").of(tmp_path / "depth.png", (64, 48))


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("L", (48, 64)).save(write_voc(tmp_path) / "JPEGImages/a.jpg", exif=exif)
    frame = open_dataset(tmp_path).frames[0]
    assert (frame.width, frame.height) == (64, 48) and frame.read_colour().shape == (48, 64, 3)


def test_float_depth_is_in_metres(tmp_path):
    (write_voc(tmp_path) / "depth/a.png").unlink()
    np.save(tmp_path / "depth/a.npy", np.where(np.eye(48, 64), np.nan, 0.8))
    assert open_dataset(tmp_path).frames[0].read_depth()[0, :2].tolist() == [0, 800]


def test_halves_are_fixed_and_disjoint(tmp_path):
    write_voc(tmp_path, dict.fromkeys("abcdefg", ""))
    assert (names(f"{tmp_path}:half1"), names(f"{tmp_path}:half2")) == (list("abcd"), list("efg"))


def test_splits_and_lists(tmp_path, monkeypatch):
    root = write_bop(write_bop(tmp_path / "a:b"), split="train")
    assert [len(names(f"{root}{end}")) for end in ("", ":train", ":train/half2", "/test", "/test/000002")] == [
        4,
        2,
        1,
        2,
        2,
    ]
    (root / "inside.txt").write_bytes(b"\xef\xbb\xbftrain/000002/000003\r\n\r\n test\\2\\0.png \r\n")
    (tmp_path / "vague.txt").write_text("000002/000003")
    monkeypatch.chdir(tmp_path)
    assert names(f"{root}:inside.txt") == ["000002/000003", "000002/000000"]
    assert names(f"{root}/test:vague.txt") == ["000002/000003"]
    with pytest.raises(InputError, match="line 1: '000002/000003' is in several splits"):
        names(f"{root}:vague.txt")
    with pytest.raises(InputError, match="several splits; choose one"):
        open_dataset(root).require_distinct_ids()
    with pytest.raises(InputError, match="choose one, as in DATA:test/half1"):
        names(f"{root}:half1")
    with pytest.raises(InputError, match="one of test, train, half1, half2"):
        names(f"{root}:val")


def test_voc_image_sets(tmp_path):
    (write_voc(tmp_path) / "ImageSets/Main").mkdir(parents=True)
    (tmp_path / "ImageSets/Main/val.txt").write_text("c\na\n")
    assert names(f"{tmp_path}:val") == ["c", "a"]


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("write", "name", "damage", "cause"),
    [
        (write_voc, "Annotations/b.xml", truncate, "line 1"),
        (
            write_voc,
            "Annotations/b.xml",
            lambda path: path.write_text(f"<annotation>{voc_object(box=(30, 6, 11, 20))}</annotation>"),
            "inverted",
        ),
        (
            write_voc,
            "Annotations/b.xml",
            lambda path: path.write_text(f"<annotation>{voc_object(name='')}</annotation>"),
            "no name",
        ),
        (write_voc, "JPEGImages/b.jpg", truncate, "truncated"),
        (write_voc, "JPEGImages/b.jpg", lambda path: path.write_text("<html>"), "not a picture"),
        (write_voc, "depth/b.png", truncate, "(?i)truncated"),
        (write_voc, "depth/b.png", lambda path: Image.new("L", (64, 48), 9).save(path), "8-bit"),
        (write_voc, "depth/b.png", lambda path: Image.new("I;16", (32, 24), 900).save(path), "aligned"),
        (write_voc, "depth/b.png", lambda path: Image.new("I;16", (64, 48)).save(path), "no valid pixel"),
        (write_voc, "depth/b.png", lambda path: Image.new("I;16", (64, 48), 2).save(path), "unit"),
        (write_bop, "test/000002/scene_gt.json", truncate, "not valid JSON"),
        (write_bop, "test/000002/scene_gt_info.json", lambda path: path.unlink(), "No such file"),
        (
            write_bop,
            "test/000002/scene_gt_info.json",
            lambda path: path.write_text('{"0": [{"bbox_obj": [9, 9, -4, 5]}]}'),
            "inverted",
        ),
        (
            write_bop,
            "test/000002/scene_camera.json",
            lambda path: path.write_text('{"0": {"cam_K": [1]}}'),
            "nine numbers",
        ),
        (write_bop, "test/000002/rgb/000003.png", truncate, "(?i)truncated"),
        (
            write_sixd,
            "test_primesense/02/gt.yml",
            lambda path: path.write_text("0: [{obj_id: 1}]"),
            "'obj_bb' is missing",
        ),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, write, name, damage, cause):
    damage(write(tmp_path) / name)
    with pytest.raises(InputError, match=cause) as caught:
        prepare(open_dataset(tmp_path).frames, ("rgb", "filled"))
    assert name in str(caught.value)


def test_missing_depth_matters_only_where_it_is_used(tmp_path):
    (write_voc(tmp_path) / "depth/b.png").unlink()
    frames = open_dataset(tmp_path).frames
    assert prepare(frames, ("rgb",)) == 0
    with pytest.raises(InputError, match=r"b\.jpg: has no depth"):
        prepare(frames, ("filled",))
    with pytest.raises(InputError, match=re.escape("cam_K.txt")):
        prepare(frames, ("normals",))


def test_the_cache_is_reused_but_never_stale(tmp_path, monkeypatch, command):
    monkeypatch.setenv("RGBD_RCNN_CACHE", str(tmp_path / "cache"))
    root, channels = write_bop(tmp_path / "data"), ("filled", "normals")
    assert command("prepare-depth", "--imdb", root, "--channels", "filled+normals").endswith(": 4\n")
    frame = open_dataset(root).frames[0]
    assert prepare([frame], channels) == 0

    before = frame.depth_path.stat()
    Image.new("I;16", (64, 48), 1700).save(frame.depth_path)
    os.utime(frame.depth_path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_planes(frame, channels)["filled"].max() == 850

    cameras = root / "test/000002/scene_camera.json"
    cameras.write_text(cameras.read_text().replace("500", "501"))
    assert prepare(open_dataset(root).frames[:1], channels) == 1
    cameras.write_text(cameras.read_text().replace("0.5", "1.0"))
    frame = open_dataset(root).frames[0]
    assert load_planes(frame, channels)["filled"].max() == 1700

    truncate(prepared_paths(frame, channels)["filled"])
    assert (load_planes(frame, channels)["filled"] == fill_depth(frame.read_depth())).all()


def test_linemod_is_recognised_and_lmo_is_not(tmp_path):
    view = {"cam_K": LINEMOD_CAMERA.ravel().tolist()}
    linemod = open_dataset(write_sixd(tmp_path / "lm", view, "test", scene=5)).frames
    occluded = open_dataset(write_sixd(tmp_path / "lmo", view, "test", scene=2)).frames
    assert is_linemod(linemod) and thesis_depth_range(linemod) == (206, 1640)
    assert not is_linemod(occluded) and thesis_depth_range(occluded) is None


def test_a_prepared_file_with_any_byte_changed_gives_the_same_plane(tmp_path):
    frame = open_dataset(write_voc(tmp_path)).frames[0]
    expected = load_planes(frame, ["filled"])["filled"]
    path = prepared_paths(frame, ["filled"])["filled"]
    sound = path.read_bytes()
    for place in range(len(sound)):
        path.write_bytes(sound[:place] + b"X" + sound[place + 1 :])
        assert np.array_equal(load_planes(frame, ["filled"])["filled"], expected)


@pytest.mark.parametrize(("name", "frames", "classes"), [("lmo", 200, 8), ("hots", 86, 46), ("linemod", 16, 3)])
def test_real_data_sets(real_data, name, frames, classes):
    dataset = open_dataset(real_data / name)
    assert (len(dataset.frames), len(dataset.classes), is_linemod(dataset.frames)) == (
        frames,
        classes,
        name == "linemod",
    )


def test_a_settled_file_is_read_once_and_again_when_it_changes(tmp_path, monkeypatch):
    picture, reads = open_dataset(write_voc(tmp_path / "voc")).frames[0].colour_path, []
    monkeypatch.setattr(cache, "file_digest", lambda path: reads.append(path) or file_digest(path))
    assert cache.known_digest(picture) == cache.known_digest(picture) and len(reads) == 2

    monkeypatch.setattr(cache, "SETTLED_SECONDS", 0.02)
    time.sleep(0.03)
    cache.require_sound(picture)
    assert cache.known_digest(picture) == file_digest(picture) and len(reads) == 3

    before = picture.stat()
    picture.write_bytes(bytes(before.st_size))
    os.utime(picture, ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(0.03)
    assert cache.known_digest(picture) == file_digest(picture)
    with pytest.raises(InputError, match="not a picture"):
        cache.require_sound(picture)
