from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--net", required=True, type=Path, metavar="RUN", help="a run folder, or a .caffemodel in one")
    parser.add_argument("--output", required=True, type=Path, metavar="RUN", help="a new folder")
    for name, usual in (("fc6", 1024), ("fc7", 256)):
        text = f"singular values to keep (default: {usual}, or a quarter if that is fewer)"
        parser.add_argument(f"--{name}", type=flags.whole_number, metavar="RANK", help=text)


def run(args: Namespace) -> None:
    from rgbd_rcnn.engine.compressing import compress

    compress(args.net, {"fc6": args.fc6, "fc7": args.fc7}, args.output)
    print(f"Model: {args.output}")
