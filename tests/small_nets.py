"""Real Caffe nets of one layer."""

import numpy as np

from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.nets.loading import open_net
from rgbd_rcnn.nets.prototxt import LAYER_MODULE, as_param_str


def ours(kind, **options):
    return {
        "type": "Python",
        "python_param": {"module": LAYER_MODULE, "layer": kind, "param_str": as_param_str(options)},
    }


def run_layer(layer, inputs, top_count=1):
    """A net whose bottoms are `in0`, `in1`, ... and whose tops are `out0`, ..., after a forward pass."""
    bottoms, tops = [f"in{index}" for index in range(len(inputs))], [f"out{index}" for index in range(top_count)]
    spec = caffe_pb2.NetParameter(force_backward=True)
    shapes = [{"dim": np.maximum(np.shape(values), 1).tolist()} for values in inputs]
    spec.layer.add(name="input", type="Input", top=bottoms, input_param={"shape": shapes})
    spec.layer.add(name="tested", bottom=bottoms, top=tops, **layer)
    net = open_net(spec)
    for name, values in zip(bottoms, inputs, strict=True):
        net.blobs[name].reshape(*np.shape(values))
        net.blobs[name].data[...] = values
    net.forward()
    return net


def outputs(net):
    return [blob.data.copy() for name, blob in net.blobs.items() if name.startswith("out")]


def gradient(net, top_diff):
    """The gradient at `in0`. Its blob starts dirty, as it would in training."""
    net.blobs["in0"].diff[...] = 7
    net.blobs["out0"].diff[...] = top_diff
    net.backward()
    return net.blobs["in0"].diff.copy()


def numeric_gradient(net, top_diff, step):
    values = net.blobs["in0"].data
    slopes = np.zeros(values.shape)
    for index in np.ndindex(values.shape):
        original, sums = values[index], []
        for shift in (step, -step):
            values[index] = original + shift
            sums.append(np.sum(net.forward()["out0"].astype(np.float64) * top_diff))
        values[index] = original
        slopes[index] = (sums[0] - sums[1]) / (2 * step)
    return slopes
