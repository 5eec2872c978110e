"""Tests section 3.2 of the thesis: that YOLO, unlike Faster R-CNN, needs varied positions and backgrounds to train on.

Both learn the built-in parts from colour, once centred on black, and once shifted and on generated backgrounds.
"""

import argparse
import json
import subprocess
import sys
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.scenes import render_scenes, textures
from rgbd_rcnn.scenes.backgrounds import Backgrounds
from rgbd_rcnn.scenes.cutouts import MARGIN, cut_out

SIDE, MOST_SHIFT = 160, 40
TESTS = {"centred": (False, False), "shifted": (True, False), "backgrounds": (False, True), "both": (True, True)}
NETS = {
    "YOLO": ["--solver", "models/YOLO/resnet18/solver.prototxt", "--set", "INPUT_SIZE", str(SIDE)],
    "Faster R-CNN": [],
}
NO_AUGMENTATION = ["--set", "TRAIN.SCHEDULE", "cosine", "TRAIN.ZOOM", "[1, 1]", "TRAIN.COLOUR_JITTER", "0"]
SAME_RULES = ["TEST.SCORE_THRESH", "0.01", "TEST.NMS", "0.45"]


def write_variant(frames: tuple[Frame, ...], folder: Path, shifted: bool, patterned: bool) -> None:
    """In YOLO's format. Test frames get table tops, which look unlike the collages that are trained on."""
    is_test = folder.name.startswith("test")
    write_atomically(folder / "classes.txt", "".join(f"part {number}\n" for number in range(1, 6)))
    for number, frame in enumerate(frames):
        random, rgb = np.random.default_rng([is_test, number]), frame.read_colour()
        corner = SIDE // 2 + random.integers(-MOST_SHIFT, MOST_SHIFT + 1, 2) * shifted
        if patterned:
            rgb = on_background(frame, textures.table_texture(random) if is_test else Backgrounds().draw(random))
        window = rgb[corner[1] : corner[1] + SIDE, corner[0] : corner[0] + SIDE, ::-1]
        write_atomically(folder / f"images/{number}.png", cv2.imencode(".png", window)[1].tobytes())
        low, high = (frame.boxes[0].reshape(2, 2) - corner).clip(0, SIDE) / SIDE
        row = frame.labels[0] - 1, *(low + high) / 2, *(high - low)
        write_atomically(folder / f"labels/{number}.txt", " ".join(map(str, row)))


def on_background(frame: Frame, background: np.ndarray) -> np.ndarray:
    picture, layers = cv2.resize(background, (frame.width, frame.height)), cut_out(frame).layers
    left, top = frame.boxes[0, :2].astype(int) - MARGIN
    place = picture[top : top + layers.shape[0], left : left + layers.shape[1]]
    place += layers[..., 3:4] * (layers[..., :3] - place)
    return (255 * picture).clip(0, 255).astype(np.uint8)


def command(*words: object) -> str:
    return subprocess.check_output([sys.executable, "-m", "rgbd_rcnn", *map(str, words)], text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a folder for the frames and the runs; finished ones are kept")
    parser.add_argument("--iters", type=int, default=1500)
    parser.add_argument("--frames", type=int, default=500, help="to train on; a fifth as many are tested")
    args = parser.parse_args()
    for split, count, names in (("train", args.frames, ("centred", "both")), ("test", args.frames // 5, TESTS)):
        if not (args.output / "lone" / split).exists():
            render_scenes(args.output / "lone", style="lone", split=split, frames=count, size=(2 * SIDE, 2 * SIDE))
        for name in names:
            frames = open_dataset(f"{args.output / 'lone'}:{split}").frames
            write_variant(frames, args.output / f"{split}_{name}", *TESTS[name])

    print("| Net | Trained on |", " | ".join(TESTS), "|\n|" + "---|" * (2 + len(TESTS)))
    for (net, flags), training in product(NETS.items(), ("centred", "both")):
        run, data = args.output / f"{net.replace(' ', '_')}_{training}", args.output / f"train_{training}"
        flags = [*flags, *NO_AUGMENTATION, *SAME_RULES, "--iters", args.iters]
        command("train", "--imdb", data, "--output", run, "--resume", *flags)
        tested = (command("test", "--net", run, "--imdb", args.output / f"test_{name}", "--json") for name in TESTS)
        print("", net, training, *(f"{json.loads(each)['mAP']:.2f}" for each in tested), "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
