"""The layer between the two stages."""

import numpy as np

from rgbd_rcnn.layers import device
from rgbd_rcnn.layers.base import ANCHOR_OPTIONS, Blobs, Layer, each, field_names, put
from rgbd_rcnn.ops.proposals import ProposalRules

NO_REGION = np.array([[0, 0, -1, -1, 0]], np.float32)
"""Caffe cannot run on no rows, so this empty box stands in when nothing is proposed."""


def real_regions(rois: np.ndarray) -> np.ndarray:
    return rois[:, 3] >= rois[:, 1]


class ProposalLayer(Layer):
    """Probabilities, deltas and `im_info` → `rois` (R, 5) and, optionally, their scores (R, 1).

    Options: `feat_stride`, `scales`, `ratios`, and the fields of `ProposalRules`.
    """

    known_options = (*ANCHOR_OPTIONS, *field_names(ProposalRules))

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.proposal_rules = self.rules(ProposalRules)
        self.propose = device.current().proposer()
        for blob, width in zip(each(top), (5, 1), strict=False):
            blob.reshape(max(self.proposal_rules.post_nms_top_n, 1), width)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        where = device.current()
        anchors = self.anchors(bottom[1].height, bottom[1].width)
        maps = where.data(bottom[0]), where.data(bottom[1])
        if bottom[0].count != 2 * len(anchors) or bottom[1].count != 4 * len(anchors):
            raise ValueError("the proposal layer's anchors do not fit the shapes of its bottoms")
        found = self.propose(anchors, maps, bottom[2].data[0], self.proposal_rules)
        found = found if len(found) else NO_REGION
        put(top[0], np.hstack([np.zeros((len(found), 1), np.float32), found[:, :4]]))
        if len(top) > 1:
            put(top[1], found[:, 4:])
