"""Convolutions in 8 bits, against ONNX's own definition of them."""

import numpy as np
import pytest
from onnx import TensorProto, checker, helper
from onnx.reference import ReferenceEvaluator

from rgbd_rcnn.engine.runtimes.quantising import quantised
from rgbd_rcnn.nets.exporting.graph import Graph


def graph_of(kind, weights):
    """A pool, then the layer `named`, and a shortcut round it."""
    graph = Graph()
    pooled = graph.value("data").then("MaxPool", kernel_shape=[2, 2])
    convolved = pooled.then(kind, weights, pads=[1] * 4)
    graph.nodes[-1].name = "named"
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4)]
        for name in ("data", (pooled + convolved).name)
    ]
    whole = helper.make_graph(graph.nodes, "net", *ends, graph.constants)
    return helper.make_model(whole, opset_imports=[helper.make_opsetid("", 19)])


def output_of(whole, data):
    checker.check_model(whole)
    return ReferenceEvaluator(whole).run(None, {"data": data})[0]


@pytest.mark.parametrize(("kind", "axis"), [("Conv", 0), ("ConvTranspose", 1)])
def test_small_and_large_outputs_are_rounded_alike(kind, axis):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(4, 4, 3, 3)) * np.expand_dims([0, 1, 30, 1000], (1 - axis, 2, 3))
    whole, data = graph_of(kind, weights), rng.uniform(-1, 2, (1, 4, 7, 7)).astype(np.float32)
    exact, rounded = (output_of(each, data)[0] for each in (whole, quantised(whole, {"named": (-1, 2)})))
    errors = abs(rounded - exact).max(axis=(1, 2)) / abs(exact).max(axis=(1, 2))
    assert (errors > 0).all() and (errors < 0.03).all()


def test_a_layer_without_a_range_stays_as_it_is():
    whole = graph_of("Conv", np.ones((4, 4, 3, 3)))
    assert quantised(whole, {"other": (0, 1)}) == whole


def test_a_layer_that_only_ever_saw_0_gives_numbers():
    whole = quantised(graph_of("Conv", np.ones((4, 4, 3, 3))), {"named": (0, 0)})
    np.testing.assert_array_equal(output_of(whole, np.zeros((1, 4, 3, 3), np.float32)), 0)
