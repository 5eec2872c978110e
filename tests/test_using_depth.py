"""Relief, table-top HHA, the classes' sizes, and the net with two branches."""

import json
from dataclasses import replace

import numpy as np
import pytest
from test_deploying import IN_CAFFE, assert_same
from test_scenes import cubes_from_above

from rgbd_rcnn import Detector
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.prepared import load_planes, prepared_paths
from rgbd_rcnn.datasets.statistics import measure_sizes
from rgbd_rcnn.depth.channels import encode_depth
from rgbd_rcnn.depth.relief import relief_mm
from rgbd_rcnn.depth.sizes import ClassSizes, box_sizes_mm
from rgbd_rcnn.depth.stack import View, stack
from rgbd_rcnn.nets.caffemodel import read_caffemodel
from rgbd_rcnn.scenes.camera import Camera
from rgbd_rcnn.scenes.tracing import trace
from rgbd_rcnn.shipped import MODELS

BOX = np.array([[20.0, 20, 40, 60]])
SIZES = ClassSizes(
    [np.tile(sides, (20, 1)) for sides in ([40, 80], [60, 120])] + [np.ones((2, 2))], 500, (100, 80), True
)


def wall(distance_mm, shape=(80, 100)):
    return np.full(shape, distance_mm, np.float32)


def test_relief_is_height_in_millimetres_at_any_slant():
    slope_mm = (1e6 / (1000 + 4 * np.indices((120, 160))[0])).astype(np.float32)
    assert abs(relief_mm(slope_mm)[10:-10]).max() < 0.01
    slope_mm[59:62, 79:82] -= 40
    assert relief_mm(slope_mm)[60, 80] == pytest.approx(40, abs=1.5)
    blob = stack({"relief": slope_mm}, View.whole(160, 120, 1), (300, 1000))
    assert blob[0, 60, 80] == pytest.approx(0.125, abs=0.005) and abs(blob).max() < 0.25


def test_filled_depth_and_relief_share_one_fill(scenes):
    frame = open_dataset(scenes).frames[0]
    planes = load_planes(frame, ("relief", "rgb", "filled"))
    assert list(planes) == ["relief", "rgb", "filled"] and planes["relief"] is planes["filled"]
    assert list(prepared_paths(frame, ("relief", "filled"))) == ["filled"]


def test_table_hha_works_from_straight_above():
    camera = Camera(200, 200, 79.5, 59.5, 160, 120)
    depth_mm = trace(cubes_from_above((0, 0, 950)), camera).points_mm[..., 2]
    planes = encode_depth("table_hha", depth_mm, camera.matrix)
    np.testing.assert_allclose(planes[[60, 10], 80], [[900, 100, 0], [1000, 0, 0]], atol=1)


def test_a_box_is_measured_at_the_depth_of_its_middle():
    depth_mm = wall(3000)
    depth_mm[23:57, 22:38], depth_mm[35:45] = 1000, 0
    others = [[0, 10, 30, 30], [50, 36, 70, 44]]
    np.testing.assert_allclose(box_sizes_mm(np.vstack([BOX, others]), depth_mm, 500), [[40, 80], *[[np.nan] * 2] * 2])


@pytest.mark.parametrize(("distance_mm", "winner"), [(1000, 0), (1500, 1)])
def test_size_decides_between_look_alikes(distance_mm, winner):
    scores = SIZES.rescored(BOX.repeat(2, axis=0), np.array([0.45, 0.45]), np.arange(2), wall(distance_mm), None)
    assert scores[winner] > 0.7 and scores[1 - winner] < 0.1


def test_sizes_hold_only_where_they_are_known():
    def score(sizes=SIZES, number=0, depth_mm=None, focal_length=None):
        camera = focal_length and np.diag([focal_length, focal_length, 1.0])
        return sizes.rescored(
            BOX, np.array([0.6]), np.array([number]), wall(2000) if depth_mm is None else depth_mm, camera
        )

    assert score() < 0.1 and score(replace(SIZES, is_calibrated=False), focal_length=1000) < 0.1
    unchanged = [
        score(focal_length=1000),
        score(number=2),
        score(depth_mm=wall(0)),
        score(depth_mm=wall(2000, (90, 90))),
    ]
    np.testing.assert_allclose(unchanged, 0.6)


def test_measured_sizes_are_those_of_the_meshes(scenes):
    dataset = open_dataset(f"{scenes}:train")
    sizes = ClassSizes.from_json(json.loads(json.dumps(measure_sizes(dataset.frames, dataset.classes).as_json())))
    ring_mm = sizes.examples_mm[dataset.classes.index(2)]
    assert len(ring_mm) and abs(ring_mm[:, 1] - 96).max() < 15


def test_a_model_weighs_by_size_unless_told_not_to(trained):
    frame = open_dataset(trained[1]).frames[0]
    usual, plain = (Detector.load(trained[0], overrides=["TEST.USE_SIZES", word]) for word in ("true", "false"))
    too_small = replace(usual.model.sizes, examples_mm=[np.full((9, 2), 5.0)] * len(usual.classes))
    usual.model, plain.model = (replace(each.model, sizes=too_small) for each in (usual, plain))
    weighed, unweighed = (each.detect(frame.read_colour(), frame.read_depth()) for each in (usual, plain))
    assert weighed.scores[0] < unweighed.scores[0] and (np.diff(weighed.scores) <= 0).all()
    assert (1 - weighed.scores[:3]).sum() > 2 * (1 - unweighed.scores[:3]).sum()


def test_the_depth_branch_starts_as_the_colour_branch_and_exports(scenes, command, refusal, tmp_path):
    flags = ("--imdb", f"{scenes}:train", "--solver", MODELS / "FuseNet/solver.prototxt")
    flags += ("--recipe", "default", "--cpu", "--iters", 1, "--output", tmp_path / "run")
    assert "two branches" in refusal("train", *flags, "--channels", "filled+rgb")
    command("train", *flags, "--channels", "rgb+filled")
    weights = read_caffemodel(tmp_path / "run/model.caffemodel").weights
    for name, colour in (("conv1", weights["conv1"][0].mean(axis=1, keepdims=True)), ("res4a_branch1", None)):
        start = weights[name][0] if colour is None else colour
        assert 0 < abs(weights[f"depth_{name}"][0] - start).max() < 1e-4
    command("test", "--net", tmp_path / "run", "--imdb", f"{scenes}:test")
    frame, few = open_dataset(scenes).frames[0], ["TEST.RPN_POST_NMS_TOP_N", "1", "TEST.PRECISION", "float32"]
    detectors = [Detector.load(tmp_path / "run", cpu=True, overrides=few + words) for words in ([], IN_CAFFE)]
    assert detectors[0].runtime.startswith("OpenVINO")
    assert_same(*(detector.detect(frame.read_colour(), frame.read_depth()) for detector in detectors))
