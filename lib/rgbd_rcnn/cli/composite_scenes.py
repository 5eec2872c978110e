"""`rgbd-rcnn composite-scenes`."""

from argparse import ArgumentParser, Namespace

from rgbd_rcnn.cli import flags, scene_flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_dataset(parser, "lone objects on black: a COCO, YOLO, VOC, BOP or SIXD")
    flags.add_depth_scale(parser)
    scene_flags.add_arguments(parser)


def run(args: Namespace) -> None:
    from rgbd_rcnn.scenes.composite import composite_scenes

    count = composite_scenes(args.imdb, args.output, depth_scale=args.depth_scale, **scene_flags.options(args))
    scene_flags.announce("Composited", count, args)
