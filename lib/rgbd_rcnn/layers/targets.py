"""Layers that lay out training targets as py-faster-rcnn's losses take them. The trainer sets their `rng`."""

import numpy as np

from rgbd_rcnn.layers import device
from rgbd_rcnn.layers.base import ANCHOR_OPTIONS, Blobs, Layer, each, field_names, put
from rgbd_rcnn.layers.proposal import NO_REGION, real_regions
from rgbd_rcnn.ops.targets import AnchorRules, RegionRules, anchor_targets, region_targets

IGNORE = -1
LEFT_OUT = -1e4
"""Added to a class' score, this takes it out of the softmax."""


class AnchorTargetLayer(Layer):
    """`rpn_cls_score` (for its shape), `gt_boxes` and `im_info` → labels (1, 1, A·H, W), and deltas, inside weights
    and outside weights, each (1, 4A, H, W).

    Options: `feat_stride`, `scales`, `ratios`, and the fields of `AnchorRules`.
    """

    known_options = (*ANCHOR_OPTIONS, *field_names(AnchorRules))

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.anchor_rules = self.rules(AnchorRules)
        self.per_cell = len(self.anchors(1, 1))
        self.rng = np.random.default_rng(0)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        height, width = bottom[0].height, bottom[0].width
        top[0].reshape(1, 1, self.per_cell * height, width)
        for index in (1, 2, 3):
            top[index].reshape(1, 4 * self.per_cell, height, width)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        anchors = self.anchors(bottom[0].height, bottom[0].width)
        positives, negatives, deltas = anchor_targets(
            anchors, bottom[1].data, bottom[2].data[0], self.anchor_rules, self.rng
        )
        cells, kinds = np.divmod(np.concatenate([positives, negatives]), self.per_cell)
        count = len(positives)
        labels = top[0].data.reshape(self.per_cell, -1)
        labels[:] = IGNORE
        labels[kinds, cells] = np.arange(len(cells)) < count
        for index, rows, values in ((1, count, deltas), (2, count, 1), (3, len(cells), 1 / max(len(cells), 1))):
            maps = np.zeros((self.per_cell, 4, labels.shape[1]), np.float32)
            maps[kinds[:rows], :, cells[:rows]] = values
            device.current().write(top[index], maps)


class ProposalTargetLayer(Layer):
    """`rpn_rois` and `gt_boxes` → `rois` (R, 5), labels (R,), and deltas, inside and outside weights, each (R, 4K).

    Given `labelled_classes` as a third bottom, a sixth top (R, K) is to be added to the class scores. It keeps
    background regions from counting against the classes that this frame does not label.

    Options: `num_classes`, and the fields of `RegionRules`.
    """

    known_options = ("num_classes", *field_names(RegionRules))

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.region_rules = self.rules(RegionRules)
        self.rng = np.random.default_rng(0)
        rows, classes = self.region_rules.batch_size, self.options["num_classes"]
        for blob, shape in zip(each(top), [(5,), (), *[(4 * classes,)] * 3, (classes,)], strict=False):
            blob.reshape(rows, *shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        proposals = bottom[0].data[real_regions(bottom[0].data), 1:]
        regions, classes, deltas = region_targets(proposals, bottom[1].data, self.region_rules, self.rng)
        if not len(regions):
            regions, classes = NO_REGION[:, :4], np.array([IGNORE])
        targets, weights = np.zeros((2, len(regions), self.options["num_classes"], 4), np.float32)
        if self.region_rules.shared_boxes:
            targets[: len(deltas)], weights[: len(deltas)], share = deltas[:, None], 1, 1 / targets.shape[1]
        else:
            foreground = np.arange(len(deltas)), classes[: len(deltas)]
            targets[foreground], weights[foreground], share = deltas, 1, 1
        put(top[0], np.column_stack([np.zeros(len(regions)), regions]))
        put(top[1], classes)
        for index, values in ((2, targets), (3, weights), (4, share * weights)):
            put(top[index], values.reshape(len(regions), -1))
        if len(bottom) > 2:
            put(top[5], LEFT_OUT * np.outer(classes == 0, 1 - bottom[2].data))
