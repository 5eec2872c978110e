"""`rgbd-rcnn render-scenes`."""

import argparse
import re
from pathlib import Path
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="the data set to make or add to")
    parser.add_argument(
        "--models",
        type=Path,
        metavar="MESHES",
        help="a folder of PLY, OBJ or STL meshes, where obj_000005.ply is class 5 (default: five built-in parts)",
    )
    parser.add_argument("--unit", choices=["mm", "cm", "m", "in"], help="the meshes' unit (default: mm)")
    parser.add_argument(
        "--style",
        choices=["varied", "plain", "lone"],
        help="varied, to train for real frames; plain table tops; or lone objects on black "
        "(default: varied with --models, else plain)",
    )
    parser.add_argument("--frames", type=int, metavar="N", help="default: 200, or up to 2000 varied ones")
    add_scene_arguments(parser)


def add_scene_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags that compositing has too."""
    camera = parser.add_mutually_exclusive_group()
    camera.add_argument("--camera", type=Path, metavar="FILE", help="a BOP camera.json or a SIXD camera.yml")
    camera.add_argument(
        "--size", type=_size, default=(640, 480), metavar="WxH", help="for a Kinect-like camera (default: 640x480)"
    )
    parser.add_argument("--split", default="train", metavar="NAME", help="the new split's name (default: train)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="mixed with the split's name (default: 0)")
    parser.add_argument(
        "--objects",
        type=int,
        nargs=2,
        metavar=("MIN", "MAX"),
        help="labelled objects in a frame (default: 8 14, or 3 6 in plain scenes)",
    )
    parser.add_argument(
        "--distance",
        type=float,
        nargs=2,
        metavar=("NEAR", "FAR"),
        help="from the camera to the middle of the scene, in mm (default: to suit the objects' size)",
    )
    parser.add_argument("--backgrounds", type=Path, metavar="DIR", help="pictures without your objects in them")


def run(args: argparse.Namespace) -> None:
    from rgbd_rcnn.scenes import render_scenes

    count = render_scenes(args.output, style=args.style, models=args.models, unit=args.unit, **scene_options(args))
    print(f"Rendered {count} frame{'s' * (count != 1)} into {args.output / args.split}")


def scene_options(args: argparse.Namespace) -> dict[str, Any]:
    names = "frames", "split", "seed", "size", "camera", "objects", "distance", "backgrounds"
    return {name: getattr(args, name) for name in names}


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)x(\d+)", text, re.IGNORECASE)
    if match is None:
        raise argparse.ArgumentTypeError(f"expected a width and a height such as 640x480, not {text!r}")
    return int(match[1]), int(match[2])
