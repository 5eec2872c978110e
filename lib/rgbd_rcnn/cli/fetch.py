from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    choices = parser.add_subparsers(dest="what", required=True)
    tless = choices.add_parser("tless", help="T-LESS, in BOP layout")
    tless.add_argument(
        "--split",
        choices=("test_primesense", "train_primesense"),
        default="test_primesense",
        help="default: test_primesense, which Table 7.1 uses",
    )
    tless.set_defaults(name="tless")
    linemod = choices.add_parser("linemod", help="LINEMOD's real pictures, in BOP layout")
    linemod.set_defaults(name="lm", split="test")
    imagenet = choices.add_parser("imagenet", help="a net's ImageNet weights")
    imagenet.add_argument("--net", choices=("ZF", "VGG16", "ResNet18"), default="ZF", help="default: ZF")
    for choice in (tless, linemod, imagenet):
        choice.add_argument("--from", dest="source", metavar="FILE|URL", help="your own zip or tar archive")
        choice.add_argument("--sha256", metavar="HEX", help="refuse an archive that has another checksum")
        choice.add_argument("--output", type=Path, default=Path("data"), metavar="DIR", help="default: data/")


def run(args: Namespace) -> None:
    from rgbd_rcnn.fetching.sources import Order, fetch_imagenet, fetch_split

    order = Order(args.output.resolve(), args.source, args.sha256)
    if args.what == "imagenet":
        print(f"Weights: {fetch_imagenet(args.net, order)}")
    else:
        print(f"Data: {fetch_split(args.name, args.split, order)}")
