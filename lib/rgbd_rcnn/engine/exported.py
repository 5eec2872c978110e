"""A detector in one ONNX file, which needs no Caffe. The model's description is JSON in the file's metadata."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from rgbd_rcnn.engine.model import Model
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import write_atomically

FORMAT_VERSION = 1
METADATA_KEY = "rgbd_rcnn"
OUTSIDE_THE_GRAPH = ("scales", "max_size", "use_sizes", "runtime", "precision")


@dataclass(frozen=True)
class Exported:
    model: Model
    graph: onnx.ModelProto

    @classmethod
    def open(cls, path: Path, config: Path | None = None, overrides: Sequence[str] = ()) -> Exported:
        with blaming(path):
            content = path.read_bytes()
        with blaming(f"{path} is damaged, or was not made by export_net.py", DecodeError, KeyError, ValueError):
            graph = onnx.load_from_string(content)
            notes = json.loads({entry.key: entry.value for entry in graph.metadata_props}[METADATA_KEY])
            if notes["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: is in format {notes['format_version']}; upgrade rgbd-rcnn to open it")
        stored = Model.from_json(notes, path)
        model = stored.for_testing(config, overrides)
        for name, value in model.settings.test:
            if name not in OUTSIDE_THE_GRAPH and value != getattr(stored.settings.test, name):
                raise InputError(
                    f"{path}: TEST.{name.upper()} is part of its graph. Export it again with that setting."
                )
        return cls(model, graph)

    def save(self, path: Path) -> None:
        notes = {"format_version": FORMAT_VERSION, **self.model.as_json()}
        onnx.helper.set_model_props(self.graph, {METADATA_KEY: json.dumps(notes)})
        write_atomically(path, self.graph.SerializeToString())

    @property
    def first_filters(self) -> np.ndarray:
        name = next(node.input[1] for node in self.graph.graph.node if node.op_type == "Conv")
        return next(numpy_helper.to_array(values) for values in self.graph.graph.initializer if values.name == name)
