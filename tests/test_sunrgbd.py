"""SUN RGB-D's two layouts, written by hand from one scene."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from scipy.spatial.transform import Rotation

from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.single import Calibrations, shots_in, single_shot
from rgbd_rcnn.datasets.solids import cloud_of
from rgbd_rcnn.datasets.sunrgbd import read_frame_folder
from rgbd_rcnn.depth.planes import estimate_tilt, find_planes
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.ops.solids import overlaps

CAMERA = np.array([[50.0, 0, 21], [0, 52, 15], [0, 0, 1]])
SWAP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
EXTRINSICS = Rotation.from_euler("xz", [-0.2, 0.05]).as_matrix()
TILT = SWAP @ EXTRINSICS @ SWAP.T
DEPTH_MM = np.random.default_rng(0).integers(1000, 5000, (30, 40)).astype(np.uint16) * (np.arange(40) > 2)
ROWS, COLUMNS = np.nonzero(DEPTH_MM)
METRES = DEPTH_MM[ROWS, COLUMNS] / 1000
POINTS = np.column_stack([(COLUMNS + 1 - 21) * METRES / 50, METRES, -(ROWS + 1 - 15) * METRES / 52]) @ TILT.T
CHAIR = np.array([[0.2, 3, -0.5, 1, 0.5, 0.8, np.arctan2(0.8, 0.6)]])


def write_picture(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(values).save(path)


def write_released(folder, stem="img"):
    write_picture(folder / f"image/{stem}.jpg", np.zeros((30, 40, 3), np.uint8))
    write_picture(folder / f"depth/{stem}_abs.png", DEPTH_MM.astype(np.uint16) << 3)
    for name in ("extrinsics", "annotation3Dfinal"):
        (folder / name).mkdir()
    np.savetxt(folder / "intrinsics.txt", CAMERA)
    np.savetxt(folder / "extrinsics/2013.txt", np.eye(3, 4))
    np.savetxt(folder / "extrinsics/2014.txt", np.c_[EXTRINSICS, np.zeros(3)])
    outline = {"X": [0.1, 0.7, 0.3, -0.3], "Z": [2.45, 3.25, 3.55, 2.75], "Ymin": 0.1, "Ymax": 0.9}
    objects = [None, [], *({"name": name, "polygon": [outline]} for name in ("wall:occluded", "chair:truncated"))]
    (folder / "annotation3Dfinal/index.json").write_text(json.dumps({"objects": objects}))
    return folder


def write_votenet(root):
    for stem in ("000001", "000002"):
        write_picture(root / f"image/{stem}.jpg", np.zeros((30, 40, 3), np.uint8))
        for name in ("depth", "calib", "label_v1"):
            (root / name).mkdir(exist_ok=True)
        savemat(root / f"depth/{stem}.mat", {"instance": np.c_[POINTS, np.zeros_like(POINTS)].astype(np.float32)})
        np.savetxt(root / f"calib/{stem}.txt", [TILT.T.ravel(), CAMERA.T.ravel()])
        (root / f"label_v1/{stem}.txt").write_text("chair 11 6 10 12 0.2 3 -0.5 0.25 0.5 0.4 0.6 0.8\r\n\r\n")
    (root / "val_data_idx.txt").write_text("2\n")
    return root


@pytest.mark.parametrize("write", [write_released, write_votenet])
def test_both_layouts_give_the_same_points_and_box(tmp_path, write):
    frame = open_dataset(write(tmp_path / "data")).frames[0]
    cloud = cloud_of(frame)
    assert np.array_equal(cloud.depth_mm, DEPTH_MM) and frame.labels == ("chair",)
    np.testing.assert_allclose(cloud.points(cloud.pixels()), POINTS, atol=1e-5)
    assert overlaps(frame.solids, CHAIR)[0, 0] == pytest.approx(1)


def test_an_object_without_a_2d_box_is_kept(tmp_path):
    (write_votenet(tmp_path) / "label_v1/000001.txt").write_text("arm chair 0 0 0 0 0.2 3 -0.5 0.25 0.5 0.4 0.6 0.8")
    frame = open_dataset(tmp_path).frames[0]
    assert frame.labels == ("arm chair",) and np.allclose(frame.solids, CHAIR)


@pytest.mark.parametrize("write", [write_released, write_votenet])
def test_a_single_frames_depth_is_decoded(tmp_path, write):
    frame = open_dataset(write(tmp_path)).frames[0]
    shots = [single_shot(frame.colour_path, frame.depth_path)]
    for shot in shots + (shots_in(tmp_path, None, with_depth=True) if write is write_released else []):
        depth_mm, camera, tilt = Calibrations(None).read(shot, (40, 30), lambda *_: None)
        assert np.array_equal(depth_mm, DEPTH_MM) and camera[0, 2] == 20 and np.allclose(tilt, TILT @ SWAP)


def test_votenets_lists_are_splits(tmp_path):
    write_votenet(tmp_path / "sunrgbd_trainval")
    (frame,) = open_dataset(f"{tmp_path}:val").frames
    assert frame.id == (None, "000002") and frame.boxes.tolist() == [[10, 5, 20, 17]]


def test_the_official_splits_and_their_nyu_part(tmp_path):
    places = {"a": "kv1/NYUdata/NYU0001", "b": "kv1/NYUdata/NYU0002", "c": "xtion/sun3ddata/room/one/0001"}
    for stem, place in places.items():
        write_released(tmp_path / "SUNRGBD" / place, stem)
    shutil.rmtree(write_released(tmp_path / "SUNRGBD/kv2/kinect2data/bare") / "annotation3Dfinal")

    def cells(*stems):
        return np.array([f"/n/fs/sun3d/data/SUNRGBD/{places[stem]}/" for stem in stems], object)

    (toolbox := tmp_path / "SUNRGBDtoolbox/traintestSUNRGBD").mkdir(parents=True)
    lists = {
        "alltrain": cells("a", "c"),
        "alltest": cells("b"),
        "trainvalsplit": {"train": cells("a"), "val": cells("c")},
    }
    savemat(toolbox / "allsplit.mat", lists)
    expected = {"": "abc", "trainval": "ac", "train": "a", "val": "c", "test": "b", "nyu_train": "a", "nyu_test": "b"}
    for root in (tmp_path, tmp_path / "SUNRGBD"):
        for split, stems in expected.items():
            assert "".join(frame.name for frame in open_dataset(f"{root}:{split}").frames) == stems


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("label_v1/000001.txt", "chair 1 2 3", "line 1: expected a class and 12 numbers"),
        ("label_v1/000001.txt", "chair 11 6 10 12 0.2 3 -0.5 0 0.5 0.4 0.6 0.8", "has no volume"),
        ("label_v1/000001.txt", "chair 11 6 10 12 0.2 3 -0.5 1 0.5 0.4 0.6 0.8 1", "a class and 12 numbers"),
        ("calib/000001.txt", "1 2 3", "two lines of nine numbers"),
        ("calib/000001.txt", "1 1 1 1 1 1 1 1 1\n50 0 0 0 52 0 21 15 1", "does not hold a rotation"),
        ("depth/000001.mat", "text", "is not a MATLAB file"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, cause):
    (write_votenet(tmp_path) / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        open_dataset(tmp_path).frames[0].read_depth()


def test_on_real_frames_the_largest_plane_is_level_or_upright_and_gravity_can_be_estimated(real_data):
    raw = [read_frame_folder(folder) for folder in sorted((real_data / "sunrgbd/raw").iterdir())]
    for frame in raw:
        rise = np.degrees(np.arcsin(find_planes(cloud_of(frame))[0].normal[2]))
        assert min(abs(rise), abs(rise - 90)) < 2
    for frame in (*raw, *open_dataset(real_data / "sunrgbd/sunrgbd_trainval").frames):
        assert estimate_tilt(frame.read_depth(), frame.camera, in_room=True)[2] @ frame.tilt[2] > np.cos(np.radians(6))
