from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags
from rgbd_rcnn.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_dataset(parser)
    parser.add_argument("--solver", type=Path, help="a solver.prototxt (default: ResNet-18 with the default recipe)")
    parser.add_argument("--weights", help=f"a run folder, {flags.WEIGHTS_HELP}")
    parser.add_argument(
        "--channels", metavar="C", help=f"{flags.CHANNELS_HELP} (default: rgb+filled, or rgb without depth)"
    )
    parser.add_argument("--init", type=int, choices=(1, 2, 3, 4), help=f"{flags.STRATEGY_HELP} (default: 1)")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--iters", type=flags.whole_number, metavar="N", help="default: the solver's max_iter")
    length.add_argument("--minutes", type=flags.positive_number, metavar="M", help="train for this long")
    parser.add_argument("--seed", type=flags.whole_number, metavar="N", help="default: RNG_SEED")
    parser.add_argument("--output", type=Path, metavar="RUN", help="a new folder (default: under output/)")
    parser.add_argument("--resume", action="store_true", help="continue the run in --output, as it was started")
    flags.add_settings(parser)
    flags.add_device(parser)


def run(args: Namespace) -> None:
    from rgbd_rcnn.engine.plan import Request
    from rgbd_rcnn.engine.training import resume, train
    from rgbd_rcnn.layers.device import choose_device

    if args.resume and not args.output:
        raise InputError("--resume needs the run's folder as --output")
    request = Request(
        imdb=args.imdb,
        solver=args.solver,
        weights=args.weights,
        config=args.cfg,
        overrides=args.set,
        channels=args.channels,
        strategy=args.init,
        iterations=args.iters,
        minutes=args.minutes,
        seed=args.seed,
    )
    finished = (resume if args.resume else train)(request, args.output, choose_device(args.gpu, args.cpu))
    print(f"Model: {finished.folder}")
