"""The surgery on its own: ImageNet weights for other input channels, saved for later training."""

from pathlib import Path

from rgbd_rcnn.depth.channels import Channels, channel_count
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.nets.caffemodel import weights_of, write_caffemodel
from rgbd_rcnn.nets.catalogue import ARCHITECTURES, CLASSES, training_net
from rgbd_rcnn.nets.fitting import Shape, detection_net, fit_detection_net
from rgbd_rcnn.nets.loading import open_net
from rgbd_rcnn.nets.surgery import layers_with_fillers, plan_start
from rgbd_rcnn.settings import Settings


def adapt_weights(
    architecture: str, source: str | None, channels: Channels, strategy: int, settings: Settings, output: Path
) -> None:
    """Saves the layers that ImageNet's weights cover. The detector's own layers are left to their fillers."""
    if output.exists():
        raise InputError(f"{output}: already exists. Choose another --out, or delete it.")
    shape = Shape(CLASSES, channel_count(channels))
    net = fit_detection_net(detection_net(training_net(ARCHITECTURES[architecture])), shape, settings)
    start = plan_start(net, source, channels, strategy, channels, settings)
    Device().activate()
    running = open_net(net)
    start.initialise(running, net, settings)
    new = layers_with_fillers(net)
    write_caffemodel(
        output, net, {name: blobs for name, blobs in weights_of(running).items() if name not in new}, start.notes
    )
