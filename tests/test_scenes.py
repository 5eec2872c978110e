"""The scene renderer, checked from the files that it writes."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pytest
import trimesh
from trimesh.exchange.ply import export_ply
from trimesh.exchange.stl import export_stl

from rgbd_rcnn.cli import main
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.scenes import render_scenes
from rgbd_rcnn.scenes.camera import Camera
from rgbd_rcnn.scenes.geometry import Pose
from rgbd_rcnn.scenes.labels import frame_labels
from rgbd_rcnn.scenes.layout import Instance, Scene
from rgbd_rcnn.scenes.model import Model
from rgbd_rcnn.scenes.sensor import depth_image_mm
from rgbd_rcnn.scenes.tracing import trace

CAMERA = {"fx": 100.0, "fy": 100.0, "cx": 49.5, "cy": 39.5, "width": 100, "height": 80}
TINY: dict[str, Any] = {"frames": 2, "size": (64, 48)}


@dataclass
class StoredFrame:
    camera: dict[str, Any]
    objects: list[dict[str, Any]]
    rgb: np.ndarray
    depth_mm: np.ndarray

    def project(self, points_mm: np.ndarray) -> np.ndarray:
        return (points_mm @ np.reshape(self.camera["cam_K"], (3, 3)).T)[:, :2] / points_mm[:, 2:]

    def to_world(self, points_mm: np.ndarray) -> np.ndarray:
        return (points_mm - self.camera["cam_t_w2c"]) @ np.reshape(self.camera["cam_R_w2c"], (3, 3))

    def measured_points_mm(self) -> np.ndarray:
        rows, columns = np.nonzero(self.depth_mm)
        inverse = np.linalg.inv(np.reshape(self.camera["cam_K"], (3, 3)))
        return np.stack([columns, rows, np.ones_like(rows)], axis=1) @ inverse.T * self.depth_mm[rows, columns, None]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text())


def read_frames(root: Path) -> Iterator[StoredFrame]:
    """Each object has its pose, its visibility and its stored mesh's `vertices_mm` in the camera's frame."""
    folder = root / "train/000000"
    meshes = {int(path.stem[4:]): trimesh.load_mesh(path) for path in root.glob("models/*.ply")}
    poses, visibility = read_json(folder / "scene_gt.json"), read_json(folder / "scene_gt_info.json")
    for key, camera in read_json(folder / "scene_camera.json").items():
        objects = [pose | info for pose, info in zip(poses[key], visibility[key], strict=True)]
        for each in objects:
            rotation = np.reshape(each["cam_R_m2c"], (3, 3))
            each["vertices_mm"] = meshes[each["obj_id"]].vertices @ rotation.T + each["cam_t_m2c"]
        bgr, depth = (cv2.imread(next(folder.glob(f"{kind}/{int(key):06d}.*")), -1) for kind in ("rgb", "depth"))
        assert bgr is not None and depth is not None and depth.dtype == np.uint16
        yield StoredFrame(camera, objects, bgr[..., ::-1], depth * camera["depth_scale"])


def contents(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def box_meshes(folder: Path, *names: str, extents: tuple[float, ...] = (40, 60, 80)) -> Path:
    folder.mkdir()
    for name in names:
        trimesh.creation.box(extents).export(folder / name)
    return folder


def cubes_from_above(*offsets_mm: tuple[float, float, float]) -> Scene:
    """100 mm cubes, with the table 1000 mm from the camera. A cube at z = 550 shows a face of 20 by 20 pixels."""
    cube = Model(trimesh.creation.box((100, 100, 100)), "cube", 1)
    instances = [Instance(cube, Pose(np.eye(3), np.array(offset, float)), np.ones(3)) for offset in offsets_mm]
    return Scene(instances, Pose(np.diag([1.0, -1, -1]), np.array([0, 0, 1000.0])), 1000)


def visibility_of(scene: Scene) -> list[dict[str, Any]]:
    camera = Camera(100, 100, 49.5, 39.5, 100, 80)
    depth = np.ones((80, 100))
    depth[:35] = 0
    return frame_labels(scene, trace(scene, camera), camera, depth, 1)["scene_gt_info.json"]


@pytest.fixture(scope="module")
def frames(tmp_path_factory: pytest.TempPathFactory) -> list[StoredFrame]:
    root = tmp_path_factory.mktemp("scenes")
    render_scenes(root, frames=16, size=(320, 240))
    return list(read_frames(root))


def test_boxes_are_the_projections_of_the_stored_meshes(frames: list[StoredFrame]) -> None:
    for frame in frames:
        for each in (each for each in frame.objects if each["px_count_visib"]):
            pixels = frame.project(each["vertices_mm"])
            x, y, width, height = each["bbox_obj"]
            insets = np.concatenate([(x, y) - pixels.min(axis=0), pixels.max(axis=0) - (x + width, y + height)])
            assert insets.min() > -1e-3 and insets.max() < 2.5


def test_scenes_have_every_class_with_occlusion_and_truncation(frames: list[StoredFrame]) -> None:
    seen = [each for frame in frames for each in frame.objects if each["px_count_visib"]]
    boxes = np.array([each["bbox_obj"] for each in seen])
    is_cut = (boxes[:, :2] < 0).any(axis=1) | (boxes[:, :2] + boxes[:, 2:] >= (320, 240)).any(axis=1)
    fractions = np.array([each["visib_fract"] for each in seen])
    assert all(3 <= len(frame.objects) <= 6 for frame in frames)
    assert {each["obj_id"] for each in seen} == {1, 2, 3, 4, 5}
    assert 40 < np.median(boxes[:, 2:].max(axis=1)) < 80
    assert is_cut.any() and (fractions[is_cut] < 1).all()
    assert (fractions[~is_cut] < 0.9).any() and (fractions == 1).any()


def test_objects_rest_on_the_table_and_clear_of_each_other(frames: list[StoredFrame]) -> None:
    for frame in frames:
        solids_mm = [frame.to_world(each["vertices_mm"]) for each in frame.objects]
        for solid_mm in solids_mm:
            assert np.sort(solid_mm[:, 2])[:3] == pytest.approx(0, abs=1e-3)
        footprints = [cv2.convexHull(solid_mm[:, :2].astype(np.float32)) for solid_mm in solids_mm]
        for first, second in itertools.combinations(footprints, 2):
            assert cv2.intersectConvexConvex(first, second)[0] == 0


def test_stored_depth_puts_the_table_at_height_zero(frames: list[StoredFrame]) -> None:
    for frame in frames:
        heights_mm = frame.to_world(frame.measured_points_mm())[:, 2]
        assert abs(np.median(heights_mm)) < 0.4
        assert -10 < heights_mm.min() < 0 and 20 < heights_mm.max() < 110
        assert 0 < np.mean(frame.depth_mm == 0) < 0.4


def test_a_coloured_sphere_has_its_depth_and_its_colour(tmp_path: Path) -> None:
    sphere = trimesh.creation.icosphere(3, radius=50).apply_translation((300, 0, -200))
    (tmp_path / "meshes").mkdir()
    trimesh.Trimesh(sphere.vertices, sphere.faces, vertex_colors=(220, 20, 20)).export(tmp_path / "meshes/ball.ply")
    render_scenes(tmp_path, frames=4, size=(160, 120), objects=(1, 1), models=tmp_path / "meshes", style="plain")
    whole = [frame for frame in read_frames(tmp_path) if frame.objects[0]["visib_fract"] == 1]
    assert whole
    for frame in whole:
        centre_mm = frame.objects[0]["vertices_mm"].mean(axis=0)
        column, row = np.rint(frame.project(centre_mm[None])[0]).astype(int)
        assert frame.depth_mm[row, column] == pytest.approx(centre_mm[2] * (1 - 50 / np.linalg.norm(centre_mm)), abs=3)
        assert int(frame.rgb[row, column, 0]) > int(frame.rgb[row, column, 2]) + 50


def test_labels_of_a_cube_in_full_view() -> None:
    assert visibility_of(cubes_from_above((0, 0, 550))) == [
        {
            "bbox_obj": [40, 30, 19, 19],
            "bbox_visib": [40, 30, 19, 19],
            "px_count_all": 400,
            "px_count_valid": 300,
            "px_count_visib": 400,
            "visib_fract": 1,
        }
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_occlusion_shrinks_the_visible_box_but_not_the_amodal_one(order: int) -> None:
    behind, in_front = visibility_of(cubes_from_above(*[(0, 0, 550), (50, 0, 350)][::order]))[::order]
    assert (behind["bbox_obj"], behind["bbox_visib"]) == ([40, 30, 19, 19], [40, 30, 9, 19])
    assert (behind["visib_fract"], in_front["visib_fract"]) == (0.5, 1)


def test_parts_outside_the_image_count_as_hidden() -> None:
    cut, outside, covered, _ = visibility_of(cubes_from_above((-250, 0, 550), (450, 0, 550), (0, 0, 900), (0, 0, 550)))
    assert (cut["bbox_obj"][0], cut["bbox_visib"][0]) == (-10, 0)
    assert cut["px_count_all"] - cut["px_count_visib"] == 200
    assert cut["visib_fract"] == cut["px_count_visib"] / cut["px_count_all"]
    for hidden in outside, covered:
        assert hidden["bbox_obj"] == hidden["bbox_visib"] == [-1, -1, -1, -1]
        assert hidden["px_count_all"] > 0 and hidden["visib_fract"] == 0


def test_the_sensor_is_noisier_far_away_and_has_a_shadow_on_one_side() -> None:
    scene = cubes_from_above((0, 0, 550))
    depth_mm = depth_image_mm(scene, trace(scene, Camera(100, 100, 49.5, 39.5, 100, 80)), np.random.default_rng(0))
    cube_mm, table_mm = depth_mm[30:50, 40:60], depth_mm[:, 60:]
    assert np.abs(cube_mm - 500).max() < 3 and np.abs(table_mm - 1000).max() < 10
    assert table_mm.std() > 2.5 * cube_mm.std() > 0
    assert len(np.unique(table_mm)) < 10
    assert (depth_mm[30:50, 34:40] == 0).all()


def test_a_rod_mostly_lies_down_and_never_stands_on_a_slanted_end() -> None:
    rod = Model(trimesh.creation.box((10, 10, 100)), "rod")
    assert 0 < rod.down_probabilities[np.abs(rod.down_directions[:, 2]) > 0.5].sum() < 0.02
    leaning = trimesh.creation.box((10, 10, 100))
    leaning.vertices = leaning.vertices + np.outer(leaning.vertices[:, 2], (0.5, 0, 0))
    assert np.abs(Model(leaning, "leaning").down_directions[:, 2]).max() < 0.5


def test_files_depend_on_seed_and_split_but_not_on_cores(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for cores in 1, 4:
        monkeypatch.setattr("rgbd_rcnn.progress.core_count", lambda cores=cores: cores)
        render_scenes(tmp_path / str(cores), frames=6, size=(64, 48))
    assert contents(tmp_path / "1") == contents(tmp_path / "4")
    render_scenes(tmp_path / "1", split="test", **TINY)
    render_scenes(tmp_path / "seeded", seed=1, **TINY)
    images = [path.read_bytes() for name in ("1", "seeded") for path in (tmp_path / name).glob("*/*/rgb/*.png")]
    assert len(set(images)) == 10


def test_long_splits_fill_several_scene_folders(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("rgbd_rcnn.scenes.output.FRAMES_PER_SCENE", 2)
    render_scenes(tmp_path, frames=3, size=(64, 48), objects=(0, 0))
    assert read_json(tmp_path / "train/000000/scene_gt.json") == {"0": [], "1": []}
    assert read_json(tmp_path / "train/000001/scene_gt.json") == {"0": []}
    assert [path.name for path in tmp_path.glob("train/000001/depth/*")] == ["000000.png"]


def test_a_split_is_never_overwritten_nor_a_class_redefined(tmp_path: Path) -> None:
    render_scenes(tmp_path / "set", **TINY)
    before = contents(tmp_path / "set")
    with pytest.raises(InputError, match="train already exists"):
        render_scenes(tmp_path / "set", seed=1, **TINY)
    with pytest.raises(InputError, match=r"obj_000001\.ply is not the mesh"):
        render_scenes(tmp_path / "set", split="test", models=box_meshes(tmp_path / "meshes", "box.ply"), **TINY)
    assert contents(tmp_path / "set") == before


def test_an_interrupted_render_leaves_nothing(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def interrupt(*_: object) -> None:
        assert not (tmp_path / "train").exists()
        raise KeyboardInterrupt

    monkeypatch.setattr("rgbd_rcnn.scenes.render.write_labels", interrupt)
    with pytest.raises(KeyboardInterrupt):
        render_scenes(tmp_path, **TINY)
    assert list(tmp_path.iterdir()) == []


def test_class_ids_come_from_file_names(tmp_path: Path) -> None:
    meshes = box_meshes(tmp_path / "meshes", "obj_000005.ply", "obj_02.ply", "washer.stl", "nut.obj")
    (meshes / "nut.obj").write_bytes("# Größe\n".encode("latin-1") + (meshes / "nut.obj").read_bytes())
    for split in "train", "test":
        render_scenes(tmp_path, models=meshes, split=split, **TINY)
    info = read_json(tmp_path / "models/models_info.json")
    names = {class_id: entry["name"] for class_id, entry in info.items()}
    assert names == {"1": "nut", "2": "obj_02", "3": "washer", "5": "obj_000005"}
    assert (info["5"]["min_x"], info["5"]["size_z"]) == (-20, 80)
    assert info["5"]["diameter"] == pytest.approx(np.linalg.norm([40, 60, 80]))
    with pytest.raises(InputError, match="both class 5"):
        render_scenes(tmp_path / "other", models=box_meshes(tmp_path / "twins", "obj_05.ply", "obj_000005.stl"))


def test_meshes_in_metres_need_their_unit(tmp_path: Path) -> None:
    meshes = box_meshes(tmp_path / "meshes", "box.ply", extents=(0.04, 0.06, 0.08))
    with pytest.raises(InputError, match=r"box\.ply is 0\.08 mm long.*--unit"):
        render_scenes(tmp_path, models=meshes, **TINY)
    render_scenes(tmp_path, models=meshes, unit="m", **TINY)
    assert trimesh.load_mesh(tmp_path / "models/obj_000001.ply").extents == pytest.approx([40, 60, 80])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.txt", b"", "holds no PLY"),
        ("part.ply", b"not a mesh", r"part\.ply is not a readable mesh"),
        ("part.ply", export_ply(trimesh.creation.box())[:-20], r"part\.ply is not a readable mesh"),
        ("part.ply", export_ply(trimesh.creation.box(), "ascii")[:-16], r"part\.ply is cut short"),
        ("part.stl", export_stl(trimesh.creation.box())[:-20], r"part\.stl has no triangles"),
        ("part.obj", b"v 0 0 0\nv 50 0 0\nv 0 50 0\n", r"part\.obj has no triangles"),
        ("part.obj", b"v 0 0 0\nv 50 0 0\nv 0 50 0\nf 1 2 3\n", r"part\.obj is flat"),
        ("part.obj", b"v 0 0 nan\nv 50 0 0\nv 0 50 0\nf 1 2 3\n", r"part\.obj is damaged"),
    ],
)
def test_bad_meshes_are_named(tmp_path: Path, name: str, content: bytes, cause: str) -> None:
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        render_scenes(tmp_path / "set", models=tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not valid JSON"),
        ("[]", "expected the keys"),
        ('{"fx": 500}', "'fy' is missing"),
        (json.dumps(CAMERA | {"cx": "middle"}), "cx must be a number"),
        (json.dumps(CAMERA | {"fy": 0}), "fy and cy must be in pixels"),
        (json.dumps(CAMERA | {"width": 99.5}), "whole numbers"),
    ],
)
def test_bad_cameras_are_named(tmp_path: Path, content: str, cause: str) -> None:
    (tmp_path / "mine.json").write_text(content)
    with pytest.raises(InputError, match=rf"mine\.json.*{cause}"):
        render_scenes(tmp_path / "set", camera=tmp_path / "mine.json")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--frames 0", "--frames"),
        ("--seed -1", "--seed"),
        ("--objects 4 2", "--objects"),
        ("--size 0x10", "--size"),
        ("--split a/b", "--split"),
        ("--split models", "--split"),
        ("--unit m", "--models"),
        ("--distance 500 900", "--style varied"),
        ("--style varied --distance 0.5 0.9", "millimetres"),
        ("--style varied --distance 900 nan", "NEAR <= FAR"),
        ("--style varied --backgrounds absent", "not a folder"),
        ("--style lone --objects 2 3", "leave out --objects"),
        ("--models absent", "absent: No such file"),
        ("--camera absent.yml", "absent.yml: No such file"),
    ],
)
def test_the_command_reports_mistakes(tmp_path: Path, capsys: pytest.CaptureFixture, flags: str, cause: str) -> None:
    assert main(["render-scenes", "--output", str(tmp_path / "set"), *flags.split()]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "set").exists()


def test_the_command_takes_a_sixd_camera(tmp_path: Path) -> None:
    camera = tmp_path / "camera.yml"
    camera.write_text("".join(f"{key}: {value}\n" for key, value in CAMERA.items()))
    assert main(["render-scenes", "--output", str(tmp_path), "--camera", str(camera), "--frames", "1"]) == 0
    [frame] = read_frames(tmp_path)
    assert frame.rgb.shape == (80, 100, 3)
    assert frame.camera["cam_K"] == [100, 0, 49.5, 0, 100, 39.5, 0, 0, 1]
    assert read_json(tmp_path / "camera.json") == CAMERA | {"depth_scale": frame.camera["depth_scale"]}
