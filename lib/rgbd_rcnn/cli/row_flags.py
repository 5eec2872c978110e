"""The flags of the thesis' experiments: those of `train`, less what a row fixes."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rgbd_rcnn.cli import train
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.reproducing.rows import NETS, THESIS_NET

if TYPE_CHECKING:
    from rgbd_rcnn.engine.plan import Request

DATA_HELP = "a data set, optionally with :SPLIT or :LIST.txt; it is halved at random"


def add_arguments(parser: ArgumentParser, output_help: str, *, takes_model: bool = False) -> None:
    train.add_arguments(parser)
    group = parser.add_argument_group("The thesis' experiments", conflict_handler="resolve")
    net_help = "ZF (default) and VGG16 take the thesis' solver and config, and ResNet18 the default recipe"
    net_help += "; or, for chapter 6, your own run folder" if takes_model else ""
    group.add_argument("--net", choices=None if takes_model else NETS, default=THESIS_NET, help=net_help)
    group.add_argument("--solver", type=Path, help="a solver.prototxt, in place of the net's own")
    group.add_argument("--output", type=Path, metavar="DIR", help=output_help)
    group.add_argument("--resume", action="store_true", help="not needed: a repeated command continues its run")
    group.add_argument("--imdb", "--channels", "--init", dest="fixed", help=SUPPRESS)


def request(args: Namespace, data: str) -> Request:
    if args.fixed is not None:
        raise InputError("a row fixes --imdb, --channels and --init. For others, use train_net.py.")
    if args.rand:
        raise InputError("a row must be repeatable, so give --seed in place of --rand")
    given = Namespace(**vars(args) | {"imdb": data, "channels": None, "init": None, "resume": False})
    return replace(train.shared_request(given), iterations=args.iters)
