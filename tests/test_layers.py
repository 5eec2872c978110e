"""The Python layers, inside real Caffe nets."""

import numpy as np
import pytest
import twins
from small_nets import gradient, numeric_gradient, ours, outputs, run_layer

from rgbd_rcnn.ops import anchors, boxes

POOLINGS = [("RoIPoolingLayer", twins.roi_pool), ("RoIAlignLayer", twins.roi_align)]


def pooling(kind, size=3, scale=0.125):
    return ours(kind, pooled_h=size, pooled_w=size, spatial_scale=scale)


@pytest.mark.parametrize(("kind", "twin"), POOLINGS)
@pytest.mark.parametrize("size", [1, 6, 7])
def test_pooling_matches_its_twin(kind, twin, size):
    rng = np.random.default_rng(size)
    features, rois = rng.normal(size=(2, 3, 11, 14)).astype(np.float32), twins.random_rois(rng, 40, 2, 130)
    np.testing.assert_allclose(
        outputs(run_layer(pooling(kind, size), [features, rois]))[0], twin(features, rois, 0.125, size), atol=1e-5
    )


def test_pooling_rounds_halves_away_from_zero():
    features = np.arange(6.0).reshape(1, 1, 1, 6)
    rois = [[0, 8, 0, 8, 0], [0, 40, 0, 40, 0]]
    assert outputs(run_layer(pooling("RoIPoolingLayer", 1, 1 / 16), [features, rois]))[0].ravel().tolist() == [1, 3]


@pytest.mark.parametrize("kind", dict(POOLINGS))
def test_pooling_gradient(kind):
    rng = np.random.default_rng(0)
    features = rng.permutation(2 * 2 * 6 * 7).reshape(2, 2, 6, 7) / 10
    net = run_layer(pooling(kind), [features, twins.random_rois(rng, 6, 2, 60)])
    top_diff = rng.normal(size=(6, 2, 3, 3))
    analytic = gradient(net, top_diff)
    assert np.abs(analytic).max() > 0.5
    np.testing.assert_allclose(analytic, numeric_gradient(net, top_diff, 0.04), atol=1e-3)


@pytest.mark.parametrize("sigma", [1, 3])
def test_smooth_l1_value_and_gradient(sigma):
    rng = np.random.default_rng(0)
    terms = [rng.normal(0, 0.6, (5, 8)), rng.normal(0, 0.6, (5, 8)), rng.integers(0, 3, (5, 8)), rng.random((5, 8))]
    net = run_layer(ours("SmoothL1LossLayer", sigma=sigma) | {"loss_weight": [2.5]}, terms)
    assert outputs(net)[0] == pytest.approx(twins.smooth_l1(*terms, sigma) / 5, rel=1e-5)
    np.testing.assert_allclose(gradient(net, 2.5), numeric_gradient(net, 2.5, 0.003), atol=3e-3)


def test_anchor_targets_are_laid_out_as_the_losses_expect():
    objects = np.float32([[72, 40, 199, 167, 1], [150, 150, 290, 230, 2]])
    net = run_layer(ours("AnchorTargetLayer"), [np.zeros((1, 18, 19, 25)), objects, [[300, 400, 1]]], 4)
    labels, *maps = outputs(net)
    assert labels.shape == (1, 1, 9 * 19, 25) and maps[0].shape == (1, 36, 19, 25)
    labels = labels.reshape(9, 19, 25).transpose(1, 2, 0).ravel()
    deltas, inside, outside = (values[0].transpose(1, 2, 0).reshape(-1, 4) for values in maps)
    grid = anchors.grid_anchors(anchors.cell_anchors(), 19, 25, 16)
    assert labels[grid.tolist().index([72, 40, 199, 167])] == 1 and (labels >= 0).sum() == 256
    decoded = boxes.decode(grid[labels == 1], deltas[labels == 1], 1e3, 1e3) - (0, 0, 1, 1)
    assert set(map(tuple, decoded.round(2))) == set(map(tuple, objects[:, :4]))
    assert (inside == (labels == 1)[:, None]).all() and (outside == (labels >= 0)[:, None] / 256).all()
    assert not gradient(net, 1).any()


def test_proposal_targets_sit_in_their_class_columns():
    rois = [[0, 12, 10, 51, 49], [0, 200, 200, 240, 240]]
    inputs = [rois, [[10, 10, 49, 49, 2]], [1, 0, 1, 0]]
    regions, labels, deltas, inside, outside, mask = outputs(
        run_layer(ours("ProposalTargetLayer", num_classes=4), inputs, 6)
    )
    assert regions.tolist() == [rois[0], [0, 10, 10, 49, 49], rois[1]] and labels.tolist() == [2, 2, 0]
    np.testing.assert_allclose(deltas[0], [0] * 8 + [-0.5, 0, 0, 0] + [0] * 4, atol=1e-6)
    assert inside.tolist() == outside.tolist() == [[0] * 8 + [1] * 4 + [0] * 4] * 2 + [[0] * 16]
    assert (mask < -100).tolist() == [[False] * 4, [False] * 4, [False, True, False, True]]


def test_a_frame_without_objects_is_all_background():
    nothing = np.zeros((0, 5))
    labels, deltas, *_ = outputs(
        run_layer(ours("AnchorTargetLayer"), [np.zeros((1, 18, 19, 25)), nothing, [[300, 400, 1]]], 4)
    )
    assert (labels == 0).sum() == 256 and labels.max() == 0 and not deltas.any()
    _, labels, deltas, *_ = outputs(
        run_layer(ours("ProposalTargetLayer", num_classes=3), [[[0, 1, 1, 9, 9]], nothing], 5)
    )
    assert labels.tolist() == [0] and not deltas.any()


def test_no_proposal_gives_one_ignored_region():
    inputs = [np.ones((1, 18, 2, 2)), np.zeros((1, 36, 2, 2)), [[8, 8, 1]]]
    rois, _ = outputs(run_layer(ours("ProposalLayer"), inputs, 2))
    _, labels, *_ = outputs(run_layer(ours("ProposalTargetLayer", num_classes=3), [rois, np.zeros((0, 5))], 5))
    assert labels.tolist() == [-1]
