"""Scenes that train for real frames: rendered from meshes, or composited from lone objects."""

import json

import numpy as np
import pytest
from handmade import voc_object, write_voc
from PIL import Image
from test_scenes import box_meshes, contents, cubes_from_above, read_frames

from rgbd_rcnn import progress
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.scenes import composite_scenes, render_scenes
from rgbd_rcnn.scenes.camera import Camera
from rgbd_rcnn.scenes.cutouts import Cutout, cut_out
from rgbd_rcnn.scenes.pasting import Collage
from rgbd_rcnn.scenes.tracing import trace

SMALL = {"frames": 3, "size": (160, 120)}


def test_meshes_give_varied_scenes_with_true_boxes(tmp_path):
    render_scenes(tmp_path, models=box_meshes(tmp_path / "meshes", "a.stl", "b.obj"), distance=(600, 700), **SMALL)
    for frame in read_frames(tmp_path):
        seen = [each for each in frame.objects if each["visib_fract"] > 0.5]
        assert len(frame.objects) > 6 and seen and 550 < np.linalg.norm(frame.camera["cam_t_w2c"]) < 800
        for each in seen:
            pixels, (x, y, width, height) = frame.project(each["vertices_mm"]), each["bbox_obj"]
            corners = [*pixels.min(axis=0), *pixels.max(axis=0)]
            np.testing.assert_allclose([x, y, x + width, y + height], corners, atol=3)
            assert frame.to_world(each["vertices_mm"])[:, 2].min() == pytest.approx(0, abs=1e-3)


def test_varied_scenes_repeat_on_any_number_of_cores(tmp_path, monkeypatch):
    for cores in (1, 3):
        monkeypatch.setattr(progress, "core_count", lambda cores=cores: cores)
        render_scenes(tmp_path / str(cores), style="varied", frames=3, size=(64, 48))
    assert contents(tmp_path / "1") == contents(tmp_path / "3")


def test_a_users_backgrounds_are_used_and_checked(tmp_path, refusal):
    (pictures := tmp_path / "pictures").mkdir()
    flags = ("render-scenes", "--style", "varied", "--backgrounds", pictures, "--output", tmp_path / "set")
    assert "holds no pictures" in refusal(*flags)
    Image.new("RGB", (9, 5), (0, 255, 0)).save(pictures / "green.PNG")
    render_scenes(tmp_path, style="varied", objects=(0, 0), backgrounds=pictures, frames=6, size=(64, 48))
    greens = [np.mean(frame.rgb[..., 1] > 3.0 * frame.rgb[..., [0, 2]].max(axis=2)) for frame in read_frames(tmp_path)]
    assert np.median(greens) > 0.3
    (pictures / "torn.jpg").write_bytes(b"\xff\xd8")
    assert "torn.jpg" in refusal(*flags) and not (tmp_path / "set").exists()


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    root = tmp_path_factory.mktemp("lone")
    render_scenes(root, style="lone", frames=10, size=(320, 240))
    return root


def test_a_cutout_is_its_objects_silhouette(lone):
    frames = open_dataset(lone).frames
    assert [frame.labels for frame in frames] == [(1,), (2,), (3,), (4,), (5,)] * 2
    for frame, stored in zip(frames, read_frames(lone), strict=True):
        assert stored.rgb[0].max() < 60
        cutout, (truth,) = cut_out(frame), stored.objects
        assert cutout.layers[..., 3].sum() == pytest.approx(truth["px_count_all"], rel=0.2)
        assert truth["vertices_mm"][:, 2].min() < cutout.distance_mm < truth["vertices_mm"][:, 2].max()


def test_pasting_keeps_size_in_millimetres_and_depth_order():
    """The cube's face, at 500 mm, covers columns 40 to 59. Both cutouts are 200 mm wide."""
    scene, camera = cubes_from_above((0, 0, 550)), Camera(100, 100, 49.5, 39.5, 100, 80)
    view = trace(scene, camera)
    collage = Collage(scene, view, camera, np.zeros((80, 100, 3)), view.points_mm[..., 2].copy())
    square = Cutout(1, np.tile(np.float32([1, 1, 1, 1, 10, 1]), (40, 40, 1)), 900, 5)
    collage.paste(square, np.array([-100.0, 0, 400]), 0, np.array([1, 0, 0]))
    collage.paste(square, np.array([120.0, 0, 800]), 0, np.array([0, 1, 0]))
    assert [np.ptp(each.silhouette.columns) + 1 for each in collage.pasted] == pytest.approx([50, 25], abs=1)
    columns = [20, 45, 55, 70, 90]
    np.testing.assert_allclose(collage.depth_mm[40, columns], [410, 410, 500, 810, 1000], rtol=1e-4)
    np.testing.assert_allclose(collage.image[40, columns, :2], [[1, 0], [1, 0], [0, 0], [0, 1], [0, 0]], atol=1e-4)


def test_composited_scenes_are_a_data_set(lone, command, tmp_path):
    command("composite-scenes", "--imdb", lone, "--output", tmp_path, "--frames", 3, "--size", "160x120")
    dataset = open_dataset(tmp_path)
    assert dataset.classes == (1, 2, 3, 4, 5) and all(len(frame.labels) > 5 for frame in dataset.frames)
    assert not json.loads(command("inspect", tmp_path, "--json", "--output", tmp_path / "sheet.jpg"))["problems"]


def test_compositing_keeps_class_names_and_refuses_other_frames(tmp_path, refusal):
    root = write_voc(tmp_path / "mugs", {"a": voc_object("mug"), "b": voc_object("tea cup")})
    flags = ("composite-scenes", "--imdb", root, "--output", tmp_path / "out")
    assert "intrinsics" in refusal(*flags)
    (root / "cam_K.txt").write_text("500 0 32 0 500 24 0 0 1")
    assert "not on black" in refusal(*flags) and not (tmp_path / "out").exists()
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[5:20, 10:30] = 200
    for stem in "ab":
        Image.fromarray(picture).save(root / f"JPEGImages/{stem}.jpg")
    composite_scenes(root, tmp_path / "out", **SMALL)
    made = open_dataset(f"{tmp_path / 'out'}:train")
    assert made.classes == ("mug", "tea cup") and made.frames[0].camera is not None
    assert 100 < np.median(made.frames[0].read_depth()) < 800
    (root / "Annotations/a.xml").write_text(f"<annotation>{voc_object() * 2}</annotation>")
    assert "2 objects" in refusal(*flags)
