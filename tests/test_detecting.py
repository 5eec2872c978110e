"""Using a trained run: testing, single frames and the Python interface."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rgbd_rcnn import Detector, InputError
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.layers.pycaffe import caffe

COLOUR, DEPTH = np.zeros((40, 50, 3), np.uint8), np.full((40, 50), 500, np.uint16)


@pytest.fixture(scope="module")
def detector(trained):
    return Detector.load(trained[0], cpu=True)


@pytest.fixture(scope="module")
def frame(trained):
    return open_dataset(trained[1]).frames[0]


def test_every_interface_finds_the_same(trained, detector, frame, command, tmp_path):
    run, imdb = trained
    command("test", "--net", run, "--imdb", imdb, "--output", tmp_path, "--cpu")
    tested = json.loads((tmp_path / "detections.json").read_text())
    single = command(
        "detect",
        "--net",
        run,
        frame.colour_path,
        frame.depth_path,
        "--json",
        "--cpu",
        "--output",
        tmp_path / "drawn.png",
    )
    found = detector.detect(frame.read_colour(), frame.read_depth())
    assert json.loads(single) == [{key: row[key] for key in ("category_id", "score", "bbox")} for row in tested]
    assert [row["score"] for row in tested] == found.scores.tolist() and found.labels[0] in frame.labels
    rescored = json.loads(command("evaluate", tmp_path / "detections.json", "--imdb", imdb, "--json"))
    assert rescored["mAP"] == json.loads((tmp_path / "metrics.json").read_text())["mAP"]
    assert (
        "1 of 1" in (tmp_path / "report.html").read_text()
        and Image.open(tmp_path / "drawn.png").width >= 2 * frame.width
    )


def test_a_snapshot_and_a_lone_caffemodel_can_be_tested(trained, command, refusal, tmp_path):
    run, imdb = trained
    flags = ("--imdb", imdb, "--output", tmp_path, "--json", "--cpu")
    lone = shutil.copy(run / "snapshots/iter_150.caffemodel", tmp_path)
    assert "--def" in refusal("test", "--net", lone, *flags)
    inside = json.loads(command("test", "--net", run / "snapshots/iter_150.caffemodel", *flags))
    outside = json.loads(
        command("test", "--net", lone, "--def", "models/ResNet18/faster_rcnn_end2end/train.prototxt", *flags)
    )
    assert inside["mAP"] == outside["mAP"] > 0.3 and outside["frames_trained_on"] is None


def test_data_sets_of_one_name_keep_their_own_results(trained, scenes, command, tmp_path):
    run, other = shutil.copytree(trained[0], tmp_path / "run"), shutil.copytree(scenes, tmp_path / "scenes")
    printed = [command("test", "--net", run, "--imdb", f"{data}:test", "--cpu") for data in (scenes, other, scenes)]
    assert [Path(text.split()[-1]).parent.name for text in printed] == [
        "test_scenes_test" + end for end in ("", "_2", "")
    ]


def test_stock_caffe_loads_the_run(trained, detector):
    net = caffe.Net(str(trained[0] / "test.prototxt"), caffe.TEST, weights=str(trained[0] / "model.caffemodel"))
    assert np.array_equal(net.params["conv1"][0].data, detector.first_filters)


def test_settings_can_be_changed_for_testing(trained, frame):
    changed = Detector.load(
        trained[0], cpu=True, config=Path("experiments/cfgs/default.yml"), overrides=["TEST.MAX_DETECTIONS", "2"]
    )
    assert len(changed.detect(frame.read_colour(), frame.read_depth())) == 2


def test_threads_can_share_a_detector(detector, frame):
    pictures = [frame.read_colour(), frame.read_colour()[::-1]] * 3
    with ThreadPoolExecutor(3) as pool:
        scores = list(pool.map(lambda picture: detector.detect(picture, frame.read_depth()).scores.tolist(), pictures))
    assert scores == scores[:2] * 3 and scores[0] != scores[1]


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (700, 3)])
def test_boxes_stay_inside_odd_pictures(detector, shape):
    found = detector.detect(np.zeros((*shape, 3), np.uint8), np.full(shape, 500.0))
    assert found.boxes.shape == (len(found), 4) and (found.boxes >= 0).all() and (found.boxes <= shape[::-1] * 2).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((COLOUR,), "needs depth"),
        ((COLOUR / 255, DEPTH), "uint8"),
        ((COLOUR, DEPTH.T), "aligned"),
        ((COLOUR, DEPTH / 1000), "unit"),
        ((COLOUR, DEPTH * 20), "model's range"),
        ((COLOUR, DEPTH.astype(np.uint8)), "16 bits"),
        ((COLOUR, np.ma.masked_equal(DEPTH, 500)), "no valid pixel"),
        ((COLOUR, 0 * DEPTH), "no valid pixel"),
    ],
)
def test_wrong_arrays_are_refused(detector, arguments, cause):
    with pytest.raises(InputError, match=cause):
        detector.detect(*arguments)


def test_a_later_format_is_refused(trained, tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="upgrade"):
        Detector.load(tmp_path)


@pytest.mark.parametrize("tool", sorted(Path(__file__).parents[1].glob("tools/[a-z]*.py")), ids=lambda path: path.name)
def test_tools_run_as_typed(tool, tmp_path):
    assert subprocess.check_output([tool, "--help"], cwd=tmp_path, text=True).startswith("usage: rgbd-rcnn")
