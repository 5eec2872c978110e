import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rgbd_rcnn.cli import flags
from rgbd_rcnn.errors import InputError, blaming

if TYPE_CHECKING:
    from rgbd_rcnn.datasets.single import Calibrations, Shot
    from rgbd_rcnn.engine.detector import Detector
    from rgbd_rcnn.evaluation.detections import Detections

USUAL_THRESHOLD = 0.5


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_device(parser)
    parser.add_argument("colour", type=Path, metavar="COLOUR", help="a picture, or a folder of them")
    parser.add_argument(
        "depth",
        type=Path,
        nargs="?",
        metavar="DEPTH",
        help="its aligned depth image, or a folder of them (default: the `depth` folder beside a folder of pictures)",
    )
    parser.add_argument(
        "--camera", type=Path, metavar="FILE", help="intrinsics: nine numbers, camera.json or camera.yml"
    )
    parser.add_argument(
        "--threshold", type=flags.fraction, metavar="SCORE", help="default: 0.5, or with --json all detections"
    )
    parser.add_argument(
        "--output", type=Path, metavar="PICTURE", help="draw into this .png or .jpg; for a folder, into this folder"
    )
    flags.add_json(parser)


def run(args: Namespace) -> None:
    from rgbd_rcnn.datasets.single import Calibrations, Shot, shots_in
    from rgbd_rcnn.depth.channels import depth_channels
    from rgbd_rcnn.engine.detector import Detector
    from rgbd_rcnn.evaluation.results_file import as_rows

    detector = Detector.load(
        args.net, gpu=args.gpu, cpu=args.cpu, prototxt=args.prototxt, config=args.cfg, overrides=args.set
    )
    if is_folder := args.colour.is_dir():
        shots = shots_in(args.colour, args.depth, with_depth=bool(args.depth or depth_channels(detector.channels)))
    else:
        shots = [Shot("", args.colour, args.depth)]
    inputs = [path for shot in shots for path in (shot.colour, shot.depth) if path]
    if args.output and args.output.resolve() in {(path.parent if is_folder else path).resolve() for path in inputs}:
        raise InputError(f"{args.output}: is one of the inputs. Choose another --output.")

    calibrations, rows, count = Calibrations(args.camera), [], 0
    for shot in shots:
        drawing = args.output / f"{shot.name}.jpg" if args.output and is_folder else args.output
        found, shown = _detect(detector, shot, calibrations, drawing, args)
        count += len(shown)
        if args.json:
            frame = {"image_id": shot.name} if is_folder else {}
            rows += [frame | row for row in as_rows(found if args.threshold is None else shown)]
        else:
            _print(shown, f"{shot.name}  " if is_folder else "")
    if args.json:
        print(json.dumps(rows))
    else:
        print(f"Objects found: {count}" + (f". Frames: {len(shots)}" if is_folder else ""))


def _detect(
    detector: "Detector", shot: "Shot", calibrations: "Calibrations", drawing: Path | None, args: Namespace
) -> tuple["Detections", "Detections"]:
    """All the detections, and those above the threshold."""
    from PIL import Image

    from rgbd_rcnn.datasets.images import read_colour, read_depth
    from rgbd_rcnn.depth.channels import NEED_CAMERA
    from rgbd_rcnn.report.drawing import draw_frame

    colour, depth_mm, camera = read_colour(shot.colour), None, None
    if shot.depth:
        size = colour.shape[1], colour.shape[0]
        camera, mm_per_unit = calibrations.of(shot.depth, size)
        depth_mm = read_depth(shot.depth, detector.model.depth_scale([mm_per_unit], shot.depth) or mm_per_unit, size)
        if camera is None and set(detector.channels) & set(NEED_CAMERA):
            raise InputError(f"{args.net}: reads {'+'.join(detector.channels)}, so give the intrinsics with --camera")
    try:
        found = detector.detect(colour, depth_mm, camera)
    except InputError as error:
        raise InputError(f"{shot.depth or shot.colour}: {error}") from error
    shown = found.above(USUAL_THRESHOLD if args.threshold is None else args.threshold)
    if drawing:
        with blaming(drawing, ValueError):
            drawing.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(draw_frame(colour, depth_mm, shown)).save(drawing)
    return found, shown


def _print(shown: "Detections", prefix: str) -> None:
    for label, score, box in zip(shown.labels, shown.scores, shown.boxes, strict=True):
        print("{}{}  {:.2f}  x {:.0f} to {:.0f}, y {:.0f} to {:.0f}".format(prefix, label, score, *box[[0, 2, 1, 3]]))
