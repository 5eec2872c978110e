"""A page of frames: colour beside depth, with the labelled boxes on both."""

from collections.abc import Sequence

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.report.drawing import class_colour, shade_depth

MOST_FRAMES = 12
PANELS_PER_ROW = 4
PANEL = (480, 360)
CAPTION_HEIGHT = 26
IGNORED_COLOUR = (150, 150, 150)


def contact_sheet(frames: Sequence[Frame]) -> Image.Image:
    """Frames from evenly spaced places in `frames`. Ignored objects are grey."""
    chosen = [frames[index] for index in np.unique(np.linspace(0, len(frames) - 1, MOST_FRAMES, dtype=int))]
    panels = 2 if any(frame.depth_path for frame in chosen) else 1
    columns, width, height = min(PANELS_PER_ROW // panels, len(chosen)), panels * PANEL[0], PANEL[1] + CAPTION_HEIGHT
    sheet = Image.new("RGB", (columns * width, -(-len(chosen) // columns) * height), (24, 24, 24))
    font = ImageFont.truetype(findfont("DejaVu Sans"), 13)
    for number, frame in enumerate(chosen):
        left, top = number % columns * width, number // columns * height
        ImageDraw.Draw(sheet).text((left + 4, top + 7), frame.name[-60:], "white", font)
        sheet.paste(_panel(frame.read_colour(), frame, font), (left, top + CAPTION_HEIGHT))
        if frame.depth_path:
            sheet.paste(_panel(shade_depth(frame.read_depth()), frame, font), (left + PANEL[0], top + CAPTION_HEIGHT))
    return sheet


def _panel(pixels: np.ndarray, frame: Frame, font: ImageFont.FreeTypeFont) -> Image.Image:
    scale = min(PANEL[0] / frame.width, PANEL[1] / frame.height)
    panel = Image.fromarray(pixels).resize((max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)))
    draw = ImageDraw.Draw(panel)
    for box, label, ignored in zip((frame.boxes * scale).tolist(), frame.labels, frame.ignored, strict=True):
        colour = IGNORED_COLOUR if ignored else class_colour(label)
        draw.rectangle(box, outline=colour, width=2)
        corner = (box[0], max(box[1] - font.size - 3, 0))
        draw.text(corner, str(label)[:24], colour, font, stroke_width=2, stroke_fill="black")
    return panel
