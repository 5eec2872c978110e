import json

import numpy as np
import pytest
import twins
from handmade import EDGES, voc_object, write_bop, write_voc
from hypothesis import given
from hypothesis import strategies as st

from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.evaluation import bop, thesis, voc
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.results_file import read_results, write_results
from rgbd_rcnn.evaluation.scores import Curve

ELSEWHERE = [40, 30, 60, 40]


def found(*rows):
    labels, scores, boxes = zip(*rows, strict=True)
    return Detections(np.array(boxes, float), np.array(scores), list(labels))


def scored(tmp_path, objects, *rows):
    """Scores (label, score, box) rows on one frame."""
    frames = open_dataset(write_voc(tmp_path, {"a": objects})).frames
    return thesis.score(frames, {frames[0].id: found(*rows)})


@given(st.integers(0, 2**32 - 1))
def test_matching_agrees_with_its_twin(seed):
    rng = np.random.default_rng(seed)
    overlaps, ignored = rng.uniform(0.4, 1, (8, 5)), rng.random(5) < 0.3
    words = {thesis.HIT: "hit", thesis.MISS: "miss", thesis.IGNORED: "ignored"}
    assert [words[outcome] for outcome in thesis.match(overlaps, ignored, 0.7)] == twins.match(overlaps, ignored, 0.7)


def test_ap_is_the_area_under_the_envelope():
    assert Curve.from_hits(np.array([1, 0, 0, 1, 1]), 4).average_precision == pytest.approx((1 + 0.6 + 0.6) / 4)


def test_a_class_without_detections_scores_0_and_one_without_objects_is_left_out(tmp_path):
    scores = scored(
        tmp_path, voc_object() + voc_object("pen", (41, 31, 60, 40)), ("mug", 0.9, EDGES), ("cat", 0.9, [0, 0, 5, 5])
    )
    assert scores.as_json()["AP_per_class"] == {"mug": 1, "pen": 0} and scores.mean_average_precision == 0.5


@pytest.mark.parametrize(("right", "expected"), [(24, 0), (24.1, 1)])
def test_a_match_needs_more_than_0_7(tmp_path, right, expected):
    assert scored(tmp_path, voc_object(), ("mug", 0.9, [10, 5, right, 20])).mean_average_precision == expected


def test_nms_is_across_classes_and_the_confusion_shows_it(tmp_path):
    scores = scored(tmp_path, voc_object(), ("pen", 0.9, EDGES), ("mug", 0.8, EDGES), ("mug", 0.7, ELSEWHERE))
    assert scores.mean_average_precision == 0 and scores.confusion_labels == ("mug", "pen")
    assert scores.confusion.tolist() == [[1, 0], [0, 1], [0, 0]]


def test_only_the_best_100_count_before_nms(tmp_path):
    assert (
        scored(tmp_path, voc_object(), *[("pen", 0.9, ELSEWHERE)] * 100, ("mug", 0.8, EDGES)).mean_average_precision
        == 0
    )


def test_finding_an_ignored_object_counts_for_nothing(tmp_path):
    objects = voc_object() + voc_object(box=(41, 31, 60, 40), difficult=1)
    assert scored(tmp_path, objects, ("mug", 0.9, ELSEWHERE), ("mug", 0.8, EDGES)).mean_average_precision == 1


def test_results_are_in_bops_format_and_read_back(tmp_path):
    dataset, path = open_dataset(write_bop(tmp_path)), tmp_path / "found.json"
    write_results(path, {(2, 3): Detections(np.array([EDGES], float), np.array([0.5]), [5])}, {(2, 3): 0.25})
    row = {"scene_id": 2, "image_id": 3, "category_id": 5, "score": 0.5, "bbox": [10, 5, 20, 15], "time": 0.25}
    assert json.loads(path.read_text()) == [row]
    assert read_results(path, dataset)[2, 3].boxes.tolist() == [EDGES]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{}", "a list"),
        ('[{"image_id": 3, "category_id": 5, "score": 1, "bbox": [1, 1, 2, 2]}]', "'scene_id' is missing"),
        ('[{"scene_id": 2, "image_id": 3, "category_id": 5, "score": 1, "bbox": [1, 1, -2, 2]}]', "inverted"),
        (
            '[{"scene_id": 9, "image_id": 3, "category_id": 5, "score": 1, "bbox": [1, 1, 2, 2]}]',
            "none of its detections",
        ),
    ],
)
def test_bad_results_are_refused(tmp_path, refusal, content, cause):
    (tmp_path / "found.json").write_text(content)
    message = refusal("evaluate", tmp_path / "found.json", "--imdb", write_bop(tmp_path))
    assert "found.json" in message and cause in message


@pytest.mark.parametrize(("split", "expected"), [("", 0.7355), (":test.txt", 0.7326)])
def test_cosyposes_detections_on_lmo(real_data, command, split, expected):
    results = real_data / "results/cosypose-maskrcnn_lmo-test.json"
    printed = command("evaluate", results, "--imdb", f"{real_data / 'lmo'}{split}", "--json")
    assert json.loads(printed)["mAP"] == pytest.approx(expected, abs=0.001)


def test_cosyposes_detections_by_bops_protocol(real_data, command):
    results = real_data / "results/cosypose-maskrcnn_lmo-test.json"
    metrics = json.loads(command("evaluate", results, "--imdb", real_data / "lmo", "--protocol", "bop", "--json"))
    expected = {"AP": 0.5725, "AP50": 0.8816, "AP75": 0.6549, "AR100": 0.6192}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=0.0001)


@pytest.mark.parametrize(("on_hidden", "expected"), [(0, 1), (1, 1), (2, 0.5)])
def test_for_bop_a_hidden_object_may_be_missed_and_absorbs_one_detection(tmp_path, on_hidden, expected):
    infos = [{"bbox_obj": [10, 5, 19, 14], "visib_fract": 1}, {"bbox_obj": [40, 30, 19, 9], "visib_fract": 0.05}]
    frames = open_dataset(write_bop(tmp_path, infos)).frames
    (tmp_path / bop.TARGETS).write_text('[{"scene_id": 2, "im_id": 3, "obj_id": 5, "inst_count": 1}]')
    metrics = bop.metrics(frames, {(2, 3): found((5, 0.5, EDGES), (7, 1, EDGES), *[(5, 0.9, ELSEWHERE)] * on_hidden)})
    assert (metrics["AP"], metrics["frames"]) == (pytest.approx(expected), 1)


@pytest.mark.parametrize("protocol", ["thesis", "bop", "voc"])
def test_no_detections_score_0(tmp_path, command, protocol):
    (tmp_path / "found.json").write_text("[]")
    printed = command("evaluate", tmp_path / "found.json", "--imdb", write_bop(tmp_path), "--protocol", protocol)
    assert "AP 0.0000" in printed


@pytest.mark.parametrize(("folder", "expected"), [("VOC2007", 6 / 11), ("VOC2012", 0.5)])
def test_for_voc_a_repeat_is_false_even_beside_a_free_object(tmp_path, folder, expected):
    objects = voc_object() + voc_object(box=(13, 6, 32, 20)) + voc_object(box=(41, 31, 60, 40), difficult=1)
    frames = open_dataset(write_voc(tmp_path / folder, {"a": objects})).frames
    rows = [("mug", 0.9, ELSEWHERE), ("mug", 0.9, ELSEWHERE), ("mug", 0.8, EDGES), ("mug", 0.7, EDGES)]
    assert voc.metrics(frames, {frames[0].id: found(*rows)})["mAP"] == pytest.approx(expected)
