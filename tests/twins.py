"""Slow and obvious versions of the kernels."""

import math
import statistics
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
from scipy.ndimage import map_coordinates


def random_boxes(rng, count, extent=100):
    corners = rng.uniform(0, extent, (count, 2))
    return np.hstack([corners, corners + rng.uniform(1, extent / 2, (count, 2))]).astype(np.float32)


def random_rois(rng, count, images, extent):
    """Some of them leave the image."""
    return np.column_stack([rng.integers(images, size=count), random_boxes(rng, count, extent) - 10]).astype(np.float32)


def overlap(first, second, pixel):
    def area(x1, y1, x2, y2):
        return max(x2 - x1 + pixel, 0) * max(y2 - y1 + pixel, 0)

    shared = area(*np.maximum(first[:2], second[:2]), *np.minimum(first[2:4], second[2:4]))
    return shared / (area(*first[:4]) + area(*second[:4]) - shared)


def suppress(boxes, threshold, pixel):
    kept = []
    for index, box in enumerate(boxes):
        if all(overlap(box, boxes[other], pixel) <= threshold for other in kept):
            kept.append(index)
    return kept


def decode(box, deltas, right, bottom):
    size = box[2:] - box[:2] + 1
    centre = box[:2] + size / 2 + deltas[:2] * size
    reach = size * np.exp(deltas[2:]) / 2
    return np.clip([*(centre - reach), *(centre + reach)], 0, [right, bottom, right, bottom])


def propose(anchors, maps, im_info, rules):
    probabilities, deltas = maps
    scores = probabilities[0, probabilities.shape[1] // 2 :].transpose(1, 2, 0).ravel()
    rows = []
    for anchor, shift, score in zip(anchors, deltas[0].transpose(1, 2, 0).reshape(-1, 4), scores, strict=True):
        box = decode(anchor, shift, im_info[1] - 1, im_info[0] - 1)
        if min(box[2:] - box[:2] + 1) >= rules.min_size * im_info[2]:
            rows.append([*box, score])
    rows = sorted(rows, key=lambda row: -row[4])[: rules.pre_nms_top_n if rules.pre_nms_top_n > 0 else None]
    rows = np.reshape(rows, (-1, 5))
    return rows[suppress(rows, rules.nms_thresh, 1)][: rules.post_nms_top_n if rules.post_nms_top_n > 0 else None]


def roi_pool(features, rois, scale, size):
    pooled = np.zeros((len(rois), features.shape[1], size, size), np.float32)
    for region, (image, *box) in enumerate(rois):
        x1, y1, x2, y2 = (int(Decimal(float(edge * scale)).quantize(1, ROUND_HALF_UP)) for edge in box)

        def cells(first, last, index):
            length = max(last - first + 1, 1)
            return slice(max(first + index * length // size, 0), max(first + math.ceil((index + 1) * length / size), 0))

        for row, column in np.ndindex(size, size):
            window = features[int(image), :, cells(y1, y2, row), cells(x1, x2, column)]
            if window.size:
                pooled[region, :, row, column] = window.max(axis=(1, 2))
    return pooled


def roi_align(features, rois, scale, size):
    steps = (np.arange(2 * size) + 0.5) / (2 * size)
    pooled = []
    for image, x1, y1, x2, y2 in rois:
        axes = ((low + steps * (high + 1 - low)) * scale - 0.5 for low, high in ((y1, y2), (x1, x2)))
        grid = np.meshgrid(*axes, indexing="ij")
        samples = np.array([map_coordinates(plane, grid, order=1, mode="nearest") for plane in features[int(image)]])
        pooled.append(samples.reshape(-1, size, 2, size, 2).mean(axis=(2, 4)))
    return np.array(pooled)


def smooth_l1(predictions, targets, inside, outside, sigma):
    error = np.abs(inside * (predictions - targets))
    return np.sum(outside * np.where(error < sigma**-2, (sigma * error) ** 2 / 2, error - sigma**-2 / 2))


def median_fill(depth):
    depth = depth.astype(np.float64)
    while (depth == 0).any():
        before = depth.copy()
        for y, x in np.argwhere(before == 0):
            window = before[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
            if window.any():
                depth[y, x] = statistics.median(window[window > 0])
    return depth


def normal_at(depth, camera, y, x):
    """Fits the gradient with a library, and crosses two tangents of the back-projected surface."""
    offsets = [
        (dx, dy)
        for dx in (-5, 0, 5)
        for dy in (-5, 0, 5)
        if 0 <= y + dy < depth.shape[0]
        and 0 <= x + dx < depth.shape[1]
        and abs(depth[y + dy, x + dx] - depth[y, x]) < 50
    ]
    slope, _, rank, _ = np.linalg.lstsq(offsets, [float(depth[y + dy, x + dx] - depth[y, x]) for dx, dy in offsets])
    if rank < 2:
        return np.array([0, 0, -1])
    rays = np.linalg.inv(camera)
    tangents = [rays[:, axis] * depth[y, x] + rays @ (x, y, 1) * slope[axis] for axis in (1, 0)]
    return np.cross(*tangents) / np.linalg.norm(np.cross(*tangents))


def match(overlaps, ignored, threshold):
    outcomes, taken = [], set()
    for row in overlaps:
        free = [column for column, value in enumerate(row) if value > threshold and column not in taken]
        choices = [column for column in free if not ignored[column]] or free
        if choices:
            taken.add(chosen := max(choices, key=lambda column, row=row: row[column]))
        outcomes.append("miss" if not choices else "ignored" if ignored[chosen] else "hit")
    return outcomes
