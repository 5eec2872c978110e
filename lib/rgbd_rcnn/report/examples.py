"""Test frames with their detections and ground truth."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.report.content import Example
from rgbd_rcnn.report.drawing import HOLE_COLOUR, draw_frame
from rgbd_rcnn.report.markup import class_name, counted, escape, jpeg_url, note, swatch

_LOWEST_SCORE = 0.5
_PANEL_SIDE_PX = 640
_MOST_LISTED = 12


def render_examples(examples: Sequence[Example]) -> str:
    if not examples:
        return ""
    legend = f"Solid boxes are detections that score {_LOWEST_SCORE} or more. Dashed boxes are the ground truth."
    if any(example.depth_mm is not None for example in examples):
        legend += f" In depth, near is light, far is dark and {swatch(HOLE_COLOUR)}is a hole."
    return note(legend) + f'<div class="examples">{"".join(map(_figure, examples))}</div>'


def _figure(example: Example) -> str:
    frame, detections = example.frame, example.detections.above(_LOWEST_SCORE)
    picture = _picture(example, detections)
    ignored_count = int(np.count_nonzero(frame.ignored))
    summary = f"{counted(len(detections), 'detection')}, {counted(len(frame.boxes) - ignored_count, 'object')}"
    if ignored_count:
        summary += f", {ignored_count} ignored and not drawn"
    return (
        f'<figure class="{"single" if example.depth_mm is None else "pair"}">'
        f"<figcaption><span>{escape(frame.name)}</span><small>{summary}</small></figcaption>"
        f'<img src="{jpeg_url(picture)}" alt="Frame {escape(frame.name)}">{_listing(detections)}</figure>'
    )


def _picture(example: Example, detections: Detections) -> np.ndarray:
    """Resizes before drawing, so that lines and text have one size whatever the frame's."""
    height, width = example.colour.shape[:2]
    zoom = _PANEL_SIDE_PX / max(height, width)
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    colour = cv2.resize(example.colour, size, interpolation=cv2.INTER_AREA)
    depth_mm = example.depth_mm
    if depth_mm is not None:
        depth_mm = cv2.resize(depth_mm.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    truth_boxes = example.frame.boxes[np.logical_not(example.frame.ignored)]
    return draw_frame(colour, depth_mm, replace(detections, boxes=detections.boxes * zoom), truth_boxes * zoom)


def _listing(detections: Detections) -> str:
    """The best detections as text, since tags in the picture are shortened, overlap and lack some scripts."""
    best = detections.take(np.argsort(-detections.scores)[:_MOST_LISTED])
    items = [f"{class_name(label)}: <b>{score:.2f}</b>" for label, score in zip(best.labels, best.scores, strict=True)]
    if len(detections) > len(best):
        items.append(f"and {len(detections) - len(best)} more")
    return f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>"
