"""`rgbd-rcnn render-scenes`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import scene_flags


def add_arguments(parser: ArgumentParser) -> None:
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
    scene_flags.add_arguments(parser)


def run(args: Namespace) -> None:
    from rgbd_rcnn.scenes import render_scenes

    count = render_scenes(
        args.output, style=args.style, models=args.models, unit=args.unit, **scene_flags.options(args)
    )
    scene_flags.announce("Rendered", count, args)
