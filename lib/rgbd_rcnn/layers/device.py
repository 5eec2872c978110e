"""Where Caffe computes, and the kernels and views of its memory that go with that."""

import json
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from rgbd_rcnn.errors import InputError
from rgbd_rcnn.layers.base import Blob
from rgbd_rcnn.layers.pycaffe import caffe
from rgbd_rcnn.ops import max_pool_3d, proposals, roi_align, roi_pool, smooth_l1

# Caffe's mode belongs to the thread, and pycaffe cannot be asked for it.
_thread = threading.local()


class Device:
    """The CPU. `layers.gpu.Gpu` overrides everything here."""

    name = "the CPU"
    is_gpu = False
    max_pool_3d: ModuleType = max_pool_3d
    roi_pool: ModuleType = roi_pool
    roi_align: ModuleType = roi_align
    smooth_l1: ModuleType = smooth_l1

    def activate(self) -> None:
        """Call this before a net is built or run."""
        self._set_mode()
        _thread.device = self

    def _set_mode(self) -> None:
        caffe.set_mode_cpu()

    def data(self, blob: Blob, flat: bool = False) -> Any:
        return blob.data.ravel() if flat else blob.data

    def diff(self, blob: Blob, flat: bool = False) -> Any:
        return blob.diff.ravel() if flat else blob.diff

    def write(self, blob: Blob, values: np.ndarray) -> None:
        """Replaces a blob's data with as many float32 values from the host."""
        blob.data.ravel()[:] = values.ravel()

    def empty(self, shape: tuple[int, ...], dtype: type) -> Any:
        return np.empty(shape, dtype)

    def ones(self, count: int) -> Any:
        return np.ones(count, np.float32)

    def proposer(self) -> Callable[..., np.ndarray]:
        return proposals.propose

    def require_memory(self, byte_count: int, advice: str) -> None:
        """Refuses work that cannot fit. The operating system looks after the CPU's memory."""


def current() -> Device:
    return getattr(_thread, "device", None) or Device()


def cuda_architectures() -> list[int]:
    """What Caffe was compiled for, such as [90]. It is empty in a CPU build."""
    build = json.loads(Path(caffe.__file__).with_name("build.json").read_text())
    return [int(architecture) for architecture in build["cuda_architectures"]]


def choose_device(gpu: int | None = None, cpu: bool = False) -> Device:
    """The card numbered `gpu`, or the CPU. With neither asked for, card 0 if it is usable."""
    if cpu:
        return Device()
    try:
        return open_gpu(gpu or 0)
    except InputError as error:
        if gpu is None:
            return Device()
        raise InputError(f"GPU {gpu} cannot be used: {error}. Use --cpu to run without it.") from error


def open_gpu(number: int) -> Device:
    if not cuda_architectures():
        raise InputError("Caffe was built without CUDA; build it with `make CUDA=1`")
    from rgbd_rcnn.layers.gpu import Gpu  # numba-cuda is installed with the CUDA build only.

    return Gpu(number)
