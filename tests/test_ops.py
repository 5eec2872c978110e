import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st

from rgbd_rcnn.ops import anchors, boxes, proposals
from rgbd_rcnn.ops.detection import DetectionRules, select_detections
from rgbd_rcnn.ops.nms import suppress
from rgbd_rcnn.ops.sampling import best_matches
from rgbd_rcnn.ops.targets import AnchorRules, RegionRules, anchor_targets, region_targets

rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)
GRID = anchors.grid_anchors(anchors.cell_anchors(), 38, 50, 16)
IM_INFO = np.array([600, 800, 1])


def test_anchor_table():
    assert anchors.cell_anchors().tolist() == [
        [-84, -40, 99, 55], [-176, -88, 191, 103], [-360, -184, 375, 199],
        [-56, -56, 71, 71], [-120, -120, 135, 135], [-248, -248, 263, 263],
        [-36, -80, 51, 95], [-80, -168, 95, 183], [-168, -344, 183, 359],
    ]  # fmt: skip


def test_anchors_are_ordered_by_row_column_and_kind():
    assert GRID[(2 * 50 + 3) * 9 + 4].tolist() == [-120 + 48, -120 + 32, 135 + 48, 135 + 32]


def test_fitted_anchors_span_the_objects():
    sizes = 16 * np.array(anchors.fitted_scales(np.geomspace(20, 200, 100)))
    assert sizes[0] < 25 and sizes[-1] > 170 and (sizes[1:] / sizes[:-1]).max() <= 1.7


@given(rngs, st.sampled_from([0.0, 1.0]))
def test_overlaps(rng, pixel):
    first, second = twins.random_boxes(rng, 6), twins.random_boxes(rng, 5)
    expected = [[twins.overlap(a, b, pixel) for b in second] for a in first]
    np.testing.assert_allclose(boxes.overlaps(first, second, pixel), expected, atol=1e-5)


@given(rngs)
def test_decoding_an_encoded_box_gives_its_edges(rng):
    references, targets = twins.random_boxes(rng, 8), twins.random_boxes(rng, 8)
    decoded = boxes.decode(references, boxes.encode(references, targets), 1e3, 1e3)
    np.testing.assert_allclose(decoded, np.add(targets, [0, 0, 1, 1]), atol=1e-3)


def test_decoding_keeps_py_faster_rcnns_extra_pixel_and_clips():
    references, deltas = np.array([[0.0, 0, 15, 15]] * 2), np.array([[0.0, 0, 0, 0], [0, 0, 1000, 1000]])
    assert boxes.decode(references, deltas, 99.0, 49.0).tolist() == [[0, 0, 16, 16], [0, 0, 99, 49]]


@given(rngs, st.integers(0, 60), st.sampled_from([0.0, 1.0]), st.integers(1, 70))
def test_nms(rng, count, pixel, limit):
    candidates = twins.random_boxes(rng, count, 40).astype(np.float64)
    assert suppress(candidates, 0.3, pixel, limit).tolist() == twins.suppress(candidates, 0.3, pixel)[:limit]


def test_nms_keeps_an_overlap_that_equals_the_threshold():
    assert suppress(np.array([[0.0, 0, 10, 10], [0, 0, 10, 5]]), 0.5, 0.0, 9).tolist() == [0, 1]


@given(rngs, st.sampled_from([(40, 10), (-1, -1), (500, 300)]))
def test_proposals(rng, counts):
    grid = anchors.grid_anchors(anchors.cell_anchors((1, 3), (0.5, 2)), 4, 5, 16)
    maps = rng.random((1, 8, 4, 5), np.float32).round(1), rng.normal(0, 0.4, (1, 16, 4, 5)).astype(np.float32)
    arguments = grid, maps, np.float32([60, 75, 1.5]), proposals.ProposalRules(*counts, 0.5, 8)
    np.testing.assert_allclose(proposals.propose(*arguments), twins.propose(*arguments), atol=1e-3)


@given(rngs)
def test_best_matches(rng):
    overlaps = rng.random((9, 4)).round(1) * [1, 1, 1, 0]
    matches, best, is_best = best_matches(overlaps)
    assert matches.tolist() == overlaps.argmax(1).tolist() and best.tolist() == overlaps.max(1).tolist()
    assert is_best.tolist() == (overlaps == overlaps.max(0))[:, :3].any(1).tolist()


@given(rngs)
def test_anchor_targets(rng):
    objects = twins.random_boxes(rng, 4, 380) + np.float32([0, 0, 20, 20])
    positives, negatives, deltas = anchor_targets(GRID, objects, IM_INFO, AnchorRules(), rng)
    inside = (GRID[:, :2] >= 0).all(1) & (GRID[:, 2:] < (800, 600)).all(1)
    overlaps = boxes.overlaps(GRID, objects, 1.0) * inside[:, None]
    ties = ((overlaps == overlaps.max(0)) & (overlaps > 0)).any(1)
    wanted = set(np.flatnonzero(ties | (overlaps.max(1) >= 0.7)))
    assert set(positives) <= wanted and len(positives) == min(len(wanted), 128)
    assert len({*positives, *negatives}) == 256 and inside[negatives].all() and overlaps[negatives].max() < 0.3
    np.testing.assert_allclose(deltas, boxes.encode(GRID[positives], objects[overlaps[positives].argmax(1)]))


def test_an_object_that_no_anchor_touches_makes_no_positives():
    positives, negatives, _ = anchor_targets(
        GRID, np.float32([[0, 0, 2, 2]]), IM_INFO, AnchorRules(), np.random.default_rng(0)
    )
    assert (len(positives), len(negatives)) == (0, 256)


def test_negatives_can_be_kept_near_the_labelled_objects():
    objects, rules = np.float32([[100, 100, 160, 160]]), AnchorRules(near_objects_only=True)
    _, negatives, _ = anchor_targets(GRID, objects, IM_INFO, rules, np.random.default_rng(0))
    assert len(negatives) > 100 and boxes.overlaps(GRID[negatives], objects, 1.0).min() > 0


@given(rngs)
def test_region_targets(rng):
    objects = np.column_stack([twins.random_boxes(rng, 3), [1, 2, 3]]).astype(np.float32)
    regions, classes, deltas = region_targets(
        twins.random_boxes(rng, 400), objects, RegionRules(jittered_boxes=20), rng
    )
    overlaps, count = boxes.overlaps(regions, objects, 1.0), len(deltas)
    assert len(regions) == 128 and 3 <= count <= 32
    assert overlaps[:count].max(1).min() >= 0.5 > overlaps[count:].max() and not classes[count:].any()
    assert classes[:count].tolist() == (overlaps[:count].argmax(1) + 1).tolist()
    decoded = boxes.decode(regions[:count], deltas * (0.1, 0.1, 0.2, 0.2), 1e3, 1e3)
    np.testing.assert_allclose(decoded, objects[classes[:count] - 1, :4] + (0, 0, 1, 1), atol=1e-3)


@pytest.mark.parametrize(("across", "expected"), [(False, [(0, 0.6), (1, 0.3)]), (True, [(0, 0.6)])])
def test_final_nms_is_within_or_across_classes(across, expected):
    regions = np.float32([[10, 10, 49, 49], [11, 10, 50, 49]])
    probabilities = np.array([[0.1, 0.6, 0.3], [0.4, 0.5, 0.1]])
    rules = DetectionRules(0.05, 0.7, across, 100)
    found, scores, classes = select_detections(regions, probabilities, np.zeros((2, 12), np.float32), (45, 100), rules)
    assert list(zip(classes, scores, strict=True)) == expected and found[0].tolist() == [10, 10, 45, 50]
