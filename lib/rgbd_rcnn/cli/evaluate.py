import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from rgbd_rcnn.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("detections", type=Path, metavar="DETECTIONS.json", help="in BOP's result format")
    flags.add_dataset(parser)
    parser.add_argument("--protocol", choices=("thesis", "bop", "voc"), default="thesis", help="default: thesis")
    flags.add_json(parser)


def run(args: Namespace) -> None:
    from rgbd_rcnn.cli.printing import print_metrics, print_scores
    from rgbd_rcnn.datasets.dataset import open_dataset
    from rgbd_rcnn.evaluation import bop, voc
    from rgbd_rcnn.evaluation.results_file import read_results
    from rgbd_rcnn.evaluation.thesis import score

    dataset = open_dataset(args.imdb)
    dataset.require_distinct_ids()
    path = args.detections / "detections.json" if args.detections.is_dir() else args.detections
    detections = read_results(path, dataset)
    if args.protocol == "thesis" and not args.json:
        print_scores(score(dataset.frames, detections))
        return
    protocols: dict[str, Callable] = {
        "thesis": lambda *given: score(*given).as_json(),
        "bop": bop.metrics,
        "voc": voc.metrics,
    }
    metrics = protocols[args.protocol](dataset.frames, detections)
    if args.json:
        print(json.dumps(metrics))
    else:
        print_metrics(metrics)
