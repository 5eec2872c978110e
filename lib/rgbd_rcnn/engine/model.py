"""What must be known about a net, besides its weights, to use it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn import shipped
from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.datasets.images import depth_sample
from rgbd_rcnn.datasets.prepared import prepare
from rgbd_rcnn.depth.channels import NEED_RANGE, Channels, channel_count, depth_channels, parse_channels
from rgbd_rcnn.depth.sizes import ClassSizes
from rgbd_rcnn.depth.stack import DepthRange, View, image_scale
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.ops.detection import DetectionRules
from rgbd_rcnn.settings import Settings

LEAST_SHARE_IN_REACH = 0.01
FRAMES_CHECKED = 12
KIND_3D = "3d"

Ranges = Mapping[str, tuple[float, float]]
"""The least and the greatest input of each convolution, by its layer's name."""


@dataclass(frozen=True)
class Model:
    """`classes` leaves out the background. In `settings`, what was `auto` has been fitted to the training frames.

    `scale_is_remembered` says that `DEPTH_SCALE` describes the training data, and was not given for the frames at hand.
    """

    classes: tuple[Label, ...]
    channels: Channels
    settings: Settings
    sizes: ClassSizes | None = None
    ranges: Ranges | None = None
    scale_is_remembered: bool = False

    @property
    def channel_count(self) -> int:
        return channel_count(self.channels)

    @property
    def depth_range(self) -> DepthRange | None:
        return self.settings.depth_range if isinstance(self.settings.depth_range, tuple) else None

    def test_view(self, width: int, height: int) -> View:
        if self.settings.input_size:
            return View.square(width, height, self.settings.input_size)
        test = self.settings.test
        return View.whole(width, height, image_scale(width, height, int(test.scales[0]), test.max_size))

    @property
    def detection_rules(self) -> DetectionRules:
        test = self.settings.test
        return DetectionRules(test.score_thresh, test.nms, test.nms_across_classes, test.max_detections)

    def for_testing(self, config: Path | None, overrides: Sequence[str]) -> Model:
        """With changed settings. They cannot ask for fitting or other anchors: the trained model's values stay."""
        fitted = self.settings
        changed = fitted.changed({"DEPTH_SCALE": None}).overridden(config and shipped.locate(config), overrides)
        if changed.classes not in (None, self.classes, fitted.classes):
            raise InputError("CLASSES is for models from py-faster-rcnn; this one names other classes itself")
        kept: dict[str, object] = {"ANCHOR_SCALES": fitted.anchor_scales, "ANCHOR_RATIOS": fitted.anchor_ratios}
        kept["INPUT_SIZE"] = fitted.input_size
        if isinstance(changed.depth_range, str):
            kept["DEPTH_RANGE"] = fitted.depth_range
        if changed.test.scales == "auto":
            kept["TEST"] = {"SCALES": fitted.test.scales}
        kept["DEPTH_SCALE"] = changed.depth_scale or fitted.depth_scale
        return replace(self, settings=changed.changed(kept), scale_is_remembered=changed.depth_scale is None)

    def prepared(self, dataset: Dataset) -> Dataset:
        """The data set in the right unit, once it has been checked, and its depth files have been made."""
        dataset.require_distinct_ids()
        dataset = dataset.in_unit(self.depth_scale(dataset.stated_units, dataset.source))
        prepare(dataset.frames, self.channels)
        self.check_reach((frame.read_depth() for frame in dataset.thinned(FRAMES_CHECKED).frames), dataset.source)
        return dataset

    def depth_scale(self, stated: Iterable[float | None], source: object) -> float | None:
        """`DEPTH_SCALE`, for depth files whose data set states these units."""
        if self.scale_is_remembered and depth_channels(self.channels):
            require_same_unit(self.settings.depth_scale, stated, source)
        return self.settings.depth_scale

    def check_reach(self, depths_mm: Iterable[np.ndarray], source: object) -> None:
        if self.depth_range is not None and set(self.channels) & set(NEED_RANGE):
            require_reach(depths_mm, self.depth_range, (0.5, 3), self.settings.depth_scale, source)

    def as_json(self) -> dict[str, Any]:
        stored = {"classes": list(self.classes), "channels": "+".join(self.channels)}
        measured = {"sizes": self.sizes and self.sizes.as_json(), "ranges": self.ranges}
        return stored | {"settings": self.settings.as_json()} | {key: value for key, value in measured.items() if value}

    @classmethod
    def from_json(cls, stored: Any, source: object) -> Model:
        with blaming(source, KeyError, TypeError, AttributeError, ValueError):
            if stored.get("kind") == KIND_3D:
                raise InputError(f"{source}: is a model of 3D boxes, for train_dss.py, test_dss.py and demo.py")
            settings = Settings().changed(stored["settings"], source)
            sizes = ClassSizes.from_json(stored["sizes"]) if "sizes" in stored else None
            if sizes and len(sizes.examples_mm) != len(stored["classes"]):
                raise ValueError("its sizes are not those of its classes")
            ranges = {name: (float(low), float(high)) for name, (low, high) in stored.get("ranges", {}).items()}
            if not np.isfinite(list(ranges.values())).all():
                raise ValueError("its ranges are not finite")
            return cls(tuple(stored["classes"]), parse_channels(stored["channels"]), settings, sizes, ranges or None)


def require_same_unit(trained_with: float | None, stated: Iterable[float | None], source: object) -> None:
    if trained_with and (other := next((unit for unit in stated if unit not in (None, trained_with)), None)):
        raise InputError(
            f"{source}: states {other:g} mm per unit of depth, but the model was trained with DEPTH_SCALE "
            f"{trained_with:g}. Say which is right with --set DEPTH_SCALE."
        )


def require_reach(
    depths_mm: Iterable[np.ndarray], depth_range: DepthRange, slack: DepthRange, scale: float | None, source: object
) -> None:
    """Refuses depth in another unit: hardly any is within the range, once its ends are multiplied by `slack`."""
    (near, far), sample = depth_range, np.concatenate([depth_sample(depth_mm) for depth_mm in depths_mm])
    if sample.size and np.mean((sample > near * slack[0]) & (sample < far * slack[1])) < LEAST_SHARE_IN_REACH:
        raise InputError(
            f"{source}: the median depth is {np.median(sample):g} mm, and hardly any is near the model's range of "
            f"{near:.0f} to {far:.0f} mm; check the unit" + (f", and DEPTH_SCALE, which is {scale:g}" if scale else "")
        )
