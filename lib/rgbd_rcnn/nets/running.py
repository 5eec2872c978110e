"""A net that only runs forward, on the quickest layers that its device has."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np

from rgbd_rcnn.layers.base import put
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.nets.caffemodel import WeightsFile, load_weights
from rgbd_rcnn.nets.loading import open_net
from rgbd_rcnn.nets.prototxt import Net, set_options
from rgbd_rcnn.nets.quickening import FAST_MODULE, quickened
from rgbd_rcnn.ops.cpu.convolution_3d import Convolution3D
from rgbd_rcnn.ops.cpu.products import one_blas_thread

# All the quicker layers of a process share their scratch memory.
_TURNS = threading.Lock()


class RunningNet:
    def __init__(self, net: Net, weights: WeightsFile, device: Device, outputs: Sequence[str]) -> None:
        """`outputs` are the blobs that will be asked for."""
        device.activate()
        self._device, self._outputs, self._net = device, outputs, open_net(net)
        if not device.is_gpu:
            shapes = {name: tuple(blob.shape) for name, blob in self._net.blobs.items()}
            if fast_net := quickened(net, shapes, kept=outputs):
                for layer in fast_net.layer:
                    if layer.python_param.module == FAST_MODULE:
                        set_options(layer, forward_only=True)
                del self._net
                self._net = open_net(fast_net)
        load_weights(self._net, weights)

    def __call__(self, wanted: Mapping[str, np.ndarray] | None = None, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Inputs that the net does not have are ignored. `wanted` masks the places of 3D outputs that will be read."""
        with _TURNS, one_blas_thread():
            self._device.activate()
            for name, mask in (wanted or {}).items():
                layer = self._net.layer_dict.get(name)
                if isinstance(product := getattr(layer, "product", None), Convolution3D):
                    product.wanted = mask
            for name in self._net.inputs:
                put(self._net.blobs[name], inputs[name])
            self._net.forward()
            return {name: self._net.blobs[name].data.copy() for name in self._outputs}
