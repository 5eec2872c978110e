import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_device(parser)
    flags.add_dataset(parser)
    parser.add_argument("--output", type=Path, metavar="DIR", help="default: a folder beside the weights")
    flags.add_json(parser)


def run(args: Namespace) -> None:
    from rgbd_rcnn.cli.printing import print_scores
    from rgbd_rcnn.datasets.dataset import open_dataset
    from rgbd_rcnn.engine.detector import Detector
    from rgbd_rcnn.engine.testing import assess, usual_output

    dataset = open_dataset(args.imdb)
    detector = Detector.load(
        args.net, gpu=args.gpu, cpu=args.cpu, prototxt=args.prototxt, config=args.cfg, overrides=args.set
    )
    output = args.output or usual_output(args.net, dataset)
    scores, metrics = assess(detector, dataset, output)
    if args.json:
        print(json.dumps(metrics))
    else:
        print_scores(scores)
        print(f"Report: {(output / 'report.html').absolute()}")
