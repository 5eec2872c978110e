"""Every CUDA kernel against its CPU twin: on a card, or with NUMBA_ENABLE_CUDASIM=1 in Numba's simulator."""

import numpy as np
import pytest
import twins
from numba import cuda

from rgbd_rcnn.ops import anchors, max_pool_3d, proposals, roi_align, roi_pool, smooth_l1
from rgbd_rcnn.ops.cuda import max_pool_3d as cuda_max_pool_3d
from rgbd_rcnn.ops.cuda import proposals as cuda_proposals
from rgbd_rcnn.ops.cuda import roi_align as cuda_roi_align
from rgbd_rcnn.ops.cuda import roi_pool as cuda_roi_pool
from rgbd_rcnn.ops.cuda import smooth_l1 as cuda_smooth_l1

pytestmark = pytest.mark.skipif(not cuda.is_available(), reason="no card; test_without_card.py runs these simulated")
SCALE = np.float32(0.125)


def to_card(value):
    if isinstance(value, tuple):
        return tuple(map(to_card, value))
    return cuda.to_device(value) if isinstance(value, np.ndarray) else value


def assert_twins(on_cpu, on_card, *arguments):
    """Calls both, and compares every array afterwards."""
    copies = to_card(tuple(value.copy() if isinstance(value, np.ndarray) else value for value in arguments))
    on_cpu(*arguments)
    on_card(*copies)
    for value, copy in zip(arguments, copies, strict=True):
        if isinstance(value, np.ndarray):
            np.testing.assert_allclose(copy.copy_to_host(), value, rtol=1e-5, atol=1e-5)


@pytest.fixture
def pooling():
    rng = np.random.default_rng(0)
    features, top_diff = (
        rng.normal(size=(2, 3, 7, 9)).astype(np.float32),
        rng.normal(size=(8, 3, 3, 2)).astype(np.float32),
    )
    return features, twins.random_rois(rng, 8, 2, 80), top_diff


def test_roi_pool(pooling):
    features, rois, top_diff = pooling
    sources = np.zeros(top_diff.shape, np.int32)
    assert_twins(roi_pool.forward, cuda_roi_pool.forward, features, rois, SCALE, np.ones_like(top_diff), sources)
    assert_twins(roi_pool.backward, cuda_roi_pool.backward, top_diff, rois, sources, np.ones_like(features))


def test_roi_align(pooling):
    features, rois, top_diff = pooling
    assert_twins(roi_align.forward, cuda_roi_align.forward, features, rois, SCALE, np.ones_like(top_diff))
    assert_twins(roi_align.backward, cuda_roi_align.backward, top_diff, rois, SCALE, np.ones_like(features))


def test_max_pool_3d():
    rng, window = np.random.default_rng(0), (2, 1, 1)
    volume, top_diff = (rng.normal(size=(2, *sides, 1)).astype(np.float32) for sides in ((3, 2, 4), (4, 3, 5)))
    sources = np.zeros(top_diff.shape, np.uint8)
    assert_twins(max_pool_3d.forward, cuda_max_pool_3d.forward, volume, window, np.ones_like(top_diff), sources)
    assert_twins(max_pool_3d.backward, cuda_max_pool_3d.backward, top_diff, window, sources, np.ones_like(volume))


def test_smooth_l1():
    terms = tuple(np.random.default_rng(0).random((4, 200), np.float32))
    assert_twins(smooth_l1.forward, cuda_smooth_l1.forward, terms, 3.0, np.zeros(1, np.float32))
    assert_twins(smooth_l1.backward, cuda_smooth_l1.backward, terms, 3.0, 0.5, np.ones(200, np.float32))


def test_proposals():
    """One proposer meets changing maps and limits, tied scores, a full list, a short one and an empty one."""
    rng, proposer = np.random.default_rng(0), cuda_proposals.Proposer()
    for height, before, after, min_size in ((7, 150, 30, 8), (7, -1, -1, 20), (3, 20, 300, 8), (3, 20, 300, 500)):
        grid = anchors.grid_anchors(anchors.cell_anchors((1, 3), (0.5, 2)), height, 6, 16)
        maps = (
            rng.random((1, 8, height, 6), np.float32).round(2),
            rng.normal(0, 0.4, (1, 16, height, 6)).astype(np.float32),
        )
        rest = np.float32([16 * height, 90, 1]), proposals.ProposalRules(before, after, 0.4, min_size)
        expected = proposals.propose(grid, maps, *rest)
        assert bool(len(expected)) == (min_size < 500)
        np.testing.assert_allclose(proposer(grid, to_card(maps), *rest), expected, atol=1e-3)
