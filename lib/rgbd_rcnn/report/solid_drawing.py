"""3D boxes, drawn on a frame's picture, and on its points as seen from above and from the side."""

import cv2
import numpy as np

from rgbd_rcnn.depth.cloud import Cloud
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.ops.solids import corners
from rgbd_rcnn.report.drawing import class_colour, draw_tag, short_name

PANEL_HEIGHT = 480
TRUTH_COLOUR = (255, 255, 255)
BACKDROP = 40
_EDGES = np.array(
    [[(corner, (corner + 1) % 4), (corner + 4, (corner + 1) % 4 + 4), (corner, corner + 4)] for corner in range(4)]
).reshape(-1, 2)
_POINTS = 80_000
_FAR_PIXELS = 10**5


def draw_solids(rgb: np.ndarray, cloud: Cloud, detections: Detections, truths: np.ndarray | None = None) -> np.ndarray:
    """Three RGB panels side by side. Detections have their class' colour, and `truths`, (N, 7), are thin and white."""
    found = detections.take(np.argsort(detections.scores))
    truths = np.zeros((0, 7)) if truths is None else truths
    boxes = corners(np.vstack([truths, found.boxes.reshape(-1, 7)]))
    zoom = PANEL_HEIGHT / max(rgb.shape[0], rgb.shape[1] / 2)
    picture = np.full((PANEL_HEIGHT, max(round(rgb.shape[1] * zoom), 1), 3), BACKDROP, np.uint8)
    resized = cv2.resize(rgb, (picture.shape[1], max(round(rgb.shape[0] * zoom), 1)), interpolation=cv2.INTER_AREA)
    picture[: len(resized)] = resized
    views = [(picture, (cloud.project(boxes) + 0.5) * zoom)]
    pixels = cloud.pixels(_POINTS)
    points = cloud.points(pixels)
    views += [
        _orthographic(points, rgb[pixels], boxes, *view)
        for view in (((0, 1, 2), "from above"), ((1, 2, 0), "from the right"))
    ]

    styles = [(TRUTH_COLOUR, 1)] * len(truths) + [(class_colour(label), 2) for label in found.labels]
    for panel, outlines in views:
        for outline, (colour, thickness) in zip(
            outlines.clip(-_FAR_PIXELS, _FAR_PIXELS).astype(np.int32), styles, strict=True
        ):
            cv2.polylines(panel, list(outline[_EDGES]), False, colour, thickness, cv2.LINE_AA)
    for outline, label, score in zip(views[0][1][len(truths) :], found.labels, found.scores, strict=True):
        left, top = outline.min(axis=0).clip(0, picture.shape[1::-1]).astype(int).tolist()
        draw_tag(picture, f"{short_name(label)}: {score:.2f}", (left, top), class_colour(label), 1)
    return np.hstack([panel for panel, _ in views])


def _orthographic(
    points: np.ndarray, colours: np.ndarray, boxes: np.ndarray, axes: tuple[int, int, int], title: str
) -> tuple[np.ndarray, np.ndarray]:
    """A square panel, and the boxes' corners in its pixels. `axes` point right, up, and towards the viewer."""
    plane = list(axes[:2])
    shown = np.vstack([np.percentile(points, (3, 97), axis=0) if len(points) else np.eye(3), boxes.reshape(-1, 3)])
    low, high = shown[:, plane].min(axis=0), shown[:, plane].max(axis=0)
    per_metre = 0.9 * PANEL_HEIGHT / max((high - low).max(), 1e-3)

    def in_pixels(places: np.ndarray) -> np.ndarray:
        return (places[..., plane] - (low + high) / 2) * (per_metre, -per_metre) + PANEL_HEIGHT / 2

    panel, order = np.full((PANEL_HEIGHT, PANEL_HEIGHT, 3), BACKDROP, np.uint8), np.argsort(points[:, axes[2]])
    pixels = in_pixels(points[order]).astype(int)
    inside = ((pixels >= 0) & (pixels < PANEL_HEIGHT - 1)).all(axis=1)
    for shift in ((0, 0), (0, 1), (1, 0), (1, 1)):
        panel[tuple((pixels[inside] + shift).T[::-1])] = colours[order][inside]
    panel[:, 0] = 255
    draw_tag(panel, f"{title}, {PANEL_HEIGHT / per_metre:.2g} m across", (4, 0), (230, 230, 230), 1)
    return panel, in_pixels(boxes)
