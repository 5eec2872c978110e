"""Detecting objects in single frames."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rgbd_rcnn.datasets.camera import as_camera
from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.depth.channels import (
    FROM_COLOUR,
    NEED_CAMERA,
    Channels,
    Planes,
    depth_channels,
    depth_planes,
    distances_mm,
    encode_depth,
)
from rgbd_rcnn.depth.stack import stack
from rgbd_rcnn.engine.arrays import checked_colour, checked_depth
from rgbd_rcnn.engine.model import KIND_3D, Model
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.runtimes import Runtime, choosing
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.ops.nms import best_first

if TYPE_CHECKING:
    from rgbd_rcnn.engine.sliding.detector import Detector3D


class Detector:
    """A trained model. Threads may share one; they take turns."""

    def __init__(self, model: Model, runtime: Runtime, first_filters: np.ndarray, run: Run | None = None) -> None:
        """Most programs call `load`."""
        self.model, self.first_filters, self.run = model, first_filters, run
        self._runtime, self._lock = runtime, threading.Lock()

    @classmethod
    def load(
        cls,
        source: str | PathLike[str],
        *,
        gpu: int | None = None,
        cpu: bool = False,
        prototxt: str | PathLike[str] | None = None,
        config: str | PathLike[str] | None = None,
        overrides: Sequence[str] = (),
    ) -> Detector | Detector3D:
        """Opens a run folder, a caffemodel from one, or an `.onnx` file. A run of `train_dss.py` gives a `Detector3D`.

        A caffemodel that has left its run folder, or is from py-faster-rcnn, needs `prototxt`. A GPU is used if there
        is one, unless `cpu` is set. `overrides` are words such as `["TEST.NMS", "0.5", "CLASSES", "mug,bowl"]`.
        """
        path = Path(source).expanduser()
        prototxt, config = (Path(name).expanduser() if name else None for name in (prototxt, config))
        run = Run(path) if path.is_dir() else Run(path.parent) if path == Run(path.parent).weights else None
        if not (run and run.record.exists() and run.read_record().get("kind") == KIND_3D):
            return cls.load_2d(path, gpu, cpu, prototxt, config, overrides)
        if prototxt:
            raise InputError(f"{path}: is a 3D model, which has several nets; edit those in its folder")
        from rgbd_rcnn.engine.sliding.detector import Detector3D
        from rgbd_rcnn.engine.sliding.stored import Stored
        from rgbd_rcnn.layers.device import choose_device

        return Detector3D(Stored.open(run, config, overrides), choose_device(gpu, cpu))

    @classmethod
    def load_2d(
        cls,
        path: Path,
        gpu: int | None,
        cpu: bool,
        prototxt: Path | None = None,
        config: Path | None = None,
        overrides: Sequence[str] = (),
    ) -> Detector:
        """Refuses a 3D model."""
        # Each branch imports what the other can do without.
        if path.suffix.lower() == ".onnx" and not path.is_dir():
            choosing.require_cpu(gpu)
            choosing.require_installed("onnx")
            from rgbd_rcnn.engine.exported import Exported

            exported = Exported.open(path, config, overrides)
            # The runtimes' errors have no narrower class in common.
            with blaming(f"{path} cannot be run, and may be damaged", Exception):
                runtime = choosing.for_graph(exported.graph, exported.model)
                return cls(exported.model, runtime, exported.first_filters, Run.holding(path))
        from rgbd_rcnn.engine.trained import Trained

        trained = Trained.open(path, prototxt, config, overrides)
        return cls(trained.model, choosing.for_trained(trained, gpu, cpu), trained.first_filters, trained.run)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.model.classes

    @property
    def channels(self) -> Channels:
        return self.model.channels

    @property
    def runtime(self) -> str:
        """What runs the net, such as "OpenVINO, bfloat16"."""
        return self._runtime.name

    def detect(
        self, rgb: np.ndarray, depth_mm: np.ndarray | None = None, camera: np.ndarray | None = None
    ) -> Detections:
        """Finds the objects in an (H, W, 3) uint8 picture in RGB order, best score first.

        `depth_mm` is (H, W) and aligned with it; 0 and NaN are holes. `camera`, the 3×3 intrinsics, is needed
        for normals and HHA only, and lets a model use its classes' sizes with any camera. A colour model ignores both.
        """
        rgb = checked_colour(rgb)
        planes = dict.fromkeys(FROM_COLOUR, rgb)
        if wanted := depth_channels(self.channels):
            if depth_mm is None:
                raise InputError(f"this model reads {'+'.join(self.channels)}, so it needs depth")
            depth_mm = checked_depth(depth_mm, rgb.shape[:2])
            self.model.check_reach([depth_mm], "depth_mm")
            is_used = self.model.sizes or set(wanted) & set(NEED_CAMERA)
            camera = as_camera(camera, "camera") if camera is not None and is_used else None
            planes |= depth_planes(wanted, partial(encode_depth, depth_mm=depth_mm, camera=camera))
        return self.detect_planes({name: planes[name] for name in self.channels}, camera)

    def detect_planes(self, planes: Planes, camera: np.ndarray | None = None) -> Detections:
        """Detects in a frame whose depth is already encoded."""
        height, width = planes[self.channels[0]].shape[:2]
        view = self.model.test_view(width, height)
        blob = stack(planes, view, self.model.depth_range)
        with self._lock:
            boxes, scores, classes = self._runtime(blob, view.scale, (width, height))
        labels = [self.classes[number] for number in classes]
        found, test = Detections(boxes.astype(np.float64), scores.astype(np.float64), labels), self.model.settings.test
        if not (self.model.sizes and test.use_sizes) or (depth_mm := distances_mm(planes)) is None:
            return found
        scores = self.model.sizes.rescored(found.boxes, found.scores, classes, depth_mm, camera)
        return replace(found, scores=scores).take(best_first(scores)[: np.count_nonzero(scores > test.score_thresh)])
