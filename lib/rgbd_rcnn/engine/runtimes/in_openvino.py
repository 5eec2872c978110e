"""Detecting with OpenVINO, on the CPU."""

import sys
from typing import Any

import numpy as np
import onnx
from onnx.utils import Extractor

from rgbd_rcnn.engine.runtimes import Found, net_inputs

# Importing OpenVINO reports to its makers, unless this module cannot be found.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402


class OpenVinoRuntime:
    """The graph runs in two parts, because bfloat16 suits the convolutions but cannot hold a box's coordinates."""

    def __init__(self, graph: onnx.ModelProto, bfloat16: bool) -> None:
        self._core = openvino.Core()
        bfloat16 = bfloat16 and "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.name = f"OpenVINO, {'bfloat16' if bfloat16 else 'float32'}"
        parts, self._maps = Extractor(graph), [value.name for value in graph.graph.value_info]
        self._trunk = self._compiled(parts.extract_model(["data"], self._maps), "bf16" if bfloat16 else "f32")
        rest = parts.extract_model([*self._maps, "im_info", "image_size"], ["boxes", "scores", "classes"])
        self._rest = self._compiled(rest, "f32")

    def __call__(self, blob: np.ndarray, scale: float, size: tuple[int, int]) -> Found:
        inputs = net_inputs(blob, scale)
        maps = self._trunk.infer([inputs["data"]], share_inputs=True, share_outputs=True).to_tuple()
        rest = [*maps, inputs["im_info"], np.array(size, np.float32)]
        boxes, scores, classes = self._rest.infer(rest, share_inputs=True).to_tuple()
        return boxes, scores, classes

    def _compiled(self, part: onnx.ModelProto, precision: str) -> Any:
        model = self._core.read_model(part.SerializeToString())
        return self._core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": precision}).create_infer_request()
