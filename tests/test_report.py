"""The HTML report and the pictures in it."""

import base64
import io
import os
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image

from rgbd_rcnn.datasets.frame import Frame, Label
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.scores import Curve, Scores
from rgbd_rcnn.evaluation.thesis import THESIS
from rgbd_rcnn.report.confusion import log_shares
from rgbd_rcnn.report.content import Content, Example
from rgbd_rcnn.report.drawing import HOLE_COLOUR, class_colour, draw_frame, shade_depth
from rgbd_rcnn.report.examples import render_examples
from rgbd_rcnn.report.filters import render_filters, tile_filters
from rgbd_rcnn.report.losses import render_losses, smooth
from rgbd_rcnn.report.page import render_report
from rgbd_rcnn.report.precision import envelope_corners

pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.attributes: list[tuple[str, str]] = []
        self.texts: list[str] = []
        self.feed(markup)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.add(tag)
        self.attributes += [(name, value or "") for name, value in attrs]

    def handle_data(self, data: str) -> None:
        self.texts.append(data)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.attributes if name in names]

    def pictures(self) -> list[np.ndarray]:
        files = [io.BytesIO(base64.b64decode(url.partition(",")[2])) for url in self.values("src")]
        return [np.asarray(Image.open(file)) for file in files]


def make_example(label: Label, width: int = 160, height: int = 120, name: str = "kitchen") -> Example:
    boxes = np.array([[0.25, 0.5, 0.75, 0.9]]) * (width, height, width, height)
    frame = Frame((None, name), Path("unread.png"), None, 1.0, None, width, height, boxes, (label,), np.zeros(1, bool))
    detections = Detections(np.vstack([boxes, boxes / 2]), np.array([0.5, 0.49]), [label, label])
    return Example(frame, np.zeros((height, width, 3), np.uint8), np.full((height, width), 900, np.uint16), detections)


def make_content(labels: list[Label]) -> Content:
    curves = {label: Curve.from_hits(np.array([True, False, True]), 4) for label in labels}
    confusion = np.random.default_rng(0).integers(1, 99, (len(labels) + 1, len(labels)))
    return Content(
        title="A run",
        facts={"Net": "ZF"},
        scores=Scores(curves, confusion, tuple(labels), 7, THESIS),
        losses={"iteration": np.arange(50), "loss_cls": np.linspace(2, 1, 50)},
        filters=np.random.default_rng(0).normal(size=(8, 4, 3, 3)),
        filter_channels=(("rgb", 3), ("filled", 1)),
        examples=[make_example(labels[0])],
    )


@pytest.mark.parametrize("class_count", [1, 8, 200])
def test_page_is_complete_small_and_self_contained(class_count: int) -> None:
    settings = matplotlib.rcParams.copy()
    markup = render_report(make_content(list(range(class_count))))
    page = Page(markup)
    assert page.values("id") == ["classes", "curves", "confusion", "losses", "filters", "examples"]
    assert {"41.7%", "A run", "Net", "ZF", "no object", "loss_cls", "filled", "kitchen"} <= set(page.texts)
    assert page.texts.count("41.7") == 2 * class_count
    assert all(link.startswith(("data:", "#")) for link in page.values("src", "href"))
    assert not page.tags & {"script", "link"}
    assert len(markup) < 1_000_000
    assert dict.items(matplotlib.rcParams) == dict.items(settings)


@pytest.mark.parametrize("text", ["<script>a</script>", '"><i injected="', r"_$\bad{$ &amp; {0}", "杯子 šálek" * 20])
def test_users_text_stays_text(text: str) -> None:
    content = replace(
        make_content([text]),
        title=text,
        facts={text: text},
        losses={"iteration": np.arange(2), text: np.ones(2)},
        filter_channels=((text, 4),),
        examples=[make_example(text, name=text)],
    )
    page = Page(render_report(content))
    assert "script" not in page.tags
    assert not page.values("injected")
    assert page.texts.count(text) >= 12


def test_undecodable_file_names_can_be_drawn_and_saved() -> None:
    assert b"caf?" in render_report(make_content(["caf\udce9"])).encode()


@pytest.mark.parametrize(("curves", "headline"), [({1: Curve.from_hits(np.zeros(0, bool), 3)}, "0.0%"), ({}, "n/a")])
def test_page_with_nothing_to_show(curves: dict[Label, Curve], headline: str) -> None:
    scores = Scores(curves, np.zeros((2, 1), int), (1,), 1, THESIS)
    page = Page(render_report(replace(make_content([1]), scores=scores, losses={}, examples=[])))
    assert {headline, "No detection scores 0.5 or more."} <= set(page.texts)
    assert not {"losses", "examples"} & set(page.values("id"))


@pytest.mark.parametrize("count", [0, 5, 100_000])
def test_area_under_the_drawn_curve_is_average_precision(count: int) -> None:
    curve = Curve.from_hits(np.random.default_rng(1).random(count) < np.linspace(1, 0, count), max(count, 1))
    recall, precision = envelope_corners(curve).T
    assert len(recall) <= 200
    assert np.diff(recall, prepend=0) @ precision == pytest.approx(curve.average_precision, abs=0.002)


def test_confusion_is_normalised_by_rows_on_a_log_scale() -> None:
    levels = log_shares(np.array([[0, 0, 0], [0, 5, 0], [1, 10, 89]]))
    np.testing.assert_allclose(levels, np.array([[0, 0, 0], [0, 1, 0], [1 / 3, 2 / 3, 0.983]]), atol=1e-3)


def test_smoothing_skips_values_that_are_not_finite() -> None:
    smoothed = smooth(np.array([1, 3, 8, np.nan, np.inf, np.nan, 2]), radius=1)
    np.testing.assert_allclose(smoothed, [2, 4, 5.5, 8, np.nan, 2, 2])


@pytest.mark.parametrize("values", [np.ones(1), np.zeros(9), np.full(9, np.nan), np.sin(np.arange(100_000))])
def test_any_loss_gets_a_small_plot(values: np.ndarray) -> None:
    markup = render_losses({"iteration": np.arange(len(values)), "loss": values})
    assert markup.count("<img") == 1
    assert len(markup) < 100_000


def test_filter_groups_show_their_own_channels() -> None:
    filters = np.zeros((6, 4, 3, 3))
    filters[0, :, 0, 0] = (1, -1, 0, -1)
    colour, grey = Page(render_filters(filters, (("rgb", 3), ("filled", 1)))).pictures()
    assert colour[0, 0].tolist() == [255, 0, 128]
    assert grey[0, 0].tolist() == [0, 0, 0]
    assert set(np.unique(tile_filters(np.zeros((5, 1, 7, 7))))) == {128, 255}


@pytest.mark.parametrize(("width", "height", "shown_height"), [(100, 20, 128), (2560, 1920, 480)])
def test_examples_are_resized_with_their_boxes(width: int, height: int, shown_height: int) -> None:
    page = Page(render_examples([make_example(3, width, height)]))
    (picture,) = page.pictures()
    assert picture.shape == (shown_height, 1280, 3)
    assert np.flatnonzero(picture[round(0.8 * shown_height), :630].max(axis=1) > 100)[[0, -1]] == pytest.approx(
        [160, 480], abs=2
    )
    assert [text for text in page.texts if re.fullmatch(r"0\.\d\d", text)] == ["0.50"]


def test_detections_are_drawn_on_both_panels_and_not_on_the_input() -> None:
    example = make_example("cup")
    picture = draw_frame(example.colour, example.depth_mm, example.detections)
    assert (picture.shape, picture.dtype) == ((120, 320, 3), np.uint8)
    for row, column in ((90, 40), (36, 20)):
        assert tuple(picture[row, column]) == tuple(picture[row, 160 + column]) == class_colour("cup")
    assert not example.colour.any()


def test_ground_truth_is_dashed_and_clipped() -> None:
    picture = draw_frame(np.full((20, 100, 3), 99, np.uint8), None, Detections(), np.array([[-5, 4, 500, 30]]))
    assert picture.shape == (20, 100, 3)
    assert set(picture[4].ravel()) == set(picture[19].ravel()) == {0, 255}
    assert (picture[5:19, 1:99] == 99).all()


def test_depth_is_grey_and_holes_are_not() -> None:
    zero, nan, near, far = shade_depth(np.array([[0, np.nan, 500, 900]]))[0].tolist()
    assert tuple(zero) == tuple(nan) == HOLE_COLOUR
    assert len(set(near)) == len(set(far)) == 1
    assert near > far
    assert (shade_depth(np.zeros((2, 2))) == HOLE_COLOUR).all()


def test_another_process_gets_the_same_colours_without_matplotlib() -> None:
    script = (
        "import sys; from rgbd_rcnn.report.drawing import class_colour;"
        "print(class_colour('cup'), 'matplotlib' in sys.modules)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], text=True, env=os.environ | {"PYTHONHASHSEED": "7"}
    )
    assert output.strip() == f"{class_colour('cup')} False"
    assert len({class_colour(label) for label in range(200)}) == 200
