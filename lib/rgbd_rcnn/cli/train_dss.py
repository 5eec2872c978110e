from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from rgbd_rcnn.cli import flags, train


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_dataset(parser, flags.DATA_3D)
    parser.add_argument(
        "--solver", type=Path, metavar="DIR", help="a folder such as models/DSS (default: the recipe for a CPU)"
    )
    parser.add_argument("--weights", help=f"for the frozen image net: {flags.WEIGHTS_HELP}")
    train.add_run_arguments(parser).add_argument(
        "--iters",
        type=flags.whole_number,
        metavar="N",
        help="for each of the two nets (default: its solver's max_iter)",
    )
    parser.set_defaults(channels=None, init=None)


def run(args: Namespace) -> None:
    from rgbd_rcnn.engine.sliding import training
    from rgbd_rcnn.layers.device import choose_device

    request = replace(train.shared_request(args), iterations=args.iters)
    begin = training.resume if train.resumes(args) else training.train
    print(f"Model: {begin(request, args.output, choose_device(args.gpu, args.cpu)).folder}")
