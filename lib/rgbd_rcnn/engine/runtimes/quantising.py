"""A graph's convolutions in 8 bits.

The scheme is that of Jacob et al., "Quantization and Training of Neural Networks for Efficient Integer-Arithmetic-Only
Inference".
"""

import copy
from collections import defaultdict

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from rgbd_rcnn.engine.model import Ranges

LARGEST_INPUT = 255
LARGEST_WEIGHT = 63
"""Processors without VNNI add two products in 16 bits, which larger weights would overflow."""
LEAST_STEP = 1e-12
_OUTPUT_AXES = {"Conv": 0, "ConvTranspose": 1}


def quantised(whole: onnx.ModelProto, ranges: Ranges) -> onnx.ModelProto:
    """A copy in which the convolutions that `ranges` names have rounded inputs and weights."""
    whole = copy.deepcopy(whole)
    graph = whole.graph
    convolutions = [node for node in graph.node if node.op_type in _OUTPUT_AXES and node.name in ranges]
    # Rounding before a max pool gives the same values, and lets the pool work on bytes.
    unpooled = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "MaxPool"}
    inputs = defaultdict[str, list[float]](list)
    for node in convolutions:
        inputs[unpooled.get(node.input[0], node.input[0])] += ranges[node.name]
    constants = {tensor.name: tensor for tensor in graph.initializer}
    makers = {name: _rounded_input(graph, name, min(ends), max(ends)) for name, ends in inputs.items()}
    for node in convolutions:
        makers[node.input[1]] = _rounded_weights(graph, constants[node.input[1]], _OUTPUT_AXES[node.op_type])
    nodes, rounded = [], {name: made[-1].output[0] for name, made in makers.items()}
    for node in graph.node:
        nodes += [maker for name in node.input for maker in makers.pop(name, [])]
        node.input[:] = [rounded.get(name, name) for name in node.input]
        nodes.append(copy.deepcopy(node))
    graph.ClearField("node")
    graph.node.extend(nodes)
    return whole


def _rounded_input(graph: onnx.GraphProto, name: str, low: float, high: float) -> list[NodeProto]:
    """The range is widened to hold 0, which padding needs exactly."""
    low, high = min(low, 0), max(high, 0)
    step = max((high - low) / LARGEST_INPUT, LEAST_STEP)
    grid = _constants(graph, name, step=np.array(step, np.float32), zero=np.array(round(-low / step), np.uint8))
    return [
        helper.make_node("QuantizeLinear", [name, *grid], [f"{name}_bytes"]),
        helper.make_node("DequantizeLinear", [f"{name}_bytes", *grid], [f"{name}_rounded"]),
    ]


def _rounded_weights(graph: onnx.GraphProto, tensor: onnx.TensorProto, axis: int) -> list[NodeProto]:
    """Each output has a step of its own."""
    weights = numpy_helper.to_array(tensor)
    largest = abs(weights).max(axis=(1 - axis, 2, 3), keepdims=True)
    steps = np.maximum(largest / LARGEST_WEIGHT, LEAST_STEP)
    stored = _constants(graph, tensor.name, bytes=(weights / steps).round().astype(np.int8), steps=steps.ravel())
    return [helper.make_node("DequantizeLinear", stored, [f"{tensor.name}_rounded"], axis=axis)]


def _constants(graph: onnx.GraphProto, prefix: str, **arrays: np.ndarray) -> list[str]:
    tensors = [numpy_helper.from_array(values, f"{prefix}_{name}") for name, values in arrays.items()]
    graph.initializer.extend(tensors)
    return [tensor.name for tensor in tensors]
