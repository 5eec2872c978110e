"""Giving every frame a tilt and 3D boxes, and its points."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rgbd_rcnn.datasets.cache import require_sound
from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.frame import Frame, Label
from rgbd_rcnn.datasets.poses import Poses
from rgbd_rcnn.datasets.prepared import fillable
from rgbd_rcnn.datasets.rooms import RoomFrame
from rgbd_rcnn.depth.cloud import Cloud, tilt_for
from rgbd_rcnn.depth.planes import estimate_tilt, find_planes
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.ops.solids import enclosing
from rgbd_rcnn.progress import map_in_threads, tracked


def shows_rooms(dataset: Dataset) -> bool:
    return isinstance(dataset.frames[0], RoomFrame)


def cloud_of(frame: Frame) -> Cloud:
    """`frame` has been through `with_solids`."""
    assert frame.tilt is not None
    return Cloud(frame.read_depth(), frame.required_camera("3D detection"), frame.tilt)


def with_solids(dataset: Dataset, classes: Collection[Label] | None = None) -> Dataset:
    """Checks every file. Given `classes`, other objects are dropped.

    A BOP or SIXD scene's z axis is taken for up if its first frame shows a level plane. Else gravity is estimated.
    """
    map_in_threads(_check, dataset.frames, "Checking frames")
    poses, is_trusted, frames = Poses(), dict[object, bool](), []
    for frame in tracked(dataset.frames, "Placing objects", len(dataset.frames)):
        if frame.solids is None:
            if (hulls_mm := poses.hulls_mm(frame)) is None:
                raise InputError(
                    f"{frame.colour_path}: has no 3D labels. They come from SUN RGB-D, or from the poses of a BOP or "
                    "SIXD scene with its meshes in models/"
                )
            tilt = _tilt(frame, poses.up(frame), is_trusted)
            solids = np.reshape([enclosing(hull_mm @ tilt.T / 1000) for hull_mm in hulls_mm], (-1, 7))
            frame = replace(frame, tilt=tilt, solids=solids)
        frames.append(frame if classes is None else _only(frame, classes))
    return replace(dataset, frames=tuple(frames))


def _check(frame: Frame) -> None:
    frame.required_camera("3D detection")
    if frame.depth_path is None:
        raise InputError(f"{frame.colour_path}: has no depth file, which 3D detection needs")
    require_sound(frame.colour_path)
    fillable(frame.read_depth(), frame)


def _tilt(frame: Frame, up: np.ndarray | None, is_trusted: dict[object, bool]) -> np.ndarray:
    scene, camera = frame.colour_path.parent, frame.required_camera("3D detection")
    if up is not None and scene not in is_trusted:
        planes = find_planes(Cloud(frame.read_depth(), camera, tilt_for(up)))
        is_trusted[scene] = any(plane.is_level and plane.normal[2] > 0 for plane in planes)
    return (
        tilt_for(up)
        if up is not None and is_trusted[scene]
        else estimate_tilt(frame.read_depth(), camera, in_room=False)
    )


def _only(frame: Frame, classes: Collection[Label]) -> Frame:
    assert frame.solids is not None
    kept = [number for number, label in enumerate(frame.labels) if label in classes]
    labels, rows = (tuple(values[number] for number in kept) for values in (frame.labels, frame.rows))
    arrays = {name: getattr(frame, name)[kept] for name in ("boxes", "ignored", "solids")}
    return replace(frame, labels=labels, rows=rows, **arrays)  # type: ignore[arg-type]
