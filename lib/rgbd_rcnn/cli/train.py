import secrets
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rgbd_rcnn.cli import flags
from rgbd_rcnn.errors import InputError

if TYPE_CHECKING:
    from rgbd_rcnn.engine.plan import Request


def add_arguments(parser: ArgumentParser) -> None:
    add_shared_arguments(parser).add_argument(
        "--iters", type=flags.whole_number, metavar="N", help="default: the solver's max_iter, else 40000"
    )
    parser.add_argument(
        "--recipe", choices=("default", "fast"), help="a net with its settings; fast detects most quickly"
    )


def add_shared_arguments(parser: ArgumentParser) -> Any:
    """The flags that alternating training has too. Returns the group to which `--iters` belongs."""
    flags.add_dataset(parser)
    parser.add_argument("--solver", type=Path, help="a solver.prototxt (default: ResNet-18 with the default recipe)")
    parser.add_argument("--weights", help=f"a run folder, {flags.WEIGHTS_HELP}")
    parser.add_argument(
        "--channels",
        metavar="C",
        help=f"{flags.CHANNELS_HELP} (default: rgb+filled+relief; rgb+filled with --solver; rgb without depth)",
    )
    parser.add_argument("--init", type=int, choices=(1, 2, 3, 4), help=f"{flags.STRATEGY_HELP} (default: 1)")
    return add_run_arguments(parser)


def add_run_arguments(parser: ArgumentParser) -> Any:
    """The flags that 3D training has too."""
    seed = parser.add_mutually_exclusive_group()
    seed.add_argument("--seed", type=flags.whole_number, metavar="N", help="default: RNG_SEED")
    seed.add_argument("--rand", action="store_true", help="draw a seed at random; the run records it")
    parser.add_argument("--output", type=Path, metavar="RUN", help="a new folder (default: under output/)")
    parser.add_argument("--resume", action="store_true", help="continue the run in --output, or start it if need be")
    flags.add_settings(parser)
    flags.add_device(parser)
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=flags.positive_number, metavar="M", help="train for this long")
    return length


def shared_request(args: Namespace) -> Request:
    from rgbd_rcnn.engine.plan import Request

    if args.resume and not args.output:
        raise InputError("--resume needs the run's folder as --output")
    return Request(
        imdb=args.imdb,
        solver=args.solver,
        weights=args.weights,
        config=args.cfg,
        overrides=args.set,
        channels=args.channels,
        strategy=args.init,
        minutes=args.minutes,
        seed=secrets.randbelow(2**31) if args.rand and not resumes(args) else args.seed,
    )


def resumes(args: Namespace) -> bool:
    """With `--resume`, a run that never got as far as its first step is started."""
    from rgbd_rcnn.engine.run import Run

    return args.resume and Run(args.output).can_resume()


def run(args: Namespace) -> None:
    from rgbd_rcnn.engine.training import resume, train
    from rgbd_rcnn.layers.device import choose_device

    request = replace(shared_request(args), iterations=args.iters, recipe=args.recipe)
    finished = (resume if resumes(args) else train)(request, args.output, choose_device(args.gpu, args.cpu))
    print(f"Model: {finished.folder}")
