"""What a frozen ImageNet net sees where a 3D box's points lie in the picture."""

import numpy as np

from rgbd_rcnn.depth.channels import encode_depth
from rgbd_rcnn.depth.cloud import Cloud
from rgbd_rcnn.depth.stack import View, image_scale, stack
from rgbd_rcnn.engine.sliding.model import Model3D
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.nets.caffemodel import WeightsFile
from rgbd_rcnn.nets.prototxt import Net
from rgbd_rcnn.nets.running import RunningNet

WIDTHS = {None: 0, "VGG16": 4096, "ResNet18": 1024}
LONG_SIDE_PER_SHORT = 2


def feature_count(model: Model3D) -> int:
    settings = model.settings.recognition
    return WIDTHS[settings.image] * (1 + settings.hha)


class ImageFeatures:
    """Without a `net`, there are none."""

    def __init__(self, model: Model3D, net: Net | None, weights: WeightsFile, device: Device) -> None:
        self._settings, self._depth_range = model.settings.recognition, model.depth_range
        self._net = RunningNet(net, weights, device, ["image_features"]) if net else None

    def __call__(self, cloud: Cloud, rgb: np.ndarray, solids: np.ndarray) -> np.ndarray:
        """(N, `feature_count`). With `HHA`, the same net also looks at that encoding."""
        if self._net is None or not len(solids):
            return np.zeros((len(solids), 0), np.float32)
        (height, width), side = rgb.shape[:2], self._settings.image_side
        view = View.whole(width, height, image_scale(width, height, side, LONG_SIDE_PER_SHORT * side))
        rois = np.column_stack([np.zeros(len(solids)), cloud.tight_boxes(solids) * view.scale])
        planes = {"rgb": rgb} | (
            {"hha": encode_depth("hha", cloud.depth_mm, cloud.camera)} if self._settings.hha else {}
        )
        blobs = [stack({name: plane}, view, self._depth_range)[None] for name, plane in planes.items()]
        return np.hstack([self._net(data=blob, rois=rois)["image_features"] for blob in blobs])
