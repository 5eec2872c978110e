"""Busy pictures for tables, backdrops and the surfaces of clutter: generated, or cut from a user's own."""

import colorsys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from rgbd_rcnn.datasets.images import COLOUR_SUFFIXES, check_picture, read_colour
from rgbd_rcnn.datasets.listing import files_in
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.progress import map_in_threads

SIDE = 512
SHARE_OF_OWN_PICTURES, SHARE_OF_OWN_COLOURS = 0.7, 0.6
LETTERS = list("ABCDEFGHKLMNPRSTUWabcdefghiklmnoprstuw0123456789  ")


class Backgrounds:
    """With the objects' `colours` in the background too, a detector cannot get by on colour alone."""

    def __init__(self, folder: Path | None = None, colours: Sequence[np.ndarray] = ()) -> None:
        self._paths, self._colours = list[Path](), colours
        if folder is not None:
            if not folder.is_dir():
                raise InputError(f"--backgrounds: {folder} is not a folder")
            self._paths = sorted(path for path in files_in(folder) if path.suffix.lower() in COLOUR_SUFFIXES)
            if not self._paths:
                raise InputError(f"--backgrounds: {folder} holds no pictures")
            map_in_threads(check_picture, self._paths, "Checking backgrounds")

    def colour(self, random: np.random.Generator) -> np.ndarray:
        """RGB in 0..1."""
        if not self._colours or random.random() > SHARE_OF_OWN_COLOURS:
            return any_colour(random)
        like = self._colours[int(random.integers(len(self._colours)))]
        return np.minimum(like * np.exp(random.normal(0, 0.1, 3) + random.normal(0, 0.2)), 1)

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """RGB (SIDE, SIDE, 3) in 0..1."""
        if not self._paths or random.random() > SHARE_OF_OWN_PICTURES:
            return collage([self.colour(random) for _ in range(random.integers(4, 40))], random)
        picture = read_colour(self._paths[random.integers(len(self._paths))])
        side = max(round(min(picture.shape[:2]) * random.uniform(0.6, 1)), 1)
        top, left = (random.integers(length - side + 1) for length in picture.shape[:2])
        square = cv2.resize(picture[top : top + side, left : left + side], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        return square * np.float32(1 / 255)


def any_colour(random: np.random.Generator) -> np.ndarray:
    """RGB in 0..1. As among real things, many are greys, and many are dark or nearly white."""
    saturation = random.uniform(0, 0.15) if random.random() < 0.4 else random.uniform(0.2, 1)
    return np.array(colorsys.hsv_to_rgb(random.random(), saturation, 0.04 + 0.96 * random.beta(0.9, 0.8)))


def collage(colours: Sequence[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """Shapes, strokes and print of all sizes, laid over each other, warped and unevenly shaded."""
    palette = [(255 * colour).tolist() for colour in colours]
    canvas = np.full((SIDE, SIDE, 3), palette[0], np.uint8)
    count = int(np.exp(random.uniform(np.log(40), np.log(900))))
    for radius in np.sort(np.minimum(random.uniform(4, 9) * random.random(count) ** -0.7, SIDE / 3))[::-1]:
        _add_shape(canvas, radius, palette[random.integers(len(palette))], random)
    rows, columns = np.indices((SIDE, SIDE), np.float32)
    sway = random.uniform(0, 5) * _smooth_noise(int(random.integers(8, 40)), 2, random)
    warped = cv2.remap(canvas, columns + sway[..., 0], rows + sway[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    shade = sum(random.uniform(0, 0.15) * _smooth_noise(cells, 1, random) for cells in (6, 24, 100))
    return np.clip(warped * (np.exp(shade) / np.float32(255))[..., None], 0, 1)


def _add_shape(canvas: np.ndarray, radius: float, colour: list[float], random: np.random.Generator) -> None:
    centre, kind = random.uniform(0, SIDE, 2), random.random()
    box = tuple(centre), (2 * radius, 2 * radius * random.uniform(0.15, 1)), random.uniform(0, 180)
    corners = (centre + radius * random.normal(0, 0.8, (random.integers(3, 8), 2))).astype(np.int32)
    if kind < 0.3:
        cv2.ellipse(canvas, box, colour, -1 if kind < 0.25 else 2, cv2.LINE_AA)
    elif kind < 0.6:
        cv2.fillConvexPoly(canvas, cv2.boxPoints(box).astype(np.int32), colour, cv2.LINE_AA)
    elif kind < 0.75:
        cv2.fillPoly(canvas, [corners], colour, cv2.LINE_AA)
    elif kind < 0.87:
        cv2.polylines(canvas, [corners], False, colour, int(random.integers(1, 4)), cv2.LINE_AA)
    else:
        text, size = "".join(random.choice(LETTERS, 8)), min(radius, 40) / 25
        cv2.putText(canvas, text, corners[0].tolist(), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1 + int(size))


def _smooth_noise(cells: int, channels: int, random: np.random.Generator) -> np.ndarray:
    coarse = random.standard_normal((cells, cells, channels), np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
