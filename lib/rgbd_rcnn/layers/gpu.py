"""Numba's CUDA kernels on Caffe's own device memory. Both use the primary context and the legacy default stream."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numba import cuda

from rgbd_rcnn.errors import InputError
from rgbd_rcnn.layers.base import Blob
from rgbd_rcnn.layers.device import Device, cuda_architectures
from rgbd_rcnn.layers.pycaffe import caffe
from rgbd_rcnn.ops.cuda import max_pool_3d, proposals, roi_align, roi_pool, smooth_l1

CUDA_13 = (13, 0)
LIBRARY_BYTES = 2**30
"""cuDNN's workspace and the kernels that cuDNN and cuBLAS load."""


class Gpu(Device):
    is_gpu = True
    max_pool_3d = max_pool_3d
    roi_pool = roi_pool
    roi_align = roi_align
    smooth_l1 = smooth_l1

    def __init__(self, number: int) -> None:
        if not cuda.is_available():
            raise InputError("found no NVIDIA card with a working driver; `nvidia-smi` should list one")
        if not 0 <= number < len(cuda.gpus):
            raise InputError(f"the cards here are numbered 0 to {len(cuda.gpus) - 1}")
        if cuda.cudadrv.driver.driver.get_version() < CUDA_13:
            raise InputError("the NVIDIA driver is too old for CUDA 13; install version 580 or newer")
        card = cuda.gpus[number]
        architecture = 10 * card.compute_capability[0] + card.compute_capability[1]
        if not runs_on(architecture, cuda_architectures()):
            raise InputError(f"Caffe was not compiled for this card; build it with `make CUDA=1 ARCHS={architecture}`")
        self.number = number
        self.name = f"GPU {number}, {card.name.decode() if isinstance(card.name, bytes) else card.name}"

    def _set_mode(self) -> None:
        caffe.set_device(self.number)
        caffe.set_mode_gpu()

    # Caffe may reallocate a blob at any reshape, so its pointer is fetched afresh each time.
    def data(self, blob: Blob, flat: bool = False) -> Any:
        return _view(blob._gpu_data_ptr, (blob.count,) if flat else tuple(blob.shape))

    def diff(self, blob: Blob, flat: bool = False) -> Any:
        return _view(blob._gpu_diff_ptr, (blob.count,) if flat else tuple(blob.shape))

    def write(self, blob: Blob, values: np.ndarray) -> None:
        # Writing to `blob.data` would first fetch the old values from the card.
        self.data(blob, flat=True).copy_to_device(values.ravel())

    def empty(self, shape: tuple[int, ...], dtype: type) -> Any:
        return cuda.device_array(shape, dtype)

    def ones(self, count: int) -> Any:
        return cuda.to_device(super().ones(count))

    def proposer(self) -> Callable[..., np.ndarray]:
        return proposals.Proposer()

    def require_memory(self, byte_count: int, advice: str) -> None:
        needed, free = byte_count + LIBRARY_BYTES, cuda.current_context().get_memory_info().free
        if needed > free:
            raise InputError(
                f"this needs about {needed / 1e9:.1f} GB, but {self.name} has {free / 1e9:.1f} GB free. {advice}"
            )


def runs_on(card: int, compiled: list[int]) -> bool:
    """Machine code runs on later cards of its generation, and the newest architecture's PTX on all later cards."""
    return card >= max(compiled) or any(card // 10 == target // 10 and card >= target for target in compiled)


@lru_cache(maxsize=256)
def _view(pointer: int, shape: tuple[int, ...]) -> Any:
    interface = {"shape": shape, "typestr": "<f4", "data": (pointer, False), "version": 3}
    return cuda.from_cuda_array_interface(interface, sync=False)
