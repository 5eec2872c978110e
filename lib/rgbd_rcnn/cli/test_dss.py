import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--net", required=True, type=Path, metavar="RUN", help="from train_dss.py; or a 2D run, for the baseline"
    )
    flags.add_dataset(parser, flags.DATA_3D)
    parser.add_argument("--output", type=Path, metavar="DIR", help="default: a folder beside the weights")
    flags.add_settings(parser)
    flags.add_device(parser)
    flags.add_json(parser)


def run(args: Namespace) -> None:
    from rgbd_rcnn.cli.printing import print_scores
    from rgbd_rcnn.datasets.dataset import open_dataset
    from rgbd_rcnn.engine.detector import Detector
    from rgbd_rcnn.engine.sliding.testing import assess
    from rgbd_rcnn.engine.testing import usual_output

    dataset = open_dataset(args.imdb)
    detector = Detector.load(args.net, gpu=args.gpu, cpu=args.cpu, config=args.cfg, overrides=args.set)
    output = args.output or usual_output(args.net, dataset, "lifted" if isinstance(detector, Detector) else "test")
    scores, metrics = assess(detector, dataset, output)
    if args.json:
        print(json.dumps(metrics))
    else:
        print_scores(scores)
        print("Proposal recall {proposal_recall:.4f}, with {proposals_per_frame:.0f} a frame".format_map(metrics))
        print(f"Report: {(output / 'report.html').absolute()}")
