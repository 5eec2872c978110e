"""Bilinear RoI pooling, with a thread for each output."""

from typing import Any

from numba import cuda, float32

from rgbd_rcnn.ops.cuda.launching import clear, kernel, launch, place_of
from rgbd_rcnn.ops.roi_align import TAPS, bin_tap


def forward(features: Any, rois: Any, scale: float, pooled: Any) -> None:
    launch(forward_kernel, pooled.size, features, rois, scale, pooled)


def backward(pooled_diff: Any, rois: Any, scale: float, features_diff: Any) -> None:
    clear(features_diff)
    launch(backward_kernel, pooled_diff.size, pooled_diff, rois, scale, features_diff)


@kernel
def forward_kernel(features: Any, rois: Any, scale: float, pooled: Any) -> None:
    index = cuda.grid(1)
    if index < pooled.size:
        region, channel, row, column = place = place_of(index, pooled.shape)
        total = float32(0)
        for tap in range(TAPS):
            y, x, weight = bin_tap(rois, (region, row, column), tap, scale, pooled.shape[2:], features.shape[2:])
            total += weight * features[int(rois[region, 0]), channel, y, x]
        pooled[place] = total


@kernel
def backward_kernel(pooled_diff: Any, rois: Any, scale: float, features_diff: Any) -> None:
    index = cuda.grid(1)
    if index < pooled_diff.size:
        region, channel, row, column = place = place_of(index, pooled_diff.shape)
        bins, size = pooled_diff.shape[2:], features_diff.shape[2:]
        for tap in range(TAPS):
            y, x, weight = bin_tap(rois, (region, row, column), tap, scale, bins, size)
            cuda.atomic.add(features_diff, (int(rois[region, 0]), channel, y, x), weight * pooled_diff[place])
