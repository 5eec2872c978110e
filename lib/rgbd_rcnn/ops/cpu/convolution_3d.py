"""3D convolution of (N, X, Y, Z, C) volumes, a tile of places at a time, so that little is ever unrolled.

Most of a TSDF is empty space, where a place sees the same as the one below it. Such places copy that one's result.
Going backward, places without a gradient are left out. Neither changes a value.
"""

from collections.abc import Iterator

import numpy as np
from numba import get_num_threads, prange

from rgbd_rcnn.ops.cpu import winograd
from rgbd_rcnn.ops.cpu.products import multiply
from rgbd_rcnn.ops.cpu.workspace import Workspace
from rgbd_rcnn.ops.kernels import kernel, parallel_kernel

TILE_VALUES = 2**20
FEWEST_TILE_PLACES = 256
SLICE_VALUES = 2**23
FEWEST_SLICED_CHANNELS = 64
LEAST_WINOGRAD_SHARE = 0.4
"""With fewer new places than this, skipping the others saves more than Winograd's method does."""


class Convolution3D:
    """Weights are (outputs, C, size, size, size). `kept` lasts until the backward pass; `scratch` is shared.

    If `wanted` is set, to (N, X, Y, Z) booleans, the results at other places are undefined.
    """

    wanted: np.ndarray | None = None

    def __init__(self, stride: int, pad: int, kept: Workspace, scratch: Workspace) -> None:
        self._stride, self._pad, self._kept, self._scratch = stride, pad, kept, scratch

    def forward(self, volume: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
        outputs, channels, size = weights.shape[:3]
        count, *sides, _ = volume.shape
        self._padded = padded = self._kept("padded", count, *(side + 2 * self._pad for side in sides), channels)
        self._matrix = np.ascontiguousarray(weights.transpose(2, 3, 4, 1, 0)).reshape(-1, outputs)
        repeats = self._scratch("repeats", *padded.shape[:4], dtype=np.uint8)
        _pad(volume, self._pad, padded, repeats)
        is_new = self._scratch("is new", *result.shape[:4], dtype=np.bool_)
        if self.wanted is None:
            _find_new(repeats, size, self._stride, is_new)
        else:
            is_new[...] = self.wanted
        self._size, rows = size, result.reshape(-1, outputs)
        is_wide = (size, self._stride) == (winograd.KERNEL, 1) and channels >= FEWEST_SLICED_CHANNELS
        if is_wide and np.count_nonzero(is_new) > LEAST_WINOGRAD_SHARE * is_new.size:
            self._forward_by_slices(weights, result)
            return
        for places, _, patches in self._tiles(np.flatnonzero(is_new), result.shape):
            multiply(patches, self._matrix, products := self._scratch("products", len(places), outputs))
            _spread(products, places, is_new.reshape(-1), rows)

    def _forward_by_slices(self, weights: np.ndarray, result: np.ndarray) -> None:
        """Three slices across x, taken as the channels of one picture, make it a 2D convolution."""
        planar = winograd.WinogradConvolution((0, 0), self._scratch, self._scratch)
        filters = np.ascontiguousarray(weights.swapaxes(1, 2)).reshape(len(weights), -1, *weights.shape[3:])
        (_, _, width, height, channels), slices = self._padded.shape, result.reshape(-1, *result.shape[2:])
        count = max(SLICE_VALUES // (width * height * filters.shape[1]), 1)
        for first in range(0, len(slices), count):
            part = slices[first : first + count]
            pictures = self._scratch("slices", len(part), width, height, self._size, channels)
            _stack_slices(self._padded, first, result.shape[1], pictures)
            planar.forward(pictures.reshape(len(part), width, height, -1), filters, part)

    def backward(
        self, result_diff: np.ndarray, volume_diff: np.ndarray | None, weights_diff: np.ndarray | None
    ) -> None:
        rows, matrix_diff = result_diff.reshape(-1, result_diff.shape[-1]), np.zeros_like(self._matrix)
        if volume_diff is not None:
            padded_diff = self._scratch("padded diff", *self._padded.shape)
            padded_diff[...] = 0
        for places, origins, patches in self._tiles(np.flatnonzero(_any_in_row(rows)), result_diff.shape):
            gradients = rows.take(places, axis=0)
            if weights_diff is not None:
                multiply(patches.T, gradients, matrix_diff, add=True)
            if volume_diff is not None:
                multiply(gradients, self._matrix.T, patches)
                _add_patches(self._as_lines(patches), origins, self._line_offsets(), padded_diff.reshape(-1))
        if weights_diff is not None:
            weights_diff += matrix_diff.reshape(*[self._size] * 3, -1, rows.shape[1]).transpose(4, 3, 0, 1, 2)
        if volume_diff is not None:
            x, y, z = (slice(self._pad, self._pad + side) for side in volume_diff.shape[1:4])
            volume_diff[...] = padded_diff[:, x, y, z]

    def _tiles(self, places: np.ndarray, shape: tuple[int, ...]) -> Iterator[tuple[np.ndarray, ...]]:
        """Some of the result's flat `places`, their windows' offsets in the padded volume, and those windows."""
        steps = np.array(self._padded.strides[:4]) // self._padded.itemsize * (1, *[self._stride] * 3)
        origins, offsets = _origins(places, shape[1:4], steps), self._line_offsets()
        tile = max(get_num_threads() * TILE_VALUES // len(self._matrix), FEWEST_TILE_PLACES)
        for first in range(0, len(places), tile):
            part = slice(first, first + tile)
            patches = self._scratch("patches", len(places[part]), len(self._matrix))
            _copy_patches(self._padded.reshape(-1), origins[part], offsets, self._as_lines(patches))
            yield places[part], origins[part], patches

    def _line_offsets(self) -> np.ndarray:
        """A window is size² lines along z, each of which lies in one piece."""
        x_step, y_step = np.array(self._padded.strides[1:3]) // self._padded.itemsize
        return np.add.outer(np.arange(self._size) * x_step, np.arange(self._size) * y_step).ravel()

    def _as_lines(self, patches: np.ndarray) -> np.ndarray:
        return patches.reshape(len(patches), self._size**2, -1)


@parallel_kernel
def _pad(volume: np.ndarray, pad: int, padded: np.ndarray, repeats: np.ndarray) -> None:
    """`repeats` gets how many voxels in a row, straight below each, are equal to it."""
    count, length, width, height, channels = padded.shape
    for job in prange(count * length):
        index, x = divmod(np.int64(job), length)
        for y in range(width):
            line = padded[index, x, y].reshape(-1)
            line[:] = 0
            if pad <= x < length - pad and pad <= y < width - pad:
                source, first = volume[index, x - pad, y - pad].reshape(-1), np.uint64(pad * channels)
                for offset in range(np.uint64(len(source))):
                    line[first + offset] = source[offset]
            repeats[index, x, y, 0] = run = 0
            for z in range(1, height):
                changes = False
                for channel in range(channels):
                    changes |= padded[index, x, y, z, channel] != padded[index, x, y, z - 1, channel]
                run = 0 if changes else min(run + 1, 255)
                repeats[index, x, y, z] = run


@parallel_kernel
def _find_new(repeats: np.ndarray, size: int, stride: int, is_new: np.ndarray) -> None:
    count, length, width, height = is_new.shape
    for job in prange(count * length):
        index, x = divmod(np.int64(job), length)
        least = np.empty(repeats.shape[3], np.uint8)
        for y in range(width):
            least[:] = 255
            for dx in range(size):
                for dy in range(size):
                    line = repeats[index, x * stride + dx, y * stride + dy]
                    for z in range(len(line)):
                        least[z] = min(least[z], line[z])
            for z in range(height):
                is_new[index, x, y, z] = least[z * stride + size - 1] < size - 1 + stride


@parallel_kernel
def _stack_slices(padded: np.ndarray, first: int, length: int, pictures: np.ndarray) -> None:
    count, width, height, size, channels = pictures.shape
    for job in prange(count * width):
        number, y = divmod(np.int64(job), width)
        index, x = divmod(first + number, length)
        for z in range(height):
            for tap in range(size):
                for channel in range(channels):
                    pictures[number, y, z, tap, channel] = padded[index, x + tap, y, z, channel]


@kernel
def _origins(places: np.ndarray, sides: tuple[int, int, int], steps: np.ndarray) -> np.ndarray:
    origins = np.empty_like(places)
    for number, place in enumerate(places):
        rest, z = divmod(place, sides[2])
        rest, y = divmod(rest, sides[1])
        index, x = divmod(rest, sides[0])
        origins[number] = index * steps[0] + x * steps[1] + y * steps[2] + z * steps[3]
    return origins


@parallel_kernel
def _copy_patches(values: np.ndarray, origins: np.ndarray, offsets: np.ndarray, patches: np.ndarray) -> None:
    for number in prange(len(origins)):
        for line in range(len(offsets)):
            first = np.uint64(origins[number] + offsets[line])
            for step in range(np.uint64(patches.shape[2])):
                patches[number, line, step] = values[first + step]


@kernel
def _add_patches(patches: np.ndarray, origins: np.ndarray, offsets: np.ndarray, values: np.ndarray) -> None:
    for number in range(len(origins)):
        for line in range(len(offsets)):
            first = np.uint64(origins[number] + offsets[line])
            for step in range(np.uint64(patches.shape[2])):
                values[first + step] += patches[number, line, step]


@parallel_kernel
def _spread(products: np.ndarray, places: np.ndarray, is_new: np.ndarray, rows: np.ndarray) -> None:
    """Each product goes to its place, and to those above it that are not new."""
    for number in prange(len(places)):
        place = places[number]
        while place == places[number] or (place < len(rows) and not is_new[place]):
            for output in range(rows.shape[1]):
                rows[place, output] = products[number, output]
            place += 1


@parallel_kernel
def _any_in_row(rows: np.ndarray) -> np.ndarray:
    found = np.empty(len(rows), np.bool_)
    for row in prange(len(rows)):
        count = 0
        for column in range(rows.shape[1]):
            count += rows[row, column] != 0
        found[row] = count > 0
    return found
