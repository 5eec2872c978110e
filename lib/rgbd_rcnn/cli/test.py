import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags

ALL_DETECTIONS = 10**6


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_device(parser)
    flags.add_dataset(parser)
    parser.add_argument("--output", type=Path, metavar="DIR", help="default: a folder beside the weights")
    flags.add_json(parser)
    flags.add_wait(parser)
    parser.add_argument(
        "--num_dets",
        action=flags.AsSetting,
        const="TEST.MAX_DETECTIONS",
        type=detection_limit,
        metavar="N",
        help="the most detections for one image; 0 is all (default: TEST.MAX_DETECTIONS)",
    )
    parser.add_argument("--vis", action="store_true", help="draw each frame's detections into pictures/")
    parser.add_argument("--comp", action="store_true", help="no effect: the results file is always kept")


def detection_limit(text: str) -> int:
    return int(text) if int(text) > 0 else ALL_DETECTIONS


def run(args: Namespace) -> None:
    from rgbd_rcnn.cli.printing import print_scores
    from rgbd_rcnn.datasets.dataset import open_dataset
    from rgbd_rcnn.engine.detector import Detector
    from rgbd_rcnn.engine.pictures import draw_all
    from rgbd_rcnn.engine.run import wait_for_weights
    from rgbd_rcnn.engine.testing import assess, usual_output
    from rgbd_rcnn.evaluation.results_file import read_results

    dataset = open_dataset(args.imdb)
    if args.wait:
        wait_for_weights(args.net)
    detector = Detector.load_2d(args.net, args.gpu, args.cpu, args.prototxt, args.cfg, args.set)
    output = args.output or usual_output(args.net, dataset)
    scores, metrics = assess(detector, dataset, output)
    if args.vis:
        draw_all(dataset.frames, read_results(output / "detections.json", dataset), output / "pictures")
    if args.json:
        print(json.dumps(metrics))
    else:
        print_scores(scores)
        print(f"Report: {(output / 'report.html').absolute()}")
