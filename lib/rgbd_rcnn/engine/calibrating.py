"""Measuring the values that reach a trained net's convolutions, so that they can run in 8 bits."""

from dataclasses import replace

from rgbd_rcnn.engine.plan import Plan
from rgbd_rcnn.engine.samples import Samples
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.nets.caffemodel import Weights, WeightsFile
from rgbd_rcnn.nets.prototxt import CONVOLUTIONS
from rgbd_rcnn.nets.running import RunningNet

SAMPLES = 48


def calibrated(plan: Plan, trained: Weights, device: Device) -> Plan:
    """With the model's `ranges`. Training samples vary in zoom and brightness, which leaves room for unseen frames."""
    net, samples = plan.detection_net, Samples(plan.dataset.frames, plan.model)
    inputs = {layer.name: layer.bottom[0] for layer in net.layer if layer.type in CONVOLUTIONS}
    running = RunningNet(net, WeightsFile("the trained net", trained), device, sorted(set(inputs.values())))
    ranges = dict.fromkeys(inputs, (0.0, 0.0))
    for number in range(SAMPLES):
        data, im_info, *_ = samples[number].blobs
        blobs = running(data=data, im_info=im_info)
        for name, (low, high) in ranges.items():
            ranges[name] = min(low, float(blobs[inputs[name]].min())), max(high, float(blobs[inputs[name]].max()))
    return replace(plan, model=replace(plan.model, ranges=ranges))
