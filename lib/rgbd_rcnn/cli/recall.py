import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_dataset(parser)
    parser.add_argument("--rpn-file", required=True, type=Path, metavar="FILE.npz", help="from rpn_generate.py")
    parser.add_argument("--method", choices=("rpn",), help="only an RPN's proposals are read")
    parser.add_argument("--limit", type=flags.whole_number, metavar="N", help="use each frame's best N (default: all)")
    flags.add_json(parser)


def run(args: Namespace) -> None:
    from rgbd_rcnn.datasets.dataset import open_dataset
    from rgbd_rcnn.evaluation.recall import measure_recall, read_proposals

    metrics = measure_recall(open_dataset(args.imdb), read_proposals(args.rpn_file), args.limit, args.rpn_file)
    if args.json:
        print(json.dumps(metrics))
        return
    for threshold, recall in metrics["recall"].items():
        print(f"Recall at IoU {threshold}: {recall:.3f}")
    print(
        "Average recall {AR:.3f} of {objects} objects, with {proposals_per_frame:.0f} proposals a frame".format(
            **metrics
        )
    )
