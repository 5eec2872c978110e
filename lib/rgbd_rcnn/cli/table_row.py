from argparse import ArgumentParser, Namespace

from rgbd_rcnn.cli import row_flags
from rgbd_rcnn.reproducing.rows import ALL_ROWS, USUAL_HOME


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("row", choices=ALL_ROWS, metavar="ROW", help=", ".join(ALL_ROWS))
    parser.add_argument("data", metavar="DATA", help=row_flags.DATA_HELP)
    row_flags.add_arguments(parser, f"for the model and metrics.json (default: under {USUAL_HOME}/)")


def run(args: Namespace) -> None:
    from rgbd_rcnn.reproducing.experiment import Experiment
    from rgbd_rcnn.reproducing.halves import Halves

    flags = row_flags.request(args, args.data)
    experiment = Experiment(ALL_ROWS[args.row], Halves.open(args.data), args.net, flags)
    folder = args.output or experiment.folder_in(USUAL_HOME)
    score = experiment.complete(folder, args.gpu, args.cpu)
    print(f"Model and report: {folder.absolute()}")
    line = f"{args.row}: mAP {score:.4f} on {len(experiment.data.testing.frames)} frames"
    if (published := experiment.thesis_score) is not None:
        line += f"; the thesis has {published:.3f}{', without your --cfg or --set' if args.cfg or args.set else ''}"
    print(line)
