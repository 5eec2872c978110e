"""Measures us beside the peers on this machine's CPU, and prints one Markdown table."""

import argparse
import logging
import sys
from pathlib import Path

import machine
from rows import NAMES, Rows
from sides import Launcher, Side, even_environment
from table import markdown

from rgbd_rcnn.cli.flags import positive_number, whole_number
from rgbd_rcnn.errors import InputError, blaming

log = logging.getLogger(__name__)

OUR_PACKAGES = ["rgbd-rcnn", "numpy", "numba", "scipy-openblas32", "openvino", "onnxruntime"]
PEER_PACKAGES = ["torch", "torchvision", "ultralytics", "openvino", "scipy", "pycocotools"]


def absolute(text: str) -> Path:
    """Links stay, because an environment's interpreter is one."""
    return Path(text).expanduser().absolute()


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--train", metavar="DATA", help="the frames to train on (default: 400 rendered scenes)")
    add("--test", metavar="DATA", help="the frames to score, detect in and fill (default: 100 rendered scenes)")
    add("--rows", nargs="+", choices=NAMES, default=NAMES, help="default: all")
    add("--minutes", type=positive_number, default=10, help="of each training; ours also gets half (default: 10)")
    add("--seeds", nargs="+", type=whole_number, default=[1, 2, 3], metavar="N", help="default: 1 2 3")
    add("--rounds", type=whole_number, default=5, metavar="N", help="of each timed row (default: 5)")
    add("--yolo-weights", type=absolute, metavar="FILE", help="COCO's yolo11n.pt (default: random weights)")
    add(
        "--yolo-size", type=int, choices=range(128, 1281, 32), default=640, metavar="N", help="long side (default: 640)"
    )
    add("--output", type=absolute, default="output/bench", metavar="FOLDER", help="keeps the finished trainings")
    add("--peer-python", type=absolute, default="build/peers/bin/python", metavar="FILE", help="the peers' interpreter")
    flags = parser.parse_args()
    if bool(flags.train) != bool(flags.test) and set(flags.rows) - {"step", "fill", "scoring"}:
        parser.error("give both --train and --test, or neither")
    if not flags.rounds:
        parser.error("--rounds must be above 0")
    for path in (flags.peer_python, flags.yolo_weights):
        if path and not path.is_file():
            parser.error(f"{path}: no such file")
    return flags


def report(flags: argparse.Namespace) -> str:
    with blaming(flags.output):
        flags.output.mkdir(parents=True, exist_ok=True)
    launcher = Launcher(even_environment(flags.output), flags.output / "bench.log")
    asking = Side("The peers' Python", "machine.versions", {"packages": PEER_PACKAGES}, flags.peer_python)
    peer_versions = launcher.ask("call", asking)
    rows, measured = Rows(flags, launcher), []
    for name in flags.rows:
        log.info("Measuring: %s", name)
        measured.append(getattr(rows, name.replace("-", "_"))())
    if rows.plot(picture := flags.output / "accuracy_and_time.png"):
        log.info("Plot: %s", picture)
    return (
        f"{markdown(measured)}\n\n"
        f"Times are medians of {flags.rounds} interleaved rounds, and mAPs are means over the seeds.\n"
        f"Processor: {machine.processor()}, {machine.THREADS} threads for every side.\n"
        f"Ours: {machine.versions({'packages': OUR_PACKAGES})}.\n"
        f"Peers: {peer_versions}."
    )


def main() -> None:
    flags = parse_flags()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        print(report(flags))
    except InputError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command continues after the last training that finished.")


if __name__ == "__main__":
    main()
