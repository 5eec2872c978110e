"""Reading, searching and writing Caffe's text files."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from google.protobuf import text_format

from rgbd_rcnn import layers
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import read_text
from rgbd_rcnn.layers.pycaffe import caffe, caffe_pb2
from rgbd_rcnn.nets.dialect import as_stock
from rgbd_rcnn.nets.schema import fork_message
from rgbd_rcnn.settings import parse_yaml
from rgbd_rcnn.shipped import locate

Net = Any
Solver = Any
LayerSpec = Any

LAYER_MODULE = "rgbd_rcnn.layers"
CONVOLUTIONS = ("Convolution", "Deconvolution")
INPUT_SCALE = "input_scale"
SLICE, DEPTH_BRANCH = "colour_and_depth", "depth_"
"""In a net with two branches, the layer that parts the channels, and the prefix of the second branch's layers."""


def read_net(path: Path) -> Net:
    """A stock net, from a file in our dialect or in py-faster-rcnn's."""
    with blaming(path, ValueError):
        net = as_stock(_parse(path, fork_message()()))
    known_types, blobs = set(caffe.layer_type_list()), set()
    if not net.layer:
        raise InputError(f"{path}: has no `layer` entries")
    for layer in net.layer:
        source = f"{path}, layer {layer.name}"
        if layer.type not in known_types:
            raise InputError(f"{source}: Caffe has no layer type '{layer.type}'")
        if missing := [bottom for bottom in layer.bottom if bottom not in blobs]:
            raise InputError(f"{source}: no earlier layer has the top '{missing[0]}'")
        if layer.python_param.module == LAYER_MODULE:
            if layer.python_param.layer not in layers.__all__:
                raise InputError(f"{source}: {LAYER_MODULE} has no '{layer.python_param.layer}'")
            with blaming(f"{source}, param_str", yaml.YAMLError, ValueError, TypeError):
                _check_options(layer)
            set_options(layer)
        blobs.update(layer.top)
    return net


def _check_options(layer: LayerSpec) -> None:
    kind, options = getattr(layers, layer.python_param.layer), options_of(layer)
    if unknown := [name for name in options if name not in kind.known_options]:
        raise ValueError(f"has no option '{unknown[0]}'; it takes {', '.join(kind.known_options)}")
    if missing := [name for name in kind.required_options if name not in options]:
        raise ValueError(f"{missing[0]} is missing")
    for name, value in options.items():
        if not _is_numeric(value):
            raise ValueError(f"{name} must be a number or a list of numbers, not {value!r}")


def _is_numeric(value: object) -> bool:
    return all(map(_is_numeric, value)) if isinstance(value, list) else isinstance(value, int | float)


def read_solver(path: Path) -> tuple[Solver, Path]:
    """The solver, and its net's file: from the working folder as in Caffe, else from the solver's or one above."""
    solver = _parse(path, caffe_pb2.SolverParameter())
    if not (named := solver.train_net or solver.net):
        raise InputError(f"{path}: names no `train_net`")
    for folder in (Path(), *path.absolute().parents):
        if (folder / named).is_file():
            return solver, folder / named
    try:
        return solver, locate(Path(named))
    except InputError:
        raise InputError(f"{path}: its net {named} does not exist") from None


def _parse(path: Path, message: Any) -> Any:
    with blaming(path, text_format.ParseError):
        return text_format.Parse(read_text(path), message)


def as_text(message: Any) -> str:
    return text_format.MessageToString(message)


def as_param_str(options: Mapping[str, Any]) -> str:
    plain = {key: list(value) if isinstance(value, tuple) else value for key, value in options.items()}
    return yaml.safe_dump(plain, default_flow_style=True, sort_keys=False, width=10**6).strip()


def options_of(layer: LayerSpec) -> dict[str, Any]:
    return dict(parse_yaml(layer.python_param.param_str) or {})


def set_options(layer: LayerSpec, **options: Any) -> None:
    layer.python_param.param_str = as_param_str(options_of(layer) | options)


def python_layer(net: Net, kind: str) -> LayerSpec:
    return _first(net, f"{kind} from {LAYER_MODULE}", lambda layer: is_ours(layer, kind))


def is_ours(layer: LayerSpec, kind: str) -> bool:
    return (layer.python_param.module, layer.python_param.layer) == (LAYER_MODULE, kind)


def has_filler(layer: LayerSpec) -> bool:
    if layer.type in CONVOLUTIONS:
        return layer.convolution_param.HasField("weight_filler")
    if layer.type == "InnerProduct":
        return layer.inner_product_param.HasField("weight_filler")
    return layer.name != INPUT_SCALE


def producer(net: Net, blob: str) -> LayerSpec:
    return _first(net, f"layer that makes '{blob}'", lambda layer: blob in layer.top)


def consumer(net: Net, blob: str) -> LayerSpec:
    return _first(net, f"layer that takes '{blob}'", lambda layer: blob in layer.bottom and layer.type != "Accuracy")


def first_convolution(net: Net) -> LayerSpec:
    return _first(net, "Convolution layer", lambda layer: layer.type == "Convolution")


def _first(net: Net, description: str, test: Any) -> LayerSpec:
    for layer in net.layer:
        if test(layer):
            return layer
    raise LookupError(f"the net has no {description}")


def upstream(net: Net, ends: Sequence[LayerSpec]) -> list[LayerSpec]:
    """The layers `ends`, and those that they depend on, in the net's order."""
    kept, wanted = [], set[str]()
    for layer in reversed(net.layer):
        if layer in ends or wanted.intersection(layer.top):
            kept.append(layer)
            wanted.update(layer.bottom)
    return kept[::-1]


def insert_before(net: Net, anchor: LayerSpec, layer: LayerSpec) -> None:
    net.layer.insert(list(net.layer).index(anchor), copy.deepcopy(layer))
