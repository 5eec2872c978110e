"""The flags that rendering and compositing share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="the data set to make or add to")
    camera = parser.add_mutually_exclusive_group()
    camera.add_argument("--camera", type=Path, metavar="FILE", help="a BOP camera.json or a SIXD camera.yml")
    camera.add_argument(
        "--size", type=_size, default=(640, 480), metavar="WxH", help="for a Kinect-like camera (default: 640x480)"
    )
    parser.add_argument(
        "--frames", type=int, metavar="N", help="default: 1500, or fewer above 640x480; 200 plain or lone ones"
    )
    parser.add_argument("--split", default="train", metavar="NAME", help="the new split's name (default: train)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="mixed with the split's name (default: 0)")
    parser.add_argument(
        "--objects",
        type=int,
        nargs=2,
        metavar=("MIN", "MAX"),
        help="labelled objects in a frame (default: 14 24, or 3 6 in plain scenes)",
    )
    parser.add_argument(
        "--distance",
        type=float,
        nargs=2,
        metavar=("NEAR", "FAR"),
        help="from the camera to the middle of the scene, in mm (default: to suit the objects' size)",
    )
    parser.add_argument("--backgrounds", type=Path, metavar="DIR", help="pictures without your objects in them")


def options(args: Namespace) -> dict[str, Any]:
    names = "frames", "split", "seed", "size", "camera", "objects", "distance", "backgrounds"
    return {name: getattr(args, name) for name in names}


def announce(verb: str, count: int, args: Namespace) -> None:
    print(f"{verb} {count} frame{'s' * (count != 1)} into {args.output / args.split}")


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)x(\d+)", text, re.IGNORECASE)
    if match is None:
        raise ArgumentTypeError(f"expected a width and a height such as 640x480, not {text!r}")
    return int(match[1]), int(match[2])
