import json

import numpy as np
import pytest
import twins
from handmade import EDGES, voc_object, write_bop, write_voc
from hypothesis import given
from hypothesis import strategies as st

from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.evaluation import thesis
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.results_file import read_results, write_results
from rgbd_rcnn.evaluation.scores import Curve

ELSEWHERE = [40, 30, 60, 40]


def scored(tmp_path, objects, *rows):
    """Scores (label, score, box) rows on one frame."""
    frames = open_dataset(write_voc(tmp_path, {"a": objects})).frames
    labels, scores, boxes = zip(*rows, strict=True)
    return thesis.score(frames, {frames[0].id: Detections(np.array(boxes, float), np.array(scores), list(labels))})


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
