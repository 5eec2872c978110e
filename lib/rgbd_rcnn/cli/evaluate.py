import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags
from rgbd_rcnn.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("detections", type=Path, metavar="DETECTIONS.json", help="in BOP's result format")
    flags.add_dataset(parser)
    parser.add_argument(
        "--protocol", choices=("thesis", "bop", "voc", "3d"), help="default: thesis, or 3d for 3D boxes"
    )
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
    is_3d = any(found.boxes.shape[1] == 7 for found in detections.values())
    if args.protocol and is_3d != (args.protocol == "3d") and detections:
        raise InputError(
            f"{path}: holds {'3D' if is_3d else '2D'} boxes, which --protocol {args.protocol} cannot score"
        )
    if args.protocol in ("bop", "voc"):
        metrics = (bop if args.protocol == "bop" else voc).metrics(dataset.frames, detections)
        print(json.dumps(metrics)) if args.json else print_metrics(metrics)
        return
    if is_3d or args.protocol == "3d":
        from rgbd_rcnn.datasets.solids import with_solids
        from rgbd_rcnn.evaluation.solids import PROTOCOL

        scores = score(with_solids(dataset).frames, detections, PROTOCOL)
    else:
        scores = score(dataset.frames, detections)
    print(json.dumps(scores.as_json())) if args.json else print_scores(scores)
