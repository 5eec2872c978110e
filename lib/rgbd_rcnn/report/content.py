"""What a report shows, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.evaluation.scores import Scores


@dataclass(frozen=True)
class Example:
    """A test frame with its detections. `colour` is (H, W, 3) uint8 RGB; `depth_mm` is (H, W) with 0 for holes."""

    frame: Frame
    colour: np.ndarray
    depth_mm: np.ndarray | None
    detections: Detections


@dataclass(frozen=True)
class Content:
    """`facts` are label and text pairs for the page's head.

    `losses` maps "iteration" and each loss' name to equally long columns; it is empty if the model has no log.
    `filters` are conv1's weights, (outputs, inputs, height, width), and `filter_channels` gives the name and
    width of each group of inputs, such as (("rgb", 3), ("filled", 1)).
    """

    title: str
    facts: Mapping[str, str]
    scores: Scores
    losses: Mapping[str, np.ndarray]
    filters: np.ndarray
    filter_channels: Sequence[tuple[str, int]]
    examples: Sequence[Example]
