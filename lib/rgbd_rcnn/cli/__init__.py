"""The `rgbd-rcnn` command. Each subcommand is a module here with `add_arguments(parser)` and `run(args)`.

Those modules import the rest of the package inside `run`, which keeps `--help` quick.
"""

import argparse
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from rgbd_rcnn.errors import InputError

COMMANDS = {
    "train": "train a detector",
    "train-alternating": "train the RPN and the detector in turn, in four stages",
    "train-dss": "train Deep Sliding Shapes, a detector of 3D boxes",
    "test-dss": "detect 3D boxes on a data set, score them and write a report",
    "propose": "write a model's region proposals for a data set",
    "recall": "score a file of region proposals",
    "test": "detect on a data set, score the detections and write a report",
    "evaluate": "score a file of detections",
    "detect": "detect objects in one frame, or in a folder of frames",
    "export": "write a whole detector as one ONNX file",
    "compress": "make a run smaller and quicker, by a truncated SVD of fc6 and fc7",
    "surgery": "adapt ImageNet weights to other input channels",
    "prepare-depth": "pre-compute filled depth and normals",
    "inspect": "check a data set, describe it and draw a contact sheet",
    "render-scenes": "render labelled RGB-D scenes",
    "composite-scenes": "make cluttered RGB-D scenes from frames of lone objects on black",
    "render-tless": "render a stand-in for T-LESS from its CAD models",
    "fetch": "download T-LESS, LINEMOD or ImageNet weights",
    "table-row": "train and test one row of the thesis' Table 7.1",
    "table": "run all rows of Table 7.1 with several seeds, and write the table",
    "figure": "draw figures of the thesis, and train the runs that they need",
    "reproduce": "run the whole thesis, and write one report",
    "doctor": "check the installation, and say how to mend it",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="rgbd-rcnn", description="Object detection from colour and depth.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if words[:1] == [name]:
            command = import_module(f"{__name__}.{name.replace('-', '_')}")
            command.add_arguments(subparser)
    args = parser.parse_args(words)

    log = logging.getLogger("rgbd_rcnn")
    log.setLevel(logging.INFO)
    log.handlers = [_StandardError()]
    try:
        return command.run(args) or 0
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        if error.name != "caffe":
            raise
        print("error: this needs Caffe. An installation without it runs only exported models.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


class _StandardError(logging.Handler):
    """Looks `sys.stderr` up for each message, because a progress bar replaces it while it runs."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)
