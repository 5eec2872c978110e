"""`rgbd-rcnn render-scenes`."""

import argparse
import re
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="the data set to make or add to")
    parser.add_argument(
        "--models",
        type=Path,
        metavar="MESHES",
        help="a folder of PLY, OBJ or STL meshes, where obj_000005.ply is class 5 (default: five built-in parts)",
    )
    parser.add_argument("--unit", choices=["mm", "cm", "m", "in"], help="the meshes' unit (default: mm)")
    camera = parser.add_mutually_exclusive_group()
    camera.add_argument("--camera", type=Path, metavar="FILE", help="a BOP camera.json or a SIXD camera.yml")
    camera.add_argument(
        "--size", type=_size, default=(640, 480), metavar="WxH", help="for a Kinect-like camera (default: 640x480)"
    )
    parser.add_argument("--frames", type=int, default=200, metavar="N", help="how many to render (default: 200)")
    parser.add_argument("--split", default="train", metavar="NAME", help="the new split's name (default: train)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="mixed with the split's name (default: 0)")
    parser.add_argument(
        "--objects",
        type=int,
        nargs=2,
        default=(3, 6),
        metavar=("MIN", "MAX"),
        help="labelled objects in a frame (default: 3 6)",
    )


def run(args: argparse.Namespace) -> None:
    from rgbd_rcnn.scenes import render_scenes

    render_scenes(
        args.output,
        frames=args.frames,
        split=args.split,
        seed=args.seed,
        size=args.size,
        objects=tuple(args.objects),
        models=args.models,
        unit=args.unit,
        camera=args.camera,
    )
    print(f"Rendered {args.frames} frame{'s' * (args.frames != 1)} into {args.output / args.split}")


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)x(\d+)", text, re.IGNORECASE)
    if match is None:
        raise argparse.ArgumentTypeError(f"expected a width and a height such as 640x480, not {text!r}")
    return int(match[1]), int(match[2])
