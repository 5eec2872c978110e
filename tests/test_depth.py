import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st

from rgbd_rcnn import InputError, fill_depth
from rgbd_rcnn.depth.channels import encode_depth, parse_channels
from rgbd_rcnn.depth.fill import fill_nearest
from rgbd_rcnn.depth.hha import depth_height_angle
from rgbd_rcnn.depth.normals import surface_normals
from rgbd_rcnn.depth.stack import View, image_scale, stack

CAMERA = np.array([[300.0, 0, 30], [0, 310, 18], [0, 0, 1]])


@st.composite
def holed(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    depth = rng.integers(400, 900, (draw(st.integers(1, 14)), draw(st.integers(1, 14)))).astype(np.uint16)
    depth[rng.random(depth.shape) < draw(st.sampled_from([0.1, 0.6, 0.97]))] = 0
    depth.flat[rng.integers(depth.size)] = 500
    return depth


def plane(normal, distance_mm, shape=(40, 64)):
    rows, columns = np.mgrid[: shape[0], : shape[1]]
    rays = np.dstack([columns, rows, np.ones(shape)]) @ np.linalg.inv(CAMERA).T
    return (-distance_mm / (rays @ normal)).astype(np.float32)


@given(holed())
def test_median_fill_matches_its_twin(depth):
    np.testing.assert_allclose(fill_depth(depth), twins.median_fill(depth), rtol=1e-6)


def test_nan_and_infinity_are_holes_and_the_input_is_kept():
    depth = np.array([[100, np.nan, np.inf, 0, 301]])
    assert fill_depth(depth).tolist() == [[100, 100, 200.5, 301, 301]] and np.isnan(depth[0, 1])


@pytest.mark.parametrize("depth", [np.zeros((3, 3)), np.ones((3, 3, 3)), np.ones((0, 3))])
def test_unfillable_depth_is_refused(depth):
    with pytest.raises(InputError):
        fill_depth(depth)


@given(holed())
def test_nearest_fill_takes_a_closest_valid_pixel(depth):
    valid = np.argwhere(depth > 0)
    for pixel, value in np.ndenumerate(fill_nearest(depth)):
        distances = ((valid - pixel) ** 2).sum(axis=1)
        assert value in depth[tuple(valid[distances == distances.min()].T)]


def test_normals_match_their_twin():
    depth = np.random.default_rng(0).uniform(500, 700, (13, 15)).astype(np.float32)
    expected = [twins.normal_at(depth, CAMERA, *pixel) for pixel in np.ndindex(depth.shape)]
    np.testing.assert_allclose(surface_normals(depth, CAMERA).reshape(-1, 3), expected, atol=1e-4)


def test_normals_of_a_plane_face_the_camera_and_ignore_a_step():
    normal = np.array([0.36, -0.48, -0.8])
    depth = plane(normal, 600)
    depth[:, 32:] = plane(normal, 800)[:, 32:]
    np.testing.assert_allclose(surface_normals(depth, CAMERA), np.broadcast_to(normal, (40, 64, 3)), atol=0.01)


def test_hha_measures_height_over_a_tilted_table():
    up = np.array([0, -0.8, -0.6])
    depth = plane(up, 400)
    depth[10:25, 20:45] = plane(up, 340)[10:25, 20:45]
    _, height_mm, angle = depth_height_angle(depth, CAMERA).transpose(2, 0, 1)
    assert height_mm[17, 32] == pytest.approx(60, abs=3) and abs(height_mm[33, 8]) < 3 and np.median(angle) < 2


def test_stacking_follows_the_channels_order_and_table_4_1():
    planes = {"raw": np.float32([[0, 500, 775, 2000]]), "rgb": np.uint8([[[0, 255, 51]] * 4])}
    blob = stack(planes | {"gray": planes["rgb"]}, View.whole(4, 1, 1), (500, 1050))
    np.testing.assert_allclose(blob[0, 0], [-1, -1, 0, 1], atol=1e-6)
    np.testing.assert_allclose(blob[1:, 0, 0], [-1, 1, -0.6, (0.587 * 255 + 0.114 * 51) / 127.5 - 1], atol=0.005)


def test_resizing_blends_no_hole_into_valid_depth():
    raw = np.random.default_rng(0).choice(np.float32([0, 750]), (9, 11))
    assert set(stack({"raw": raw}, View.whole(11, 9, 1.7), (500, 1000)).round(5).ravel()) == {-1, 0}


def test_flipped_normals_are_the_normals_of_the_flipped_scene():
    depth, mirrored_camera = plane(np.array([0.6, 0, -0.8]), 600), CAMERA.copy()
    mirrored_camera[0, 2] = 63 - CAMERA[0, 2]
    flipped = stack({"normals": encode_depth("normals", depth, CAMERA)}, View(1, 64, 40, flipped=True), None)
    expected = stack({"normals": encode_depth("normals", depth[:, ::-1], mirrored_camera)}, View(1, 64, 40), None)
    np.testing.assert_allclose(flipped, expected, atol=0.01)
    assert flipped[0].mean() == pytest.approx(-0.6, abs=0.01)


def test_a_window_is_padded_and_zooming_brings_the_scene_nearer():
    blob = stack({"filled": np.full((2, 2), 1200, np.float32)}, View(2, 6, 3, left=-1, top=2, zoom=2), (500, 1000))
    np.testing.assert_allclose(blob[0], [[0, -0.6, -0.6, -0.6, -0.6, 0]] * 2 + [[0] * 6], atol=1e-6)


def test_image_scale():
    assert (image_scale(640, 480, 600, 1000), image_scale(2000, 500, 600, 1000)) == (1.25, 0.5)


@pytest.mark.parametrize("text", ["", "rgbd", "rgb+rgb", "rgb+"])
def test_wrong_channels_are_refused(text):
    with pytest.raises(InputError, match="join some of"):
        parse_channels(text)
