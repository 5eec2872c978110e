from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from rgbd_rcnn.cli import flags, train
from rgbd_rcnn.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--net_name", choices=("ZF", "VGG16", "ResNet18"), help="default: ResNet18, which brings the default recipe"
    )
    train.add_shared_arguments(parser).add_argument(
        "--iters",
        nargs="+",
        type=flags.whole_number,
        default=[],
        metavar="N",
        help="for each stage: one number or four",
    )


def run(args: Namespace) -> None:
    from rgbd_rcnn.engine.alternating import resume_alternately, train_alternately
    from rgbd_rcnn.layers.device import choose_device

    if args.net_name and args.solver:
        raise InputError("--solver names its own net, so leave out --net_name")
    if args.net_name in ("ZF", "VGG16"):
        args.solver = Path("models", args.net_name, "faster_rcnn_end2end/solver.prototxt")
    request = replace(train.shared_request(args), stage_iterations=args.iters)
    proceed = resume_alternately if train.resumes(args) else train_alternately
    print(f"Final model: {proceed(request, args.output, choose_device(args.gpu, args.cpu)).folder}")
