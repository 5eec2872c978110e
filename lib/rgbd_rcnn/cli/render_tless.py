from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument(
        "--models", type=Path, metavar="MESHES", help="T-LESS' models_cad folder (default: five built-in parts)"
    )
    parser.add_argument(
        "--views", type=flags.whole_number, default=32, metavar="N", help="of each scene and object (default: 32)"
    )
    parser.add_argument(
        "--shrink", type=int, choices=range(1, 9), default=1, metavar="N", help="divide the sides by 1 (default) to 8"
    )


def run(args: Namespace) -> None:
    from rgbd_rcnn.scenes.tless import render_tless

    render_tless(args.output, args.models, args.views, args.shrink)
    print(f"Rendered test_primesense and train_primesense into {args.output}")
