"""Object detection from colour and depth, on Caffe."""

from importlib import import_module
from typing import TYPE_CHECKING

from rgbd_rcnn.errors import InputError

if TYPE_CHECKING:
    from rgbd_rcnn.depth.fill import fill_depth
    from rgbd_rcnn.engine.detector import Detector

__all__ = ["Detector", "InputError", "fill_depth"]

# Imported on first use, so that `--help` does not wait for Numba and Caffe.
_HOMES = {"Detector": "engine.detector", "fill_depth": "depth.fill"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
