import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rgbd_rcnn.cli import flags
from rgbd_rcnn.errors import InputError, blaming

if TYPE_CHECKING:
    from rgbd_rcnn.datasets.single import Calibrations, Shot
    from rgbd_rcnn.engine.detector import Detector
    from rgbd_rcnn.engine.sliding.detector import Detector3D
    from rgbd_rcnn.evaluation.detections import Detections

USUAL_THRESHOLD = 0.5


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_device(parser)
    parser.add_argument(
        "colour", type=Path, metavar="COLOUR", help="a picture, a folder of them, or a SUN RGB-D frame's folder"
    )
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
    from rgbd_rcnn.datasets.single import Calibrations, shots_in, single_shot
    from rgbd_rcnn.depth.channels import depth_channels
    from rgbd_rcnn.engine.detector import Detector
    from rgbd_rcnn.evaluation.results_file import as_rows

    detector = Detector.load(
        args.net, gpu=args.gpu, cpu=args.cpu, prototxt=args.prototxt, config=args.cfg, overrides=args.set
    )
    if is_folder := args.colour.is_dir():
        shots = shots_in(args.colour, args.depth, with_depth=bool(args.depth or depth_channels(detector.channels)))
        is_folder = not shots[0].room
    else:
        shots = [single_shot(args.colour, args.depth)]
    inputs = [path for shot in shots for path in (shot.colour, shot.depth) if path]
    if args.output and args.output.resolve() in {(path.parent if is_folder else path).resolve() for path in inputs}:
        raise InputError(f"{args.output}: is one of the inputs. Choose another --output.")

    calibrations, rows, count = Calibrations(args.camera), [], 0
    for shot in shots:
        drawing = args.output / f"{shot.name}.jpg" if args.output and is_folder else args.output
        found, shown = _detect(detector, shot, calibrations, drawing, args)
        count += len(shown)
        if args.json:
            frame: dict[str, object] = {"image_id": shot.name} if is_folder else {}
            frame |= {} if found.tilt is None else {"tilt": found.tilt.round(6).tolist()}
            rows += [frame | row for row in as_rows(found if args.threshold is None else shown)]
        else:
            _print(shown, f"{shot.name}  " if is_folder else "")
    if args.json:
        print(json.dumps(rows))
    else:
        print(f"Objects found: {count}" + (f". Frames: {len(shots)}" if is_folder else ""))


def _detect(
    detector: Detector | Detector3D, shot: Shot, calibrations: Calibrations, drawing: Path | None, args: Namespace
) -> tuple[Detections, Detections]:
    """All the detections, and those above the threshold."""
    from PIL import Image

    from rgbd_rcnn.datasets.images import read_colour
    from rgbd_rcnn.depth.channels import NEED_CAMERA
    from rgbd_rcnn.depth.cloud import Cloud
    from rgbd_rcnn.engine.detector import Detector
    from rgbd_rcnn.report.drawing import draw_frame
    from rgbd_rcnn.report.solid_drawing import draw_solids

    colour = read_colour(shot.colour)
    depth_mm, camera, tilt = calibrations.read(shot, (colour.shape[1], colour.shape[0]), detector.model.depth_scale)
    if (
        shot.depth
        and camera is None
        and (not isinstance(detector, Detector) or set(detector.channels) & set(NEED_CAMERA))
    ):
        raise InputError(f"{args.net}: needs the intrinsics of {shot.colour}, so give them with --camera")
    try:
        if isinstance(detector, Detector):
            found = detector.detect(colour, depth_mm, camera)
        else:
            cloud = detector.cloud(colour, depth_mm, camera, None if tilt is None else tilt[2])
            cloud = cloud if tilt is None else Cloud(cloud.depth_mm, cloud.camera, tilt)
            found = detector.detect_in(cloud, colour)[0]
    except InputError as error:
        raise InputError(f"{shot.depth or shot.colour}: {error}") from error
    shown = found.above(USUAL_THRESHOLD if args.threshold is None else args.threshold)
    if drawing:
        picture = draw_frame(colour, depth_mm, shown) if found.tilt is None else draw_solids(colour, cloud, shown)
        with blaming(drawing, ValueError):
            drawing.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(drawing)
    return found, shown


def _print(shown: Detections, prefix: str) -> None:
    flat = "x {0:.0f} to {2:.0f}, y {1:.0f} to {3:.0f}"
    solid = "centre {:.3f} {:.3f} {:.3f} m, size {:.3f} {:.3f} {:.3f} m, yaw {:.2f}"
    for label, score, box in zip(shown.labels, shown.scores, shown.boxes, strict=True):
        print(f"{prefix}{label}  {score:.2f}  {(flat if len(box) == 4 else solid).format(*box)}")
