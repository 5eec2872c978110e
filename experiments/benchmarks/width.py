"""Times each command from a cold start, on few and many frames, and on large ones. Prints one Markdown table."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import machine
from sides import Launcher, even_environment

from rgbd_rcnn.datasets.cache import SETTLED_SECONDS
from rgbd_rcnn.scenes import render_scenes

INPUTS = {"small": (10, (640, 480)), "large": (10, (2560, 1920)), "many": (10_000, (640, 480))}
RENDERED_FRAMES = 100
PROGRAM = """
import sys, cv2
from rgbd_rcnn import Detector
rgb, depth = cv2.imread(sys.argv[2])[..., ::-1], cv2.imread(sys.argv[3], -1) / 10
Detector.load(sys.argv[1]).detect(rgb, depth)
"""


def write_data(root: Path, frames: int, size: tuple[int, int]) -> None:
    """Further scenes are copies of the first. A few bytes after each depth file's end make it new to the cache."""
    render_scenes(root, frames=min(frames, RENDERED_FRAMES), size=size, seed=frames)
    for number in range(1, frames // RENDERED_FRAMES):
        scene = shutil.copytree(root / "train/000000", root / f"train/{number:06d}", copy_function=os.link)
        for path in scene.glob("depth/*"):
            content = path.read_bytes()
            path.unlink()
            path.write_bytes(content + str(number).encode())
    time.sleep(SETTLED_SECONDS)


def works(data: Path, out: Path, model: Path, every_frame: bool) -> Iterator[tuple[str, list[object]]]:
    """Each one's name, and its arguments to Python."""
    tool, imdb = ["-m", "rgbd_rcnn"], ["--imdb", data]
    frame = [data / f"train/000000/{kind}/000000.png" for kind in ("rgb", "depth")]
    yield "`--help`", [*tool, "train", "--help"]
    yield "`inspect`", [*tool, "inspect", data, "--output", out / "sheet.jpg"]
    yield "`prepare-depth`", [*tool, "prepare-depth", *imdb, "--channels", "filled"]
    yield "`train --iters 1`", [*tool, "train", *imdb, "--iters", 1, "--output", out / "one"]
    yield "`train --iters 200`", [*tool, "train", *imdb, "--iters", 200, "--output", out / "run"]
    yield "`detect`, one frame", [*tool, "detect", "--net", model, *frame]
    yield "`Detector.load` and `detect`", ["-c", PROGRAM, model, *frame]
    if every_frame:
        yield "`test`", [*tool, "test", "--net", model, *imdb, "--output", out]
        yield "`evaluate`", [*tool, "evaluate", out, *imdb]
        yield "`evaluate --protocol bop`", [*tool, "evaluate", out, *imdb, "--protocol", "bop"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS), help="default: all")
    parser.add_argument("--no-testing", action="store_true", help="leave out `test` and `evaluate`, which take longest")
    flags, cells = parser.parse_args(), dict[str, list[str]]()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        environment = even_environment(home) | {"RGBD_RCNN_CACHE": str(home / "cache")}
        launcher, model = Launcher(environment, Path(tempfile.gettempdir(), "rgbd-rcnn-width.log")), home / "warm/run"
        # The first pass, which is not timed, compiles the kernels and trains the model that is tested.
        for name in ("warm", *flags.inputs):
            write_data(data := home / name / "data", *INPUTS.get(name, (RENDERED_FRAMES // 5, (640, 480))))
            for work, arguments in works(data, home / name, model, not flags.no_testing):
                began = time.perf_counter()
                megabytes = launcher.finish(work, [sys.executable, *arguments])
                if name != "warm":
                    cells.setdefault(work, []).append(f"{time.perf_counter() - began:.1f} s, {megabytes:,.0f} MB")
                    print(name, work, cells[work][-1], file=sys.stderr)
    headings = ["{:,} frames of {}×{}".format(INPUTS[name][0], *INPUTS[name][1]) for name in flags.inputs]
    for line in (["Work", *headings], ["---"] * (len(headings) + 1), *([work, *row] for work, row in cells.items())):
        print(f"| {' | '.join(line)} |")
    print(f"\nProcessor: {machine.processor()}, {machine.THREADS} threads.")


if __name__ == "__main__":
    main()
