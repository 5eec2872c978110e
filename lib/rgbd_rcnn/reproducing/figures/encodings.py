"""Figures 4.1, 4.2 and 5.3, which need no model."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.prepared import fillable
from rgbd_rcnn.depth.channels import encode_depth
from rgbd_rcnn.ops.boxes import overlaps
from rgbd_rcnn.report.plots import panels, show_picture
from rgbd_rcnn.reproducing.figures import Models, Numbers
from rgbd_rcnn.reproducing.material import Material

HOLE_COLOUR = np.array([0, 0, 90], np.uint8)
MARGIN_PIXELS = 20
PICTURE_INCHES = (3.2, 2.8)


def hole_filling(figure: Figure, material: Material, _: Models) -> Numbers:
    frame, depth_mm = _example(material)
    window = _around_objects(frame)
    planes = {"raw depth": depth_mm, "iterative median": encode_depth("filled", depth_mm, None)}
    planes["nearest neighbour"] = encode_depth("nearest", depth_mm, None)
    for axes, (title, plane) in zip(panels(figure, 3, inches=PICTURE_INCHES), planes.items(), strict=True):
        show_picture(axes, _coloured(plane[window], planes["iterative median"][window]), title)
    return {"frame": frame.name, "share_of_holes": float(np.mean(depth_mm[window] == 0))}


def representations(figure: Figure, material: Material, _: Models) -> Numbers:
    frame, depth_mm = _example(material)
    filled_mm = encode_depth("filled", depth_mm, None)
    pictures = {"rgb": frame.read_colour(), "raw": _coloured(depth_mm, filled_mm)}
    pictures["filled"] = _coloured(filled_mm, filled_mm)
    if frame.camera is not None:
        pictures["normals"] = encode_depth("normals", depth_mm, frame.camera)
    for axes, title in zip(panels(figure, len(pictures), inches=PICTURE_INCHES), pictures, strict=True):
        show_picture(axes, pictures[title], title)
    return {"frame": frame.name, "channels": list(pictures)}


def overlap_against_shift(figure: Figure, _material: Material, _: Models) -> Numbers:
    (axes,), shifts, square = panels(figure), np.linspace(0, 1, 101), np.array([[0.0, 0, 1, 1]])
    numbers = {"shift": shifts.tolist()}
    for label, direction in (("one axis", (1, 0, 1, 0)), ("both axes", (1, 1, 1, 1))):
        numbers[label] = overlaps(square + np.outer(shifts, direction), square, 0.0)[:, 0].tolist()
        axes.plot(shifts, numbers[label], label=label)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="shift, as a share of the side", ylabel="IoU")
    axes.legend()
    return numbers


def _example(material: Material) -> tuple[Frame, np.ndarray]:
    """Of a few test frames, the one with the most objects, and its depth."""
    frames = material.testing().thinned(12).in_unit(material.flags.given_settings().depth_scale).frames
    frame = max(frames, key=lambda frame: len(frame.labels))
    return frame, fillable(frame.read_depth(), frame)


def _around_objects(frame: Frame) -> tuple[slice, slice]:
    boxes = frame.boxes if frame.labels else np.array([[0, 0, frame.width, frame.height]])
    left, top = np.maximum(boxes[:, :2].min(axis=0) - MARGIN_PIXELS, 0).astype(int)
    right, bottom = (boxes[:, 2:].max(axis=0) + MARGIN_PIXELS).astype(int)
    return slice(top, bottom), slice(left, right)


def _coloured(depth_mm: np.ndarray, reference_mm: np.ndarray) -> np.ndarray:
    """RGB, from red for the nearest of `reference_mm` to pale yellow for the farthest."""
    levels = np.interp(depth_mm, np.percentile(reference_mm, (1, 99)), (0.85, 0.05))
    return np.where(depth_mm[..., None] > 0, colormaps["YlOrRd"](levels, bytes=True)[..., :3], HOLE_COLOUR)
