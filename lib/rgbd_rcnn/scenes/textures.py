"""Generated table tops."""

import cv2
import numpy as np

SIDE = 256


def table_texture(random: np.random.Generator) -> np.ndarray:
    """RGB (SIDE, SIDE, 3) in 0..1: a pattern in two muted colours, with a fine grain."""
    patterns = (_clouds, _wood, _tiles, _patches)
    pattern = patterns[random.integers(len(patterns))](random)
    first, second = (random.uniform(0.25, 0.8) + random.uniform(-0.14, 0.14, 3) for _ in range(2))
    grain = 1 + random.uniform(0.02, 0.2) * (_noise(SIDE // 2, SIDE // 2, random) - 0.5)
    return ((first + pattern[..., None] * (second - first)) * grain[..., None]).astype(np.float32)


def _noise(rows: int, columns: int, random: np.random.Generator) -> np.ndarray:
    """(SIDE, SIDE) in about 0..1, smooth within each of `rows` by `columns` cells."""
    return cv2.resize(random.random((rows, columns), np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _clouds(random: np.random.Generator) -> np.ndarray:
    return 0.5 * _noise(5, 5, random) + 0.3 * _noise(14, 14, random) + 0.2 * _noise(40, 40, random)


def _wood(random: np.random.Generator) -> np.ndarray:
    return 0.3 * np.sin(14 * _noise(12, 2, random)) + 0.2 + 0.6 * _noise(110, 5, random)


def _tiles(random: np.random.Generator) -> np.ndarray:
    rows, columns = np.indices((SIDE, SIDE)) // random.integers(12, 64, (2, 1, 1))
    return (rows + columns) % 2


def _patches(random: np.random.Generator) -> np.ndarray:
    cells = int(random.integers(6, 30))
    return np.clip(12 * (_noise(cells, cells, random) - 0.5), 0, 1)
