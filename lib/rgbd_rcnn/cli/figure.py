from argparse import ArgumentParser, Namespace

from rgbd_rcnn.cli import row_flags, sweep_flags
from rgbd_rcnn.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("number", metavar="FIGURE", help="4.1, 4.2, 5.3, 6.1 to 6.7, or 7.1 to 7.5")
    parser.add_argument("data", nargs="?", default="", metavar="DATA", help=row_flags.DATA_HELP)
    sweep_flags.add_frames(parser)
    sweep_flags.add_arguments(parser, takes_model=True)


def run(args: Namespace) -> int:
    from rgbd_rcnn.reproducing.drawing import Drawing
    from rgbd_rcnn.reproducing.figures.catalogue import STUDIES
    from rgbd_rcnn.reproducing.sweep import sweep

    if args.number not in STUDIES:
        raise InputError(f"there is no figure {args.number}; choose one of {', '.join(STUDIES)}")
    if not args.data and args.number != "5.3":
        raise InputError(f"figure {args.number} needs DATA, before the flags")
    material, jobs = sweep_flags.material(args, args.data), sweep_flags.jobs(args)
    drawing = Drawing.plan(args.number, material)
    sweep(list(drawing.experiments.values()), material.home, jobs)
    drawn = drawing.draw()
    print(f"{drawing.title}\nPicture: {drawn.picture.absolute()}")
    print(f"Numbers: {drawn.picture.with_suffix('.json').absolute()}")
    if drawn.missing:
        print(f"Left out, because their runs failed: {', '.join(drawn.missing)}")
    return 1 if drawn.missing else 0
