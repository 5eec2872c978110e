import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("detections", type=Path, metavar="DETECTIONS.json", help="in BOP's result format")
    flags.add_dataset(parser)
    parser.add_argument("--protocol", choices=("thesis",), default="thesis", help="how to score")
    flags.add_json(parser)


def run(args: Namespace) -> None:
    from rgbd_rcnn.cli.printing import print_scores
    from rgbd_rcnn.datasets.dataset import open_dataset
    from rgbd_rcnn.evaluation.results_file import read_results
    from rgbd_rcnn.evaluation.thesis import score

    dataset = open_dataset(args.imdb)
    dataset.require_distinct_ids()
    path = args.detections / "detections.json" if args.detections.is_dir() else args.detections
    scores = score(dataset.frames, read_results(path, dataset))
    if args.json:
        print(json.dumps(scores.as_json()))
    else:
        print_scores(scores)
