"""The arithmetic and book-keeping of `make bench`. Nothing here is timed."""

import json
import os
from importlib import import_module
from pathlib import Path

import pytest

from rgbd_rcnn.datasets.dataset import open_dataset


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "experiments/benchmarks")
    return import_module


def test_a_time_is_judged_by_the_ratio_of_medians(script):
    table = script("table")
    ours, peer = table.Figure("us", "", [10, 50, 10], 1), table.Figure("them", "", [20, 25, 30], 1)
    assert table.time_line(peer, ours, 2.5)[2:] == (
        "25.0 (20.0 to 30.0)",
        "1 MB",
        "2.50× (0.50 to 3.00)",
        "2.5×",
        "yes",
    )
    assert table.time_line(peer, ours, 4).met == "**no**"
    assert table.time_line(peer, ours).met == ""


def test_accuracy_is_judged_against_the_peer_with_the_best_mean(script):
    table = script("table")
    ours, *peers = (table.Figure("", "", values, 1) for values in ([0.8, 0.9], [0.5, 1.0], [0.8, 0.8]))
    assert table.accuracy_line(ours, peers, 5)[4:] == ("+5.0 points", "+5 points", "yes")
    assert table.accuracy_line(peers[0], [ours], 0)[4:] == ("-10.0 points", "+0 points", "**no**")


def test_the_plot_has_the_entrants_with_a_score_and_a_time(script, tmp_path, monkeypatch):
    figure, names = script("table").Figure, []
    monkeypatch.setattr(
        "matplotlib.axes.Axes.annotate", lambda _, name, place, *rest, **style: names.append((name, place))
    )
    scores = {"fast": figure("", "", [0.5, 0.7], 1), "yolo": figure("", "", [0.4], 1), "ours": figure("", "", [0.9], 1)}
    times = {"fast": figure("", "", [9, 10, 30], 1), "yolo": figure("YOLO11n, from COCO", "", [40], 1)}
    script("plot").draw(scores, times, "Parts", tmp_path / "plot.png")
    assert names == [("rgbd-rcnn, fast", (10, 0.6)), ("YOLO11n", (40, 0.4))] and (tmp_path / "plot.png").exists()


def test_only_finished_work_is_kept(script, tmp_path):
    kept, path = script("trainings").kept, tmp_path / "score.json"
    with pytest.raises(ZeroDivisionError):
        kept(path, lambda: 1 / 0)
    assert kept(path, lambda: 1) == kept(path, lambda: 2) == 1


def test_the_peers_get_our_boxes_under_a_name_of_the_data(script, scenes, tmp_path):
    write_listing, dataset = script("inputs").write_listing, open_dataset(f"{scenes}:train")
    path = write_listing(dataset, tmp_path)
    listing = json.loads(path.read_text())
    for frame, listed in zip(dataset.frames, listing["frames"], strict=True):
        assert listed["boxes"] == frame.objects[0].tolist()
        assert [listing["classes"][number] for number in listed["classes"]] == frame.objects[1]
    fewer = type(dataset)(dataset.source, dataset.name, dataset.frames[1:])
    assert write_listing(dataset, tmp_path) == path != write_listing(fewer, tmp_path)


def test_the_synthetic_results_hold_hits_and_misses(script):
    assert 0.3 < script("our_sides").score_records(*script("inputs").synthetic_records(50)) < 0.9


def test_a_side_answers_from_its_own_process_and_a_failure_names_it(script, tmp_path):
    sides = script("sides")
    launcher = sides.Launcher(os.environ, tmp_path / "log")
    assert "numpy" in launcher.ask("call", sides.Side("Sound", "machine.versions", {"packages": ["numpy"]}))
    with pytest.raises(SystemExit, match=r"(?s)Broken failed.*KeyError"):
        launcher.ask("call", sides.Side("Broken", "machine.versions", {}))
