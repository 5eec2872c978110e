"""RoI max pooling, with a thread for each output."""

from typing import Any

from numba import cuda, float32, int32

from rgbd_rcnn.ops.cuda.launching import clear, kernel, launch, place_of
from rgbd_rcnn.ops.roi_pool import bin_window, larger


def forward(features: Any, rois: Any, scale: float, pooled: Any, sources: Any) -> None:
    launch(forward_kernel, pooled.size, features, rois, scale, pooled, sources)


def backward(pooled_diff: Any, rois: Any, sources: Any, features_diff: Any) -> None:
    clear(features_diff)
    launch(backward_kernel, pooled_diff.size, pooled_diff, rois, sources, features_diff)


@kernel
def forward_kernel(features: Any, rois: Any, scale: float, pooled: Any, sources: Any) -> None:
    index = cuda.grid(1)
    if index < pooled.size:
        region, channel, row, column = place = place_of(index, pooled.shape)
        top, bottom, left, right = bin_window(rois, (region, row, column), scale, pooled.shape[2:], features.shape[2:])
        image, best, source = int(rois[region, 0]), float32(0), int32(-1)
        for y in range(top, bottom):
            for x in range(left, right):
                best, source = larger(best, source, features[image, channel, y, x], y * features.shape[3] + x)
        pooled[place], sources[place] = best, source


@kernel
def backward_kernel(pooled_diff: Any, rois: Any, sources: Any, features_diff: Any) -> None:
    index = cuda.grid(1)
    if index < pooled_diff.size:
        place = place_of(index, pooled_diff.shape)
        if sources[place] >= 0:
            y, x = sources[place] // features_diff.shape[3], sources[place] % features_diff.shape[3]
            cuda.atomic.add(features_diff, (int(rois[place[0], 0]), place[1], y, x), pooled_diff[place])
