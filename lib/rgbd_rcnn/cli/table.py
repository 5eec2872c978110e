from argparse import ArgumentParser, Namespace

from rgbd_rcnn.cli import row_flags, sweep_flags
from rgbd_rcnn.reproducing.rows import ALL_ROWS, ROWS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help=row_flags.DATA_HELP)
    parser.add_argument("--rows", nargs="+", choices=ALL_ROWS, default=ROWS, metavar="ROW", help="default: all 11")
    sweep_flags.add_seeds(parser)
    sweep_flags.add_arguments(parser)


def run(args: Namespace) -> int:
    from rgbd_rcnn.reproducing.sweep import sweep
    from rgbd_rcnn.reproducing.table import as_markdown, write_table

    seeds, home, jobs = sweep_flags.seeds(args), sweep_flags.home(args), sweep_flags.jobs(args)
    materials = [sweep_flags.material(args, source) for source in args.data]
    experiments = [each.experiment(row, seed=seed) for seed in seeds for each in materials for row in args.rows]
    outcomes = sweep(experiments, home, jobs)
    print(as_markdown(outcomes))
    print(f"Table: {write_table(outcomes, home).absolute()}")
    return 1 if any(outcome.failure for outcome in outcomes) else 0
