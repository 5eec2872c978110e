import os
from pathlib import Path

import pytest
from hypothesis import settings

from rgbd_rcnn.cli import main
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.scenes import render_scenes

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RGBD_RCNN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def on_the_cpu():
    Device().activate()


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """Six training and three test frames of 192×144, in BOP layout."""
    root = tmp_path_factory.mktemp("data") / "scenes"
    for split, frames in (("train", 6), ("test", 3)):
        render_scenes(root, frames=frames, split=split, size=(192, 144))
    return root


@pytest.fixture(scope="session")
def real_data():
    """A folder with `lmo/`, `hots/`, `linemod/` and `results/`, which are not part of the project."""
    folder = Path(os.environ.get("RGBD_RCNN_REAL_DATA", Path(__file__).parents[2] / "shared/data"))
    if not (folder / "lmo").is_dir():
        pytest.skip("set RGBD_RCNN_REAL_DATA to run the tests on real frames")
    return folder


@pytest.fixture(scope="session")
def trained(scenes, tmp_path_factory):
    """A run that has overfitted one frame, from ImageNet's weights, and that frame as a data set."""
    folder = tmp_path_factory.mktemp("trained")
    (folder / "one.txt").write_text("train/000000/000000\n")
    imdb = f"{scenes}:{folder / 'one.txt'}"
    plain = ["TRAIN.USE_FLIPPED", "false", "TRAIN.ZOOM", "[1, 1]", "TRAIN.SCALES", "144", "TRAIN.SNAPSHOT_ITERS", "150"]
    assert (
        main(["train", "--imdb", imdb, "--iters", "250", "--cpu", "--output", str(folder / "run"), "--set", *plain])
        == 0
    )
    return folder / "run", imdb


@pytest.fixture
def command(capsys):
    """Runs `rgbd-rcnn` in this process, expects success, and returns its standard output."""

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


@pytest.fixture
def refusal(capsys):
    """Runs `rgbd-rcnn` in this process, expects it to refuse, and returns the message."""

    def run(*words):
        capsys.readouterr()
        assert main([str(word) for word in words]) == 1
        return capsys.readouterr().err.splitlines()[-1]

    return run
