"""Detecting with ONNX Runtime, on the CPU."""

import numpy as np
import onnx
import onnxruntime

from rgbd_rcnn.engine.runtimes import Found, net_inputs


class OnnxRuntime:
    name = "ONNX Runtime, float32"

    def __init__(self, graph: onnx.ModelProto) -> None:
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])

    def __call__(self, blob: np.ndarray, scale: float, size: tuple[int, int]) -> Found:
        inputs = net_inputs(blob, scale) | {"image_size": np.array(size, np.float32)}
        boxes, scores, classes = self._session.run(None, inputs)
        return boxes, scores, classes
