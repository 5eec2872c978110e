from argparse import ArgumentParser, Namespace

from rgbd_rcnn.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_dataset(parser)
    parser.add_argument(
        "--channels",
        default="filled",
        metavar="C",
        help="filled, nearest, normals or hha, joined by + (default: filled)",
    )
    flags.add_depth_scale(parser)
    parser.add_argument("--list", action="store_true", help="print each frame's name and its files")


def run(args: Namespace) -> None:
    from rgbd_rcnn.datasets.dataset import open_dataset
    from rgbd_rcnn.datasets.prepared import cache_folder, prepare, prepared_paths
    from rgbd_rcnn.depth.channels import parse_channels

    channels, frames = parse_channels(args.channels), open_dataset(args.imdb, args.depth_scale).frames
    written = prepare(frames, channels)
    if args.list:
        for frame in frames:
            print(frame.name, *prepared_paths(frame, channels).values(), sep="\t")
    else:
        print(f"{len(frames)} frames are ready. New files in {cache_folder()}: {written}")
