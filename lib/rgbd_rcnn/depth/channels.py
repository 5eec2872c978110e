"""The kinds of input channel, and how each is computed from a frame."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from rgbd_rcnn.depth.fill import fill_depth, fill_nearest, with_zero_holes
from rgbd_rcnn.depth.hha import depth_height_angle
from rgbd_rcnn.depth.normals import surface_normals
from rgbd_rcnn.errors import InputError

WIDTHS = {"rgb": 3, "gray": 1, "raw": 1, "filled": 1, "nearest": 1, "relief": 1, "normals": 3, "hha": 3, "table_hha": 3}
FROM_COLOUR = ("rgb", "gray")
NEED_CAMERA = ("normals", "hha", "table_hha")
NEED_RANGE = ("raw", "filled", "nearest", "relief", "hha", "table_hha")
_ENCODED_AS = {"relief": "filled"}

Channels = tuple[str, ...]
Planes = Mapping[str, np.ndarray]
"""A frame's images by channel name, before normalising. "rgb" and "gray" both hold the RGB picture, and
"relief" holds the filled depth.
"""


def parse_channels(text: str) -> Channels:
    channels = tuple(part.strip().lower() for part in text.split("+"))
    if not set(channels) <= set(WIDTHS) or len(set(channels)) < len(channels):
        raise InputError(f"channels '{text}': join some of {', '.join(WIDTHS)} with +, each at most once")
    return channels


def channel_count(channels: Sequence[str]) -> int:
    return sum(WIDTHS[name] for name in channels)


def depth_channels(channels: Sequence[str]) -> Channels:
    return tuple(name for name in channels if name not in FROM_COLOUR)


def depth_planes(channels: Sequence[str], encode: Callable[[str], np.ndarray]) -> dict[str, np.ndarray]:
    """The planes of the depth channels. `encode` is called once for each of `encodings`."""
    encoded = {name: encode(name) for name in encodings(channels)}
    return {name: encoded[_ENCODED_AS.get(name, name)] for name in depth_channels(channels)}


def encodings(channels: Sequence[str]) -> Channels:
    """What `encode_depth` must compute for these channels."""
    return tuple(dict.fromkeys(_ENCODED_AS.get(name, name) for name in depth_channels(channels)))


def distances_mm(planes: Planes) -> np.ndarray | None:
    """The (H, W) depth, if any of the planes holds it."""
    name = next((name for name in planes if name in NEED_RANGE), None)
    return None if name is None else np.ascontiguousarray(np.atleast_3d(planes[name])[..., 0])


def encode_depth(name: str, depth_mm: np.ndarray, camera: np.ndarray | None) -> np.ndarray:
    """The plane of one of `encodings`. Normals are 8-bit, with -1..1 stored as 0..255; the rest are float32."""
    if name == "raw":
        return with_zero_holes(depth_mm)
    if name == "nearest":
        return fill_nearest(depth_mm)
    if name == "filled":
        return fill_depth(depth_mm)
    if camera is None:
        raise InputError(f"the channel '{name}' needs the camera's intrinsics")
    if name == "hha":
        return depth_height_angle(fill_depth(depth_mm), camera)
    if name == "table_hha":
        from rgbd_rcnn.depth.planes import estimate_tilt  # Slow to import, and seldom used.

        up = estimate_tilt(with_zero_holes(depth_mm), camera, in_room=False)[2]
        return depth_height_angle(fill_depth(depth_mm), camera, table_down=-up)
    return (surface_normals(fill_depth(depth_mm), camera) * 127.5 + 128).astype(np.uint8)
