"""Detections and ground truth, drawn on a frame's colour and depth."""

import colorsys
import zlib

import cv2
import numpy as np

from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.evaluation.detections import Detections

Colour = tuple[int, int, int]

HOLE_COLOUR: Colour = (104, 16, 72)
_BLACK: Colour = (0, 0, 0)
_WHITE: Colour = (255, 255, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_LUMA_WEIGHTS = (0.299, 0.587, 0.114)
_LONGEST_NAME = 24


def draw_frame(
    colour: np.ndarray, depth_mm: np.ndarray | None, detections: Detections, truth_boxes: np.ndarray | None = None
) -> np.ndarray:
    """An (H, 2W, 3) uint8 RGB picture, colour left and depth right; (H, W, 3) without depth.

    `colour` is (H, W, 3) uint8 RGB and `depth_mm` is (H, W). Every detection is drawn in its class' colour, the
    best on top. `truth_boxes`, (N, 4) in pixels, are dashed in black and white.
    """
    panels = [colour.copy()]
    if depth_mm is not None:
        panels.append(shade_depth(depth_mm))
    for panel in panels:
        _annotate(panel, detections, np.zeros((0, 4)) if truth_boxes is None else truth_boxes)
    return np.hstack(panels)


def class_colour(label: Label) -> Colour:
    """A bright RGB colour that depends on the label alone. Neighbouring ids get distant hues."""
    number = zlib.crc32(label.encode(errors="replace")) if isinstance(label, str) else int(label)
    hue = (number * _GOLDEN_RATIO + 0.75) % 1
    red, green, blue = colorsys.hls_to_rgb(hue, (0.66, 0.58, 0.74)[number % 3], 0.9)
    return round(255 * red), round(255 * green), round(255 * blue)


def shade_depth(depth_mm: np.ndarray) -> np.ndarray:
    """(H, W) depth as (H, W, 3) uint8 RGB: near is light grey, far is dark grey, and 0 or NaN is `HOLE_COLOUR`.

    Each tenth of the pixels gets a tenth of the greys, so that a distant wall leaves contrast for the objects.
    """
    valid = np.isfinite(depth_mm) & (depth_mm > 0)
    grey = np.zeros(depth_mm.shape, np.uint8)
    if valid.any():
        measured_mm = depth_mm[valid]
        deciles_mm = np.percentile(measured_mm, np.linspace(0, 100, 11))
        grey[valid] = np.interp(measured_mm, deciles_mm, np.linspace(225, 30, 11))
    picture = np.dstack([grey] * 3)
    picture[~valid] = HOLE_COLOUR
    return picture


def _annotate(panel: np.ndarray, detections: Detections, truth_boxes: np.ndarray) -> None:
    zoom = max(1.0, max(panel.shape[:2]) / 640)
    worst_first = detections.take(np.argsort(detections.scores))
    corners = _corner_pixels(worst_first.boxes, panel)
    for (left, top, right, bottom), label in zip(corners, worst_first.labels, strict=True):
        cv2.rectangle(panel, (left, top), (right, bottom), class_colour(label), round(2 * zoom))
    for box in _corner_pixels(truth_boxes, panel):
        _draw_dashed_box(panel, box, round(zoom))
    for (left, top, _, _), label, score in zip(corners, worst_first.labels, worst_first.scores, strict=True):
        draw_tag(panel, f"{short_name(label)}: {score:.2f}", (left, top), class_colour(label), zoom)


def _corner_pixels(boxes: np.ndarray, panel: np.ndarray) -> list[list[int]]:
    """The first and last pixel inside each box, clipped to the panel."""
    height, width = panel.shape[:2]
    corners = np.rint(np.nan_to_num(np.reshape(boxes, (-1, 4)))) - (0, 0, 1, 1)
    return corners.clip(0, (width - 1, height - 1) * 2).astype(int).tolist()


def _draw_dashed_box(panel: np.ndarray, corners: list[int], thickness: int) -> None:
    left, top, right, bottom = corners
    inside = panel[top : bottom + 1, left : right + 1]
    for view in (inside, inside.swapaxes(0, 1)):
        dashes = np.array([_WHITE, _BLACK])[np.arange(view.shape[1]) // (5 * thickness) % 2]
        view[:thickness] = view[-thickness:] = dashes


def short_name(label: Label) -> str:
    """Unprintable characters become `?`: OpenCV cannot take the lone surrogates of undecodable file names."""
    name = "".join(character if character.isprintable() else "?" for character in str(label))
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def draw_tag(panel: np.ndarray, text: str, corner: tuple[int, int], fill: Colour, zoom: float) -> None:
    """Writes above `corner`, or as near to it as the panel's edges allow."""
    font_scale, weight, padding = 0.5 * zoom, round(zoom), round(3 * zoom)
    (text_width, _), _ = cv2.getTextSize(text, _FONT, font_scale, weight)
    width, height = text_width + 2 * padding, round(18 * zoom)
    left = max(0, min(corner[0] - padding // 2, panel.shape[1] - width))
    bottom = max(height, corner[1])
    cv2.rectangle(panel, (left, bottom - height), (left + width, bottom - 1), fill, cv2.FILLED)
    ink = _BLACK if np.dot(fill, _LUMA_WEIGHTS) > 125 else _WHITE
    cv2.putText(panel, text, (left + padding, bottom - round(5 * zoom)), _FONT, font_scale, ink, weight, cv2.LINE_AA)
