"""Detecting objects in single frames."""

import threading
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from rgbd_rcnn import shipped
from rgbd_rcnn.datasets.camera import as_camera
from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.datasets.images import check_depth_unit
from rgbd_rcnn.depth.channels import FROM_COLOUR, NEED_CAMERA, Channels, Planes, depth_channels, encode_depth
from rgbd_rcnn.depth.fill import with_zero_holes
from rgbd_rcnn.depth.stack import stack
from rgbd_rcnn.engine.model import Model
from rgbd_rcnn.engine.recipe import keep_fitted
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.layers.base import put
from rgbd_rcnn.layers.device import Device, choose_device
from rgbd_rcnn.layers.proposal import real_regions
from rgbd_rcnn.nets.caffemodel import WeightsFile, load_weights, read_caffemodel
from rgbd_rcnn.nets.fitting import Shape, fit_detection_net
from rgbd_rcnn.nets.loading import memory_needed, open_net, rehearse
from rgbd_rcnn.nets.prototxt import Net, first_convolution, read_net
from rgbd_rcnn.ops.detection import DetectionRules, select_detections


class Detector:
    """A trained model. Threads may share one; they take turns."""

    def __init__(self, model: Model, net: Net, weights: WeightsFile, device: Device, run: Run | None = None) -> None:
        """`net` is already fitted to `model`. Most programs call `load`."""
        self.model, self.device, self.run = model, device, run
        device.activate()
        self._net = open_net(net)
        advice = "Lower TEST.SCALES and TEST.MAX_SIZE, or use the CPU."
        device.require_memory(memory_needed(self._net, blob_copies=1, weight_copies=1), advice)
        load_weights(self._net, weights)
        self.first_filters = np.array(weights.weights[first_convolution(net).name][0])
        self._lock = threading.Lock()

    @classmethod
    def load(
        cls,
        source: str | PathLike[str],
        *,
        gpu: int | None = None,
        cpu: bool = False,
        prototxt: Path | None = None,
        config: Path | None = None,
        overrides: Sequence[str] = (),
    ) -> "Detector":
        """Opens a run folder, or a caffemodel from one. A caffemodel that has left its run folder needs `prototxt`.

        A GPU is used if there is one, unless `cpu` is set. `overrides` are words such as `["TEST.NMS", "0.5"]`.
        """
        device, path = choose_device(gpu, cpu), Path(source).expanduser()
        run = Run(path) if path.is_dir() else Run.holding(path)
        weights = read_caffemodel(Run(path).finished_weights() if path.is_dir() else path)
        if "classes" not in weights.notes:
            raise InputError(f"{weights.source}: is not a detector that train_net.py made; it names no classes")
        trained = Model.from_json(weights.notes, weights.source)
        settings = trained.settings.overridden(config and shipped.locate(config), overrides)
        model = Model(trained.classes, trained.channels, keep_fitted(settings, trained.settings))

        if prototxt:
            net_path = shipped.locate(prototxt)
        elif run:
            net_path = run.detection_net
        else:
            raise InputError(f"{path}: is not in a run folder, so name its test.prototxt with --def")
        side = min(int(model.settings.test.scales[0]), model.settings.test.max_size)
        with blaming(net_path, LookupError, TypeError):
            net = fit_detection_net(
                read_net(net_path), Shape(len(model.classes) + 1, model.channel_count, side, side), model.settings
            )
        if prototxt or not run or run.was_edited(net_path):
            rehearse(net, net_path)
        return cls(model, net, weights, device, run)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.model.classes

    @property
    def channels(self) -> Channels:
        return self.model.channels

    def detect(
        self, rgb: np.ndarray, depth_mm: np.ndarray | None = None, camera: np.ndarray | None = None
    ) -> Detections:
        """Finds the objects in an (H, W, 3) uint8 picture in RGB order, best score first.

        `depth_mm` is (H, W) and aligned with it; 0 and NaN are holes. `camera`, the 3×3 intrinsics, is needed
        for normals and HHA only. A colour model ignores both.
        """
        rgb = np.ascontiguousarray(rgb)
        if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
            raise InputError(f"rgb must be an (H, W, 3) array of uint8, not {rgb.dtype} of shape {rgb.shape}")
        planes = dict.fromkeys(FROM_COLOUR, rgb)
        if wanted := depth_channels(self.channels):
            if depth_mm is None:
                raise InputError(f"this model reads {'+'.join(self.channels)}, so it needs depth")
            depth_mm = with_zero_holes(depth_mm)
            if depth_mm.shape != rgb.shape[:2]:
                raise InputError(f"depth has shape {depth_mm.shape} but colour {rgb.shape[:2]}; they must be aligned")
            check_depth_unit(depth_mm, "depth_mm")
            if camera is not None and set(wanted) & set(NEED_CAMERA):
                camera = as_camera(camera, "camera")
            planes |= {name: encode_depth(name, depth_mm, camera) for name in wanted}
        return self.detect_planes({name: planes[name] for name in self.channels})

    def detect_planes(self, planes: Planes) -> Detections:
        """Detects in a frame whose depth is already encoded."""
        height, width = planes[self.channels[0]].shape[:2]
        view = self.model.test_view(width, height)
        return self.detect_blob(stack(planes, view, self.model.depth_range), view.scale, (width, height))

    def detect_blob(self, blob: np.ndarray, scale: float, size: tuple[int, int]) -> Detections:
        """Detects in a stacked (C, H, W) blob, which is a frame of `size` (width, height) resized by `scale`."""
        with self._lock:
            self.device.activate()
            blobs = self._net.blobs
            put(blobs["data"], blob[None])
            put(blobs["im_info"], np.array([[*blob.shape[1:], scale]]))
            self._net.forward()
            real = real_regions(blobs["rois"].data)
            rois, probabilities, deltas = (blobs[name].data[real] for name in ("rois", "cls_prob", "bbox_pred"))
        test = self.model.settings.test
        rules = DetectionRules(test.score_thresh, test.nms, test.nms_across_classes, test.max_detections)
        boxes, scores, classes = select_detections(rois[:, 1:] / np.float32(scale), probabilities, deltas, size, rules)
        return Detections(boxes, scores.astype(np.float64), [self.classes[number] for number in classes])
