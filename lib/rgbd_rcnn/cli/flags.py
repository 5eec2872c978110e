"""Flags that several commands share."""

import json
import math
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

DATA_2D, DATA_3D = "a COCO, YOLO, VOC, BOP, SIXD, LINEMOD or SUN RGB-D", "a SUN RGB-D, BOP or SIXD"
CHANNELS_HELP = "rgb, gray, raw, filled, nearest, relief, normals, hha or table_hha, joined by +"
STRATEGY_HELP = "non-colour weights are 1: the colour weights' mean, 2: random; 3: conv1 is random; 4: all is random"
WEIGHTS_HELP = "a .caffemodel, a .safetensors file or a Hugging Face name (default: ImageNet's)"


class AsSetting(Action):
    """A flag that stands for `--set` with the key `const`."""

    def __call__(self, parser: ArgumentParser, args: Namespace, value: Any, flag: str | None = None) -> None:
        args.set = [self.const, json.dumps(value, ensure_ascii=False), *args.set]


def add_dataset(parser: ArgumentParser, kinds: str = DATA_2D) -> None:
    parser.add_argument(
        "--imdb",
        required=True,
        metavar="DATA",
        help=f"{kinds} folder, optionally with :SPLIT, :half1, :SPLIT/half2 or :LIST.txt; join several with +",
    )


def add_depth_scale(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--depth-scale",
        type=positive_number,
        metavar="MM",
        help="millimetres per stored unit (default: the data set's; else 1 for integers and 1000 for floats)",
    )


def add_device(parser: ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--gpu", type=whole_number, metavar="ID", help="use this card (default: card 0, if usable)")
    group.add_argument("--cpu", action="store_true", help="use the CPU")


def add_settings(parser: ArgumentParser) -> None:
    parser.add_argument("--cfg", type=Path, metavar="YML", help="a config file")
    parser.add_argument(
        "--set", nargs="+", action="extend", default=[], metavar="KEY VALUE", help="settings, applied after --cfg"
    )


def add_model(parser: ArgumentParser, kinds: str = "a run folder, a .caffemodel or an .onnx file") -> None:
    parser.add_argument("--net", required=True, type=Path, metavar="RUN", help=kinds)
    parser.add_argument(
        "--def", dest="prototxt", type=Path, metavar="PROTOTXT", help="default: the run's test.prototxt"
    )
    add_settings(parser)
    parser.add_argument(
        "--classes",
        action=AsSetting,
        const="CLASSES",
        metavar="NAMES",
        help="a py-faster-rcnn model's classes, joined by commas or in a .txt file (default: VOC's or COCO's)",
    )


def add_wait(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--wait", nargs="?", type=truth, const=True, default=False, metavar="BOOL", help="wait until the weights exist"
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value and nothing else")


def whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise ArgumentTypeError(f"'{text}' is not a whole number from 0 to {2**31 - 1}")
    return int(text)


def truth(text: str) -> bool:
    if text.lower() not in ("true", "1", "false", "0", ""):
        raise ArgumentTypeError(f"'{text}' is neither True nor False")
    return text.lower() in ("true", "1")


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"'{text}' is not from 0 to 1")
    return float(text)


def positive_number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"'{text}' is not above 0")
    return float(text)
