"""A 5×5 convolution of stride 2, which is a 3×3 one of stride 1 on blocks of 2×2 pixels, and so suits Winograd's."""

import numpy as np

from rgbd_rcnn.ops.cpu.patches import Pair, cut, paste
from rgbd_rcnn.ops.cpu.winograd import WinogradConvolution
from rgbd_rcnn.ops.cpu.workspace import Workspace

KERNEL, STRIDE = 5, 2
_BLOCK = (STRIDE, STRIDE)


class PolyphaseConvolution:
    def __init__(self, pad: Pair, kept: Workspace, scratch: Workspace) -> None:
        self._pad, self._scratch, self._inner = pad, scratch, WinogradConvolution((0, 0), kept, scratch)

    def forward(self, image: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
        blocks = self._blocks(result, image.shape[3])
        cut(image, _BLOCK, self._pad, blocks)
        filters = self._zeroed_filters(weights)
        for phase, taps in _phases(filters, weights):
            phase[...] = taps
        self._inner.forward(blocks.reshape(*blocks.shape[:3], -1), filters, result)

    def backward(self, result_diff: np.ndarray, image_diff: np.ndarray | None, weights_diff: np.ndarray | None) -> None:
        """Sets `image_diff`, and adds to `weights_diff`."""
        blocks = None if image_diff is None else self._blocks(result_diff, image_diff.shape[3])
        filters = None if weights_diff is None else self._zeroed_filters(weights_diff)
        self._inner.backward(result_diff, None if blocks is None else blocks.reshape(*blocks.shape[:3], -1), filters)
        if blocks is not None and image_diff is not None:
            paste(blocks, _BLOCK, self._pad, image_diff)
        if filters is not None and weights_diff is not None:
            for phase, taps in _phases(filters, weights_diff):
                taps += phase

    def _blocks(self, result: np.ndarray, inputs: int) -> np.ndarray:
        return self._scratch("blocks", len(result), result.shape[1] + 2, result.shape[2] + 2, *_BLOCK, inputs)

    def _zeroed_filters(self, weights: np.ndarray) -> np.ndarray:
        filters = self._scratch("block filters", len(weights), STRIDE**2 * weights.shape[1], 3, 3)
        filters[...] = 0
        return filters


def _phases(filters: np.ndarray, weights: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each pixel of a block, its part of the 3×3 filters, and the taps of the 5×5 weights that belong there."""
    parts = filters.reshape(len(filters), *_BLOCK, -1, 3, 3)
    return [(parts[:, y, x, :, : 3 - y, : 3 - x], weights[:, :, y::STRIDE, x::STRIDE]) for y, x in np.ndindex(_BLOCK)]
