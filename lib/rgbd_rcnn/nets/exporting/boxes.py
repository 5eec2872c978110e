"""`ops.proposals`, the pooling of regions and `ops.detection` as ONNX nodes. Tests hold them to those functions."""

from typing import Any

import numpy as np
from onnx import TensorProto

from rgbd_rcnn.nets.exporting.graph import END, Value
from rgbd_rcnn.ops import anchors
from rgbd_rcnn.ops import roi_align as aligning
from rgbd_rcnn.ops.detection import DetectionRules
from rgbd_rcnn.ops.proposals import DROPPED

Options = dict[str, Any]

_FAR_PIXEL = np.array([0.0, 0, 1, 1])
_SPARE_REGION = np.zeros((1, 4))
"""Ends every list of regions, so that none is empty. `detections` drops it."""


def proposals(options: Options, probabilities: Value, deltas: Value, im_info: Value) -> Value:
    """(R + 1, 4) inclusive boxes."""
    cell = anchors.cell_anchors(options["scales"], options["ratios"])
    scores = probabilities.cut(1, len(cell)).then("Transpose", perm=[0, 2, 3, 1]).reshape(-1)
    shifts = deltas.then("Transpose", perm=[0, 2, 3, 1]).reshape(-1, 4)
    info = im_info.reshape(3)
    found = _decoded(_grid(cell, deltas, options.get("feat_stride", 16)), shifts, info.take([1, 0, 1, 0]) - 1.0)
    too_small = (_shorter_sides(found) + 1.0).then("Less", info.take(2) * float(options["min_size"]))
    before, after = (options[name] if options[name] > 0 else END for name in ("pre_nms_top_n", "post_nms_top_n"))
    scores, chosen = best(too_small.then("Where", DROPPED, scores), before)
    found = found.take(chosen)
    kept = _survivors(found + _FAR_PIXEL, scores, after, options["nms_thresh"], DROPPED / 2)
    return found.take(kept).then("Concat", _SPARE_REGION, axis=0)


def roi_pooling(options: Options, features: Value, regions: Value) -> Value:
    rois = regions.then("Pad", [0, 1, 0, 0])
    bins = [options["pooled_h"], options["pooled_w"]]
    return features.then("MaxRoiPool", rois, pooled_shape=bins, spatial_scale=float(options["spatial_scale"]))


def roi_align(options: Options, features: Value, regions: Value) -> Value:
    images = features.graph("Expand", [0], regions.length(0))
    return features.then(
        "RoiAlign",
        regions + _FAR_PIXEL,
        images,
        output_height=options["pooled_h"],
        output_width=options["pooled_w"],
        spatial_scale=float(options["spatial_scale"]),
        sampling_ratio=aligning.SAMPLES,
        coordinate_transformation_mode="half_pixel",
    )


def detections(
    regions: Value, probabilities: Value, deltas: Value, im_info: Value, image_size: Value, rules: DetectionRules
) -> tuple[Value, Value, Value]:
    """Boxes, scores and class numbers, as `select_detections` gives them."""
    class_count = probabilities.length(1) - 1
    real = regions.length(0) - 1
    scores = probabilities.cut(1, 1).reshape(-1)
    places = scores.graph("Range", 0, scores.length(0).then("Squeeze"), 1)
    scores = places.then("Less", real * class_count).then("Where", scores, DROPPED)
    if rules.nms_across_classes:
        scores, places = best(scores, rules.max_detections)
    rows, classes = places / class_count, places.then("Mod", class_count)
    references = regions.take(rows) / im_info.reshape(3).take(2)
    found = _decoded(references, deltas.cut(1, 4).reshape(-1, 4).take(places), image_size.take([0, 1, 0, 1]))
    return _thinned(found, scores, classes, image_size, rules)


def selected(
    boxes: Value, probabilities: Value, im_info: Value, image_size: Value, rules: DetectionRules
) -> tuple[Value, Value, Value]:
    """The same, as `select_boxes` gives them."""
    scores, places = best(probabilities.reshape(-1), rules.most_candidates)
    rows, classes = places / probabilities.length(1), places.then("Mod", probabilities.length(1))
    found = (boxes.take(rows) / im_info.reshape(3).take(2)).then("Relu").then("Min", image_size.take([0, 1, 0, 1]))
    return _thinned(found, scores, classes, image_size, rules)


def _thinned(
    found: Value, scores: Value, classes: Value, image_size: Value, rules: DetectionRules
) -> tuple[Value, Value, Value]:
    scores = _shorter_sides(found).then("Greater", 0.0).then("Where", scores, DROPPED)
    apart = found
    if not rules.nms_across_classes:
        apart += classes.as_float().reshape(-1, 1) * (image_size.then("ReduceMax") + 2.0) + _FAR_PIXEL
    kept = _survivors(apart, scores, rules.max_detections, rules.nms, rules.score_thresh)
    return found.take(kept), scores.take(kept), classes.take(kept).then("Cast", to=TensorProto.INT64)


def _grid(cell: np.ndarray, cells: Value, stride: int) -> Value:
    rows, columns = (
        cells.graph("Range", 0, cells.length(axis).then("Squeeze"), 1).as_float() * float(stride) for axis in (2, 3)
    )
    corners = rows.reshape(-1, 1, 1) * np.tile([0.0, 1], cell.size // 2) + (
        columns.reshape(1, -1, 1) * np.tile([1.0, 0], cell.size // 2) + cell.ravel()
    )
    return corners.reshape(-1, 4)


def _decoded(references: Value, deltas: Value, limits: Value) -> Value:
    """The arithmetic runs on (4, N), whose long rows suit vector instructions."""
    references, deltas = references.then("Transpose"), deltas.then("Transpose")
    sizes = references.cut(0, 2) - references.cut(0, 0, 2) + 1.0
    centres = references.cut(0, 0, 2) + (deltas.cut(0, 0, 2) + 0.5) * sizes
    reach = sizes * 0.5 * deltas.cut(0, 2).then("Exp")
    corners = (centres - reach).then("Concat", centres + reach, axis=0)
    return corners.then("Relu").then("Min", limits.reshape(4, 1)).then("Transpose")


def _shorter_sides(boxes: Value) -> Value:
    return (boxes.take(2, 1) - boxes.take(0, 1)).then("Min", boxes.take(3, 1) - boxes.take(1, 1))


def best(scores: Value, count: int) -> list[Value]:
    return scores.graph.several(2, "TopK", scores, scores.length(0).then("Min", [count]))


def _survivors(edges: Value, scores: Value, count: int, overlap: float, least_score: float) -> Value:
    limits = [count], [float(overlap)], [float(least_score)]
    return edges.reshape(1, -1, 4).then("NonMaxSuppression", scores.reshape(1, 1, -1), *limits).take(2, 1)
