import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags
from rgbd_rcnn.errors import InputError, blaming


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_device(parser)
    parser.add_argument("colour", type=Path, metavar="COLOUR", help="a picture")
    parser.add_argument("depth", type=Path, nargs="?", metavar="DEPTH", help="its aligned depth image")
    parser.add_argument(
        "--camera", type=Path, metavar="FILE", help="intrinsics: nine numbers, camera.json or camera.yml"
    )
    parser.add_argument(
        "--threshold", type=flags.fraction, metavar="SCORE", help="default: 0.5, or with --json all detections"
    )
    parser.add_argument("--output", type=Path, metavar="PICTURE", help="draw the detections into this .png or .jpg")
    flags.add_json(parser)


def run(args: Namespace) -> None:
    from PIL import Image

    from rgbd_rcnn.datasets.images import read_colour, read_depth
    from rgbd_rcnn.datasets.single import stated_camera
    from rgbd_rcnn.depth.channels import NEED_CAMERA
    from rgbd_rcnn.engine.detector import Detector
    from rgbd_rcnn.evaluation.results_file import as_rows
    from rgbd_rcnn.report.drawing import draw_frame

    if args.output and args.output.resolve() in [path.resolve() for path in (args.colour, args.depth) if path]:
        raise InputError(f"{args.output}: is one of the inputs. Choose another --output.")
    colour, depth_mm, camera = read_colour(args.colour), None, None
    if args.depth:
        size = colour.shape[1], colour.shape[0]
        camera, mm_per_unit = stated_camera(args.depth, args.camera, size)
        depth_mm = read_depth(args.depth, mm_per_unit, size)
    detector = Detector.load(
        args.net, gpu=args.gpu, cpu=args.cpu, prototxt=args.prototxt, config=args.cfg, overrides=args.set
    )
    if args.depth and camera is None and set(detector.channels) & set(NEED_CAMERA):
        raise InputError(f"{args.net}: reads {'+'.join(detector.channels)}, so give the intrinsics with --camera")
    try:
        found = detector.detect(colour, depth_mm, camera)
    except InputError as error:
        raise InputError(f"{args.depth or args.colour}: {error}") from error

    shown = found.above(0.5 if args.threshold is None else args.threshold)
    if args.output:
        with blaming(args.output, ValueError):
            Image.fromarray(draw_frame(colour, depth_mm, shown)).save(args.output)
    if args.json:
        print(json.dumps(as_rows(found if args.threshold is None else shown)))
        return
    for label, score, box in zip(shown.labels, shown.scores, shown.boxes, strict=True):
        print("{}  {:.2f}  x {:.0f} to {:.0f}, y {:.0f} to {:.0f}".format(label, score, *box[[0, 2, 1, 3]]))
    print(f"Objects found: {len(shown)}")
