"""The flags of the commands that train many runs: `table`, `figure` and `reproduce`."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rgbd_rcnn.cli import flags, row_flags
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.reproducing.rows import USUAL_HOME

if TYPE_CHECKING:
    from rgbd_rcnn.reproducing.jobs import Jobs
    from rgbd_rcnn.reproducing.material import Material

USUAL_SEEDS = (3, 4, 5)
USUAL_FRAMES = 2000


def add_arguments(parser: ArgumentParser, *, takes_model: bool = False) -> None:
    row_flags.add_arguments(parser, f"for the runs and the results (default: {USUAL_HOME}/)", takes_model=takes_model)
    parser.add_argument(
        "--slurm",
        nargs="*",
        type=_sbatch_option,
        metavar="KEY=VALUE",
        help="train on Slurm, with these options of sbatch, such as partition=gpu time=480",
    )


def add_seeds(parser: ArgumentParser) -> None:
    parser.add_argument("--seeds", nargs="+", type=flags.whole_number, metavar="N", help="default: 3 4 5")


def add_frames(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--frames",
        type=flags.whole_number,
        default=USUAL_FRAMES,
        metavar="N",
        help=f"the most frames that a study of chapter 6 tests on; 0 for all (default: {USUAL_FRAMES})",
    )


def seeds(args: Namespace) -> Sequence[int]:
    if args.seeds and args.seed is not None:
        raise InputError("give --seeds or --seed, not both")
    return list(dict.fromkeys(args.seeds or (USUAL_SEEDS if args.seed is None else [args.seed])))


def home(args: Namespace) -> Path:
    return args.output or USUAL_HOME


def material(args: Namespace, source: str) -> Material:
    from rgbd_rcnn.reproducing.material import Material

    request = row_flags.request(args, source)
    return Material(source, args.net, request, home(args), args.gpu, args.cpu, getattr(args, "frames", 0))


def jobs(args: Namespace) -> Jobs:
    from rgbd_rcnn.engine.runtimes.choosing import require_installed
    from rgbd_rcnn.reproducing.jobs import LocalJobs

    if args.slurm is None:
        return LocalJobs(args.gpu, args.cpu)
    if args.gpu is not None:
        raise InputError("Slurm chooses each job's card, so leave out --gpu")
    require_installed("submitit")
    from rgbd_rcnn.reproducing.slurm import SlurmJobs

    return SlurmJobs(dict(args.slurm), args.cpu, home(args) / "slurm")


def _sbatch_option(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"([a-z][a-z_-]*)=(.+)", text)):
        raise ArgumentTypeError(f"'{text}' is not KEY=VALUE, such as partition=gpu")
    return match[1].replace("_", "-"), match[2]
