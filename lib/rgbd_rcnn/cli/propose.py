from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags
from rgbd_rcnn.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser, "a run folder, or a .caffemodel")
    flags.add_wait(parser)
    flags.add_device(parser)
    flags.add_dataset(parser)
    parser.add_argument("--output", type=Path, metavar="FILE.npz", help="default: in a folder beside the weights")


def run(args: Namespace) -> None:
    from rgbd_rcnn.datasets.dataset import open_dataset
    from rgbd_rcnn.engine.proposing import MANY_PROPOSALS, propose_all
    from rgbd_rcnn.engine.run import wait_for_weights
    from rgbd_rcnn.engine.testing import usual_output
    from rgbd_rcnn.engine.trained import Trained
    from rgbd_rcnn.evaluation.recall import write_proposals
    from rgbd_rcnn.layers.device import choose_device

    if args.output and args.output.suffix.lower() != ".npz":
        raise InputError(f"{args.output}: the name must end in .npz")
    dataset, device = open_dataset(args.imdb), choose_device(args.gpu, args.cpu)
    if args.wait:
        wait_for_weights(args.net)
    trained = Trained.open(args.net, args.prototxt, args.cfg, [*MANY_PROPOSALS, *args.set], proposals_only=True)
    output = args.output or usual_output(args.net, dataset) / "proposals.npz"
    write_proposals(output, propose_all(trained, dataset, device))
    print(f"Proposals: {output}")
