from argparse import ArgumentParser, Namespace
from pathlib import Path

from rgbd_rcnn.cli import flags
from rgbd_rcnn.errors import InputError, blaming


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser, "a run folder, or a .caffemodel")
    parser.add_argument("--output", type=Path, metavar="FILE.onnx", help="default: beside the weights")


def run(args: Namespace) -> None:
    from rgbd_rcnn.engine.runtimes.choosing import require_installed

    require_installed("onnx")
    from rgbd_rcnn.engine.exported import Exported
    from rgbd_rcnn.engine.trained import Trained

    trained = Trained.open(args.net, args.prototxt, args.cfg, args.set)
    output = args.output or Path(trained.weights.source).with_suffix(".onnx")
    if output.suffix.lower() != ".onnx":
        raise InputError(f"{output}: the name must end in .onnx")
    if output.exists():
        raise InputError(f"{output}: already exists. Choose another --output, or delete it.")
    with blaming(args.net, LookupError):
        Exported(trained.model, trained.as_onnx()).save(output)
    print(f"Model: {output}")
