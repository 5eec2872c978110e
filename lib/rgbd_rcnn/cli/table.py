from argparse import ArgumentParser, Namespace
from dataclasses import replace

from rgbd_rcnn.cli import flags, row_flags
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.reproducing.rows import ROWS

USUAL_SEEDS = (3, 4, 5)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help=row_flags.DATA_HELP)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW", help="default: all 11")
    parser.add_argument("--seeds", nargs="+", type=flags.whole_number, metavar="N", help="default: 3 4 5")
    row_flags.add_arguments(parser, "for the runs and the table (default: output/table_7_1/)")


def run(args: Namespace) -> int:
    from rgbd_rcnn.reproducing.experiment import USUAL_HOME, Experiment
    from rgbd_rcnn.reproducing.halves import Halves
    from rgbd_rcnn.reproducing.sweep import devices, sweep
    from rgbd_rcnn.reproducing.table import as_markdown, write_table

    if args.seeds and args.seed is not None:
        raise InputError("give --seeds or --seed, not both")
    seeds = args.seeds or (USUAL_SEEDS if args.seed is None else [args.seed])
    home, free = args.output or USUAL_HOME, devices(args.gpu, args.cpu)
    data_sets = [Halves.open(source) for source in args.data]
    experiments = [
        Experiment(ROWS[name], data, args.net, replace(row_flags.request(args, data.source), seed=seed))
        for seed in seeds
        for data in data_sets
        for name in args.rows
    ]
    outcomes = sweep(experiments, home, free)
    print(as_markdown(outcomes))
    print(f"Table: {write_table(outcomes, home).absolute()}")
    return 1 if any(outcome.failure for outcome in outcomes) else 0
