"""Running a model's RPN alone over a data set."""

import numpy as np

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.prepared import load_planes
from rgbd_rcnn.depth.stack import stack
from rgbd_rcnn.engine.runtimes import net_inputs
from rgbd_rcnn.engine.trained import Trained
from rgbd_rcnn.evaluation.recall import Proposals
from rgbd_rcnn.layers.base import put
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.layers.proposal import real_regions
from rgbd_rcnn.nets.caffemodel import load_weights
from rgbd_rcnn.nets.loading import memory_needed, open_net
from rgbd_rcnn.nets.prototxt import python_layer
from rgbd_rcnn.progress import tracked

MANY_PROPOSALS = ("TEST.RPN_PRE_NMS_TOP_N", "30000", "TEST.RPN_POST_NMS_TOP_N", "2000")
"""30,000 is every anchor of py-faster-rcnn's nets. With no limit, a finer net's NMS would not fit on a GPU."""


def propose_all(trained: Trained, dataset: Dataset, device: Device) -> Proposals:
    """`trained` was opened with `proposals_only`."""
    model = trained.model
    dataset = model.prepared(dataset)
    device.activate()
    net = open_net(trained.net)
    device.require_memory(memory_needed(net, blob_copies=1, weight_copies=1), "Lower TEST.SCALES, or use the CPU.")
    load_weights(net, trained.weights)
    proposals = {}
    for frame in tracked(dataset.frames, "Proposing", len(dataset.frames)):
        view = model.test_view(frame.width, frame.height)
        blob = stack(load_planes(frame, model.channels), view, model.depth_range)
        for name, values in net_inputs(blob, view.scale).items():
            put(net.blobs[name], values)
        net.forward()
        rois, scores = (net.blobs[top].data for top in python_layer(trained.net, "ProposalLayer").top)
        proposals[frame.name] = np.hstack([rois[:, 1:] / np.float32(view.scale), scores])[real_regions(rois)]
    return proposals
