"""Python layers for Caffe. Each only moves blobs in and out of a function in `ops`; `param_str` is YAML."""

from rgbd_rcnn.layers.data import BatchLayer, RoIDataLayer
from rgbd_rcnn.layers.one_stage import DenseBoxesLayer, DenseLossLayer, YoloBoxesLayer, YoloLossLayer
from rgbd_rcnn.layers.pooling import RoIAlignLayer, RoIPoolingLayer
from rgbd_rcnn.layers.proposal import ProposalLayer
from rgbd_rcnn.layers.smooth_l1 import SmoothL1LossLayer
from rgbd_rcnn.layers.targets import AnchorTargetLayer, ProposalTargetLayer
from rgbd_rcnn.layers.volumes import MaxPooling3DLayer, PickAnchorsLayer

__all__ = [
    "AnchorTargetLayer",
    "BatchLayer",
    "DenseBoxesLayer",
    "DenseLossLayer",
    "MaxPooling3DLayer",
    "PickAnchorsLayer",
    "ProposalLayer",
    "ProposalTargetLayer",
    "RoIAlignLayer",
    "RoIDataLayer",
    "RoIPoolingLayer",
    "SmoothL1LossLayer",
    "YoloBoxesLayer",
    "YoloLossLayer",
]
