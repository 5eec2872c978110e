"""A picture of each frame with its detections."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image

from rgbd_rcnn.datasets.frame import Frame, FrameId
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.progress import map_in_threads
from rgbd_rcnn.report.drawing import draw_frame

LEAST_SCORE = 0.3


def draw_all(frames: Sequence[Frame], detections: Mapping[FrameId, Detections], folder: Path) -> None:
    def draw(frame: Frame) -> None:
        shown, packed = detections.get(frame.id, Detections()).above(LEAST_SCORE), io.BytesIO()
        Image.fromarray(draw_frame(frame.read_colour(), None, shown)).save(packed, "JPEG", quality=90)
        write_atomically(folder / f"{frame.name.replace('/', '_')}.jpg", packed.getvalue())

    map_in_threads(draw, frames, "Drawing")
