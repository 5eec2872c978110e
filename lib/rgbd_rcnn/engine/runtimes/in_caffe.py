"""Detecting with Caffe, on the CPU or a GPU."""

import numpy as np

from rgbd_rcnn.engine.runtimes import Found, net_inputs
from rgbd_rcnn.engine.trained import Trained
from rgbd_rcnn.layers.base import put
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.layers.proposal import real_regions
from rgbd_rcnn.nets.caffemodel import load_weights
from rgbd_rcnn.nets.loading import memory_needed, open_net
from rgbd_rcnn.ops.detection import select_boxes, select_detections


class CaffeRuntime:
    def __init__(self, trained: Trained, device: Device) -> None:
        self.name, self._device, self._rules = f"Caffe on {device.name}", device, trained.model.detection_rules
        device.activate()
        self._net = open_net(trained.net)
        advice = "Lower TEST.SCALES and TEST.MAX_SIZE, or use the CPU."
        device.require_memory(memory_needed(self._net, blob_copies=1, weight_copies=1), advice)
        load_weights(self._net, trained.weights)

    def __call__(self, blob: np.ndarray, scale: float, size: tuple[int, int]) -> Found:
        self._device.activate()
        blobs = self._net.blobs
        for name, values in net_inputs(blob, scale).items():
            put(blobs[name], values)
        self._net.forward()
        if "rois" not in blobs:
            return select_boxes(blobs["boxes"].data / np.float32(scale), blobs["cls_prob"].data, size, self._rules)
        real = real_regions(blobs["rois"].data)
        rois, probabilities, deltas = (blobs[name].data[real] for name in ("rois", "cls_prob", "bbox_pred"))
        return select_detections(rois[:, 1:] / np.float32(scale), probabilities, deltas, size, self._rules)
