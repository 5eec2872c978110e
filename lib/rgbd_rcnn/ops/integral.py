"""Counting the points in boxes, by an integral volume."""

import numpy as np


def integral_volume(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """One longer than `shape` on each axis: at [x, y, z], how many of the (N, 3) `cells` lie below it on all three."""
    inside = cells[((cells >= 0) & (cells < shape)).all(axis=1)]
    counts = np.bincount(np.ravel_multi_index(tuple(inside.T), shape), minlength=np.prod(shape)).reshape(shape)
    return np.pad(counts.astype(np.int32), (1, 0)).cumsum(0, np.int32).cumsum(1, np.int32).cumsum(2, np.int32)


def window_counts(integral: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """At each corner of the cells, the count within `reach` (3,) whole cells on either side."""
    for axis, (length, cells) in enumerate(zip(integral.shape, reach, strict=True)):
        places = np.arange(length)
        integral = integral.take(places + cells, axis, mode="clip") - integral.take(places - cells, axis, mode="clip")
    return integral
