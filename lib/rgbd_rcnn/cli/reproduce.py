from argparse import ArgumentParser, Namespace

from rgbd_rcnn.cli import row_flags, sweep_flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help=f"{row_flags.DATA_HELP}. The first is studied most.")
    sweep_flags.add_seeds(parser)
    parser.add_argument(
        "--main-pair", action="store_true", help="after the first seed, train only init2_rgb and init1_rgb+filled"
    )
    sweep_flags.add_frames(parser)
    sweep_flags.add_arguments(parser)


def run(args: Namespace) -> int:
    from rgbd_rcnn.reproducing.whole import reproduce

    seeds, jobs = sweep_flags.seeds(args), sweep_flags.jobs(args)
    args.seed = seeds[0]
    materials = [sweep_flags.material(args, source) for source in args.data]
    report, all_well = reproduce(materials, seeds, args.main_pair, jobs)
    print(f"Report: {report.absolute()}")
    return 0 if all_well else 1
