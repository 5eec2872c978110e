from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--net", required=True, choices=("ZF", "VGG16", "ResNet18"))
    parser.add_argument("--weights", help=flags.WEIGHTS_HELP)
    parser.add_argument("--channels", required=True, metavar="C", help=flags.CHANNELS_HELP)
    parser.add_argument("--init", required=True, type=int, choices=(1, 2, 3, 4), help=flags.STRATEGY_HELP)
    parser.add_argument("--seed", type=flags.whole_number, metavar="N", help="for the random weights")
    parser.add_argument("--out", required=True, type=Path, metavar="CAFFEMODEL")


def run(args: Namespace) -> None:
    from rgbd_rcnn.depth.channels import parse_channels
    from rgbd_rcnn.engine.adapting import adapt_weights
    from rgbd_rcnn.settings import Settings

    settings = Settings().changed({} if args.seed is None else {"RNG_SEED": args.seed})
    adapt_weights(args.net, args.weights, parse_channels(args.channels), args.init, settings, args.out)
    print(f"Weights: {args.out}")
