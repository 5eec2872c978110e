"""The quicker layers against the stock Caffe layers that they stand in for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbd_rcnn.engine.plan import Request, plan_new
from rgbd_rcnn.engine.samples import Samples
from rgbd_rcnn.engine.stepper import Stepper
from rgbd_rcnn.engine.training import start_solver
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.nets.loading import open_net
from rgbd_rcnn.nets.quickening import quickened
from rgbd_rcnn.ops.cpu.products import multiply, one_blas_thread
from rgbd_rcnn.shipped import MODELS

FILLED = {"weight_filler": {"type": "gaussian", "std": 0.3}, "bias_filler": {"type": "gaussian"}}


def convolution(size, stride=1, pad=0, kind="Convolution", outputs=17, **more):
    options = {"num_output": outputs, "kernel_size": [size], "stride": [stride], "pad": [pad], **FILLED, **more}
    return {"type": kind, "convolution_param": options}


def pooling(size, stride, pad=0, **more):
    return {"type": "Pooling", "pooling_param": {"kernel_size": size, "stride": stride, "pad": pad, **more}}


RELU = {"type": "ReLU"}
LRN = {"type": "LRN", "lrn_param": {"local_size": 3, "alpha": 0.5, "norm_region": "WITHIN_CHANNEL"}}
PRODUCT = {"type": "InnerProduct", "inner_product_param": {"num_output": 5, **FILLED}}
CHAINS = {
    "Winograd": [convolution(3, pad=1)],
    "Winograd without padding or bias": [convolution(3, bias_term=False)],
    "Winograd with wide padding": [convolution(3, pad=2), RELU],
    "Winograd on blocks": [convolution(5, 2, 3), RELU, convolution(5, 2, 1)],
    "strided": [convolution(7, 2, 3), RELU],
    "1×1": [convolution(1), RELU, convolution(1, outputs=1)],
    "strided 1×1": [convolution(1, 2), convolution(1, pad=1)],
    "deconvolution": [convolution(2, 2, kind="Deconvolution"), convolution(4, 2, 1, "Deconvolution"), RELU],
    "pooling": [pooling(3, 2, 1), pooling(2, 2)],
    "pooling that rounds down, with ties": [convolution(1), RELU, pooling(3, 2, 1, round_mode="FLOOR")],
    "ZF's stage": [convolution(5, 2, 2), RELU, LRN, pooling(3, 2, 1), convolution(3, pad=1)],
    "stock layers in between": [convolution(1), {"type": "ReLU", "relu_param": {"negative_slope": 0.1}},
                                pooling(2, 1, pool="AVE"), {"type": "LRN"}, convolution(1)],
}  # fmt: skip


def chain(layers, shape):
    spec, top = caffe_pb2.NetParameter(force_backward=True), "in"
    spec.layer.add(name="input", type="Input", top=[top], input_param={"shape": [{"dim": shape}]})
    for index, layer in enumerate(layers):
        bottom, top = top, top if layer["type"] == "ReLU" else f"blob{index}"
        spec.layer.add(name=f"layer{index}", bottom=[bottom], top=[top], **layer)
    spec.layer.add(name="out", type="Flatten", bottom=[top], top=["out"])
    return spec


def shapes_of(net):
    return {name: tuple(blob.shape) for name, blob in net.blobs.items()}


def difference(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / max(np.linalg.norm(expected), 1e-12)


def assert_same_values(layers, shapes):
    """One pair of nets meets each shape in turn, and the weights' gradients must add up."""
    spec = chain(layers, shapes[0])
    stock = open_net(spec)
    fast = open_net(quickened(spec, shapes_of(stock)))
    fast.share_with(stock)
    for shape in shapes:
        results = []
        for net in (stock, fast):
            rng = np.random.default_rng(0)
            net.blobs["in"].reshape(*shape)
            net.blobs["in"].data[...], net.blobs["in"].diff[...] = rng.normal(size=shape), 7
            with one_blas_thread():
                found = net.forward()["out"]
                net.backward(out=rng.normal(size=found.shape))
            results.append([found, net.blobs["in"].diff, *(blob.diff for own in net.params.values() for blob in own)])
        assert max(map(difference, results[1], results[0], strict=True)) < 1e-5


@pytest.mark.parametrize("name", CHAINS)
def test_each_layer_gives_the_stock_values(name):
    assert_same_values(CHAINS[name], [(1, 16, 9, 14), (2, 16, 41, 36), (1, 16, 4, 3)])


def test_the_inner_product_gives_the_stock_values():
    assert_same_values([convolution(1), PRODUCT, RELU, PRODUCT], [(7, 3, 2, 4), (1, 3, 2, 4), (40, 3, 2, 4)])


@pytest.mark.parametrize("options", [{"group": 2}, {"dilation": [2]}])
def test_a_net_with_an_unusual_convolution_stays_stock(options):
    spec = chain([convolution(3), convolution(3, outputs=4), convolution(3, outputs=4, **options)], (1, 4, 16, 16))
    assert quickened(spec, shapes_of(open_net(spec))) is None


@given(st.tuples(*[st.integers(1, 5)] * 4), st.booleans(), st.booleans(), st.booleans())
def test_products_of_views(sizes, turn_left, turn_right, add):
    (count, rows, depth, columns), rng = sizes, np.random.default_rng(0)

    def view(height, width, turned=False):
        whole = rng.random((count, 6, 7), np.float32)
        return (whole.mT if turned else whole)[:, :height, :width]

    left, right, result = view(rows, depth, turn_left), view(depth, columns, turn_right), view(rows, columns)
    expected = left @ right + add * result
    multiply(left, right, result, add)
    np.testing.assert_allclose(result, expected, rtol=1e-5)


@pytest.mark.parametrize("name", ["ZF", pytest.param("VGG16", marks=pytest.mark.slow), "ResNet18"])
def test_a_whole_step_gives_the_stock_losses_and_updates(scenes, name):
    results = []
    for stock in ("true", "false"):
        # With no proposals, tiny differences in their scores cannot change which regions are trained on.
        overrides = f"STOCK_LAYERS {stock} ANCHOR_SCALES [1,2] TRAIN.SCALES 75 TRAIN.RPN_MIN_SIZE 999".split()
        solver_path = MODELS / name / "faster_rcnn_end2end/solver.prototxt"
        plan = plan_new(Request(f"{scenes}:train", solver_path, overrides=overrides, strategy=4))
        plan.solver.type, plan.solver.weight_decay = "SGD", 0
        plan.solver.ClearField("momentum2")
        solver, samples = start_solver(plan, Device()), Samples(plan.dataset.frames, plan.model)
        assert (solver.fast_net is None) == (stock == "true")
        losses = Stepper(solver, map(samples.__getitem__, range(2)), 0).step()
        results.append([losses, *(blob.diff.copy() for blobs in solver.net.params.values() for blob in blobs)])
    assert difference(results[1][0], results[0][0]) < 1e-5
    # Rounding may open or shut a ReLU whose input is nearly 0.
    assert max(map(difference, results[1], results[0], strict=True)) < 1e-2
