"""The programs that can run a trained net. Each is imported only when it is used, because any may be absent."""

from typing import Protocol

import numpy as np

Found = tuple[np.ndarray, np.ndarray, np.ndarray]
"""(N, 4) pixel edges, scores, and class numbers from 0 without the background, best first."""


class Runtime(Protocol):
    name: str

    def __call__(self, blob: np.ndarray, scale: float, size: tuple[int, int]) -> Found:
        """Detects in a stacked (C, H, W) blob, which is a frame of `size` (width, height) resized by `scale`."""


def net_inputs(blob: np.ndarray, scale: float) -> dict[str, np.ndarray]:
    return {"data": blob[None], "im_info": np.array([[*blob.shape[1:], scale]], np.float32)}
