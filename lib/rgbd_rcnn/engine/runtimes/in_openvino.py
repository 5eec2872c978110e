"""Detecting with OpenVINO, on the CPU."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.utils import Extractor

from rgbd_rcnn.engine.model import Ranges
from rgbd_rcnn.engine.runtimes import Found, net_inputs
from rgbd_rcnn.engine.runtimes.quantising import quantised

# Importing OpenVINO reports to its makers, unless this module cannot be found.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

from openvino import Core, opset13  # noqa: E402


class OpenVinoRuntime:
    """The graph runs in two parts, because few bits suit the convolutions but cannot hold a box's coordinates."""

    def __init__(self, graph: onnx.ModelProto, precision: str, ranges: Ranges | None) -> None:
        """Where `precision` is not to be had, the next finer one is taken."""
        self._core = Core()
        abilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        if precision == "int8" and not (ranges and "INT8" in abilities and not _has_amx()):
            precision = "bfloat16"
        if precision == "bfloat16" and "BF16" not in abilities:
            precision = "float32"
        self.name = f"OpenVINO, {precision}"
        parts, maps = Extractor(graph), [value.name for value in graph.graph.value_info]
        front = parts.extract_model(["data"], maps)
        if precision == "int8" and ranges:
            front = quantised(front, ranges)
        back = parts.extract_model([*maps, "im_info", "image_size"], ["boxes", "scores", "classes"])
        trunk, rest = (self._core.read_model(part.SerializeToString()) for part in (front, back))
        rest.reshape({name: output.partial_shape for name, output in zip(maps, trunk.outputs, strict=True)})
        _align_with_channels_last(rest)
        self._trunk = self._compiled(trunk, "bf16" if precision == "bfloat16" else "f32")
        self._rest = self._compiled(rest, "f32")

    def __call__(self, blob: np.ndarray, scale: float, size: tuple[int, int]) -> Found:
        inputs = net_inputs(blob, scale)
        maps = self._trunk.infer([inputs["data"]], share_inputs=True, share_outputs=True).to_tuple()
        rest = [*maps, inputs["im_info"], np.array(size, np.float32)]
        boxes, scores, classes = self._rest.infer(rest, share_inputs=True).to_tuple()
        return boxes, scores, classes

    def _compiled(self, part: Any, precision: str) -> Any:
        return self._core.compile_model(part, "CPU", {"INFERENCE_PRECISION_HINT": precision}).create_infer_request()


def _has_amx() -> bool:
    """With AMX, OpenVINO may crash in an 8-bit net whose pictures have no fixed size."""
    return sys.platform == "linux" and "amx_int8" in Path("/proc/cpuinfo").read_text()


def _align_with_channels_last(part: Any) -> None:
    """RoIAlign is five times quicker in the layout that a convolution leaves, so it gets one that changes nothing."""
    for node in part.get_ops():
        if node.get_type_name() == "ROIAlign":
            features = node.input_value(0)
            same = np.eye(features.partial_shape[1].get_length(), dtype=np.float32)[..., None, None]
            convolved = opset13.convolution(features, same, [1, 1], [0, 0], [0, 0], [1, 1])
            node.input(0).replace_source_output(convolved.output(0))
