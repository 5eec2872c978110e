"""The geometry and the layers of the 3D detector, against slow twins and stock Caffe."""

import numpy as np
import pytest
import twins_3d
from hypothesis import given
from hypothesis import strategies as st
from small_nets import gradient, numeric_gradient, ours, outputs, run_layer

from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.poses import Poses
from rgbd_rcnn.datasets.solids import cloud_of, with_solids
from rgbd_rcnn.depth.cloud import LEVEL, Cloud, tilt_for
from rgbd_rcnn.depth.planes import estimate_tilt, find_planes, is_bare, room_yaw
from rgbd_rcnn.depth.tsdf import Encoding, tsdf
from rgbd_rcnn.nets.prototxt import as_param_str
from rgbd_rcnn.nets.quickening import FAST_MODULE
from rgbd_rcnn.ops import solids
from rgbd_rcnn.ops.integral import integral_volume, window_counts

CAMERA = np.array([[30.0, 0, 15.2], [0, 31, 11.7], [0, 0, 1]])
round_numbers = st.sampled_from([0.5, 1.0, 2.0]) | st.floats(0.2, 2)
yaws = st.sampled_from([0, np.pi / 2, np.pi / 4, -np.pi]) | st.floats(-4, 4)
any_solid = st.tuples(*[round_numbers] * 6, yaws).map(np.array)


def random_solids(rng, count):
    return np.column_stack(
        [rng.normal(0, 0.4, (count, 3)), rng.uniform(0.3, 1.5, (count, 3)), rng.uniform(-4, 4, count)]
    )


@given(any_solid, any_solid)
def test_overlap_is_exact(first, second):
    assert solids.overlaps(first[None], second[None])[0, 0] == pytest.approx(twins_3d.overlap(first, second), abs=1e-5)
    assert solids.overlaps(first[None], first[None])[0, 0] == pytest.approx(1)


def test_deltas_lead_to_the_same_box_by_the_least_turn():
    references, targets = np.split(random_solids(np.random.default_rng(0), 100), 2)
    deltas = solids.encode(references, targets)
    assert abs(deltas[:, 6]).max() <= np.pi / 4
    assert np.allclose(solids.overlaps(solids.decode(references, deltas), targets).diagonal(), 1)
    assert np.array_equal(solids.decode(references, deltas[:, :6])[:, 6], references[:, 6])


def test_suppression_is_greedy():
    boxes, expected = random_solids(np.random.default_rng(1), 80), []
    table = solids.overlaps(boxes, boxes)
    for row in range(len(boxes)):
        expected += [row] if (table[row, expected] <= 0.2).all() else []
    assert solids.suppress(boxes, 0.2, 100).tolist() == expected and 5 < len(expected) < 80
    assert solids.suppress(boxes, 0.2, 5).tolist() == expected[:5]


def test_the_integral_volume_counts_each_window():
    cells, shape, reach = np.random.default_rng(0).integers(-1, 7, (300, 3)), (5, 6, 4), np.array([1, 2, 9])
    counts, inside = window_counts(integral_volume(cells, shape), reach), ((cells >= 0) & (cells < shape)).all(axis=1)
    for corner in np.ndindex(6, 7, 5):
        assert counts[corner] == (inside & ((cells >= corner - reach) & (cells < corner + reach)).all(axis=1)).sum()


@pytest.fixture
def bumps():
    rng = np.random.default_rng(0)
    depth_mm = np.float32(rng.uniform(900, 1100, (24, 32)) * (rng.random((24, 32)) > 0.15))
    return Cloud(depth_mm, CAMERA, tilt_for(np.array([0.1, -1, -0.4]))), rng.integers(0, 256, (24, 32, 3), np.uint8)


@pytest.mark.parametrize("options", [{}, {"projective": True}, {"colour": True}, {"scalar": True, "colour": True}])
def test_the_tsdf_matches_its_twin(bumps, options):
    boxes = np.array([[0.3, 0.9, -0.3, 0.8, 0.7, 0.45, 0.5], [0, 0.3, 0, 0.5, 1.2, 0.4, 0]])
    encoding, sides = Encoding(100, **options), (9, 11, 6)
    for volume, box in zip(tsdf(*bumps, boxes, sides, encoding), boxes, strict=True):
        np.testing.assert_allclose(volume, twins_3d.tsdf(*bumps, box, sides, encoding), atol=1e-3)
        assert set(np.sign(volume[0]).ravel()) == {-1, 0, 1}


def test_thinning_the_points_of_a_near_surface_changes_little():
    cloud = Cloud(np.full((90, 90), 500, np.float32), np.array([[150.0, 0, 45], [0, 150, 45], [0, 0, 1]]), LEVEL)
    box, sides, encoding = np.array([0, 0.51, 0, 0.2, 0.2, 0.2, 0.3]), (6, 6, 6), Encoding(30)
    assert cloud.windows(box[None], np.array([0.2 / 12]))[0, 4] > 1
    exact = twins_3d.tsdf(cloud, np.zeros((90, 90, 3)), box, sides, encoding)
    assert np.percentile(abs(tsdf(cloud, None, box[None], sides, encoding)[0] - exact), 98) < 0.4


def test_a_tight_box_holds_the_points_in_a_solid(bumps):
    cloud, box = bumps[0], np.array([0.1, 0.9, -0.3, 0.4, 0.3, 0.3, 0.5])
    pixels = np.argwhere(cloud.depth_mm)
    points = np.array([twins_3d.point_at(cloud, *pixel) for pixel in pixels])
    inside = pixels[(abs((points - box[:3]) @ twins_3d.axes_of(box).T) <= box[3:6] / 2).all(axis=1)][:, ::-1]
    assert cloud.tight_boxes(box[None]).tolist() == [[*inside.min(axis=0), *inside.max(axis=0)]]


def room(yaw, up):
    """The inside of a turned box, with a cupboard's front."""
    tilt, camera = tilt_for(up), np.array([[130.0, 0, 79.5], [0, 130, 59.5], [0, 0, 1]])
    rows, columns = np.indices((120, 160))
    rays = solids.turned(np.dstack([columns, rows, np.ones_like(rows)]) @ (tilt @ np.linalg.inv(camera)).T, -yaw)
    depth = (np.where(rays > 0, (2, 4, 1.5), (-2, -4, -1.2)) / rays).min(axis=2)
    front = 2 / rays[..., 1]
    on_front = (abs(front * rays[..., 0]) < 0.4) & (front * rays[..., 2] < 0) & (front < depth)
    return Cloud(np.float32(1000 * np.where(on_front, front, depth)), camera, tilt), on_front


@pytest.mark.parametrize("yaw", [0.3, -0.5])
def test_a_rooms_directions_and_bare_surfaces_are_found(yaw):
    cloud, on_front = room(yaw, np.array([0.05, -1, -0.3]))
    planes, pixels = find_planes(cloud), cloud.pixels()
    assert room_yaw(planes) == pytest.approx(yaw, abs=0.02)
    assert np.mean(is_bare(cloud.points(pixels), planes, in_room=True) != on_front[pixels]) > 0.95
    assert on_front.mean() > 0.08


@pytest.mark.parametrize("pitch", np.radians([3, 10, 30, 60, 90]))
def test_a_table_is_told_from_the_wall_behind_it(pitch):
    up, camera = np.array([0, -np.cos(pitch), -np.sin(pitch)]), room(0, -np.eye(3)[1])[0].camera
    rows, columns = np.indices((120, 160))
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ (tilt_for(up) @ np.linalg.inv(camera)).T
    depth_mm = 1000 / np.maximum(rays[..., 1], -rays[..., 2] / 0.25)
    assert estimate_tilt(depth_mm.astype(np.float32), camera, in_room=False)[2] @ up > 0.999


def test_gravity_is_estimated_on_a_table_and_objects_stand_on_it(scenes):
    for frame in with_solids(open_dataset(f"{scenes}:train")).frames:
        assert estimate_tilt(frame.read_depth(), frame.camera, in_room=False)[2] @ frame.tilt[2] > np.cos(0.02)
        bottoms = frame.solids[:, 2] - frame.solids[:, 5] / 2
        assert np.allclose(bottoms, -find_planes(cloud_of(frame))[0].distance, atol=0.004)
        for hull_mm, solid in zip(Poses().hulls_mm(frame), frame.solids, strict=True):
            local = (hull_mm @ frame.tilt.T / 1000 - solid[:3]) @ twins_3d.axes_of(solid).T
            assert np.allclose([-local.min(axis=0), local.max(axis=0)], solid[3:6] / 2, atol=1e-5)


def quicker(kind, **options):
    param_str = as_param_str(options | {"channels_last": [False, False]})
    return {"type": "Python", "python_param": {"module": FAST_MODULE, "layer": kind, "param_str": param_str}}


@pytest.mark.parametrize("window", [(2, 2, 0), (2, 1, 1), (3, 2, 1)])
@pytest.mark.parametrize(
    "layer",
    [
        lambda **options: ours("MaxPooling3DLayer", **options),
        lambda **options: quicker("FastMaxPooling3DLayer", **options),
    ],
)
def test_pooling_and_its_gradient(layer, window):
    rng = np.random.default_rng(0)
    volume = rng.permutation(2 * 2 * 4 * 5 * 3).reshape(2, 2, 4, 5, 3) - 100.0
    net = run_layer(layer(window=window), [volume])
    (pooled,) = outputs(net)
    assert np.array_equal(pooled, twins_3d.max_pool(volume, *window))
    top_diff = rng.normal(size=pooled.shape)
    np.testing.assert_allclose(gradient(net, top_diff), numeric_gradient(net, top_diff, 0.25), atol=1e-4)


def test_picking_anchors_and_its_gradient():
    head, places = np.random.default_rng(0).normal(size=(1, 16, 2, 3, 2)), [[1, 0, 2, 1], [0, 1, 0, 0], [1, 1, 0, 0]]
    net = run_layer(ours("PickAnchorsLayer"), [head, places], 2)
    scores, offsets = outputs(net)
    assert np.allclose(scores[0], head[0, 8:10, 0, 2, 1]) and np.allclose(offsets[0, 6:12], head[0, 2:8, 1, 0, 0])
    top_diff = np.arange(6.0).reshape(3, 2)
    np.testing.assert_allclose(gradient(net, top_diff), numeric_gradient(net, top_diff, 0.25), atol=1e-4)
    net.blobs["out1"].diff[...] = np.arange(18)
    assert gradient(net, top_diff)[0, 10:16, 1, 0, 0].tolist() == list(range(12, 18))


@pytest.mark.parametrize("window", [(3, 1, 1), (5, 1, 2), (4, 2, 1), (1, 1, 0), (2, 1, 1), (3, 1, 0)])
@pytest.mark.parametrize("winograd_channels", [3, 4])
def test_the_tiled_convolution_gives_stock_caffes_values(monkeypatch, window, winograd_channels):
    monkeypatch.setattr("rgbd_rcnn.ops.cpu.convolution_3d.FEWEST_SLICED_CHANNELS", winograd_channels)
    monkeypatch.setattr("rgbd_rcnn.ops.cpu.convolution_3d.LEAST_WINOGRAD_SHARE", 0)
    monkeypatch.setattr("rgbd_rcnn.ops.cpu.convolution_3d.SLICE_VALUES", 10_000)
    monkeypatch.setattr("rgbd_rcnn.ops.cpu.convolution_3d.TILE_VALUES", 1)
    monkeypatch.setattr("rgbd_rcnn.ops.cpu.convolution_3d.FEWEST_TILE_PLACES", 37)
    rng, (size, stride, pad) = np.random.default_rng(0), window
    volume = np.full((2, 3, 9, 8, 22), 5.0)
    volume[0, :, 2:4, 1:3, 6:8], volume[1, :, 5:, :, 12:], volume[1, 1, 0, 0, 3] = rng.normal(size=(3, 2, 2, 2)), 0, 1
    options = {"num_output": 4, "kernel_size": [size], "stride": [stride], "pad": [pad]}
    stock = run_layer({"type": "Convolution", "convolution_param": options}, [volume])
    flags = {"bias": True, "learns": True, "rectify": False, "transposed": False}
    fast = run_layer(quicker("FastConvolutionLayer", outputs=4, window=window, **flags), [volume])
    shape = outputs(stock)[0].shape
    weights, top_diff = [rng.normal(size=blob.data.shape) for blob in stock.params["tested"]], rng.normal(size=shape)
    top_diff *= rng.random(shape[2:]) < 0.4
    results = []
    for net in (stock, fast):
        for blob, values in zip(net.params["tested"], weights, strict=True):
            blob.data[...] = values
        net.forward()
        results.append([*outputs(net), gradient(net, top_diff), *(blob.diff for blob in net.params["tested"])])
    for expected, found in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3, rtol=1e-4)
