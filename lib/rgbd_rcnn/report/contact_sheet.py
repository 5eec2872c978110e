"""A page of frames: colour beside depth, with the labelled boxes on both."""

import cv2
import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.progress import map_in_threads
from rgbd_rcnn.report.drawing import class_colour, shade_depth

MOST_FRAMES = 12
PANELS_PER_ROW = 4
PANEL = (480, 360)
CAPTION_HEIGHT = 26
IGNORED_COLOUR = (150, 150, 150)


def contact_sheet(dataset: Dataset) -> Image.Image:
    """Frames from evenly spaced places in the data set. Ignored objects are grey."""
    chosen = dataset.thinned(MOST_FRAMES).frames
    panels = 2 if any(frame.depth_path for frame in chosen) else 1
    columns, width, height = min(PANELS_PER_ROW // panels, len(chosen)), panels * PANEL[0], PANEL[1] + CAPTION_HEIGHT
    sheet = Image.new("RGB", (columns * width, -(-len(chosen) // columns) * height), (24, 24, 24))
    font = ImageFont.truetype(findfont("DejaVu Sans"), 13)
    for number, (frame, pictures) in enumerate(zip(chosen, map_in_threads(_pictures, chosen, "Drawing"), strict=True)):
        left, top = number % columns * width, number // columns * height
        ImageDraw.Draw(sheet).text((left + 4, top + 7), frame.name[-60:], "white", font)
        for place, picture in enumerate(pictures):
            sheet.paste(_annotated(picture, frame, font), (left + place * PANEL[0], top + CAPTION_HEIGHT))
    return sheet


def _scale(frame: Frame) -> float:
    return min(PANEL[0] / frame.width, PANEL[1] / frame.height)


def _pictures(frame: Frame) -> list[np.ndarray]:
    """The colour, and any depth, at the panel's size."""
    size = [max(round(side * _scale(frame)), 1) for side in (frame.width, frame.height)]
    pictures = [cv2.resize(frame.read_colour(), size, interpolation=cv2.INTER_AREA)]
    if frame.depth_path:
        pictures.append(shade_depth(cv2.resize(frame.read_depth(), size, interpolation=cv2.INTER_NEAREST_EXACT)))
    return pictures


def _annotated(pixels: np.ndarray, frame: Frame, font: ImageFont.FreeTypeFont) -> Image.Image:
    draw = ImageDraw.Draw(panel := Image.fromarray(pixels))
    for box, label, ignored in zip((frame.boxes * _scale(frame)).tolist(), frame.labels, frame.ignored, strict=True):
        colour = IGNORED_COLOUR if ignored else class_colour(label)
        draw.rectangle(box, outline=colour, width=2)
        corner = (box[0], max(box[1] - font.size - 3, 0))
        draw.text(corner, str(label)[:24], colour, font, stroke_width=2, stroke_fill="black")
    return panel
