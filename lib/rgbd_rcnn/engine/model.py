"""What must be known about a net, besides its weights, to use it."""

from dataclasses import dataclass
from typing import Any

from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.depth.channels import Channels, channel_count, parse_channels
from rgbd_rcnn.depth.stack import DepthRange, View, image_scale
from rgbd_rcnn.errors import blaming
from rgbd_rcnn.settings import Settings


@dataclass(frozen=True)
class Model:
    """`classes` leaves out the background. In `settings`, what was `auto` has been fitted to the training frames."""

    classes: tuple[Label, ...]
    channels: Channels
    settings: Settings

    @property
    def channel_count(self) -> int:
        return channel_count(self.channels)

    @property
    def depth_range(self) -> DepthRange | None:
        return self.settings.depth_range if isinstance(self.settings.depth_range, tuple) else None

    def test_view(self, width: int, height: int) -> View:
        test = self.settings.test
        return View.whole(width, height, image_scale(width, height, int(test.scales[0]), test.max_size))

    def as_json(self) -> dict[str, Any]:
        return {"classes": list(self.classes), "channels": "+".join(self.channels), "settings": self.settings.as_json()}

    @classmethod
    def from_json(cls, stored: Any, source: object) -> "Model":
        with blaming(source, KeyError, TypeError, AttributeError):
            settings = Settings().changed(stored["settings"], source)
            return cls(tuple(stored["classes"]), parse_channels(stored["channels"]), settings)
