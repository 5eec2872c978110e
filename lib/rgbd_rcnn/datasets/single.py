"""One frame's files, named outside any data set."""

from pathlib import Path

import numpy as np

from rgbd_rcnn.datasets.camera import read_camera
from rgbd_rcnn.datasets.scene_folders import find_scenes


def stated_camera(
    picture: Path, camera_file: Path | None, size: tuple[int, int]
) -> tuple[np.ndarray | None, float | None]:
    """The intrinsics and the millimetres per depth unit, from `camera_file`, else from the picture's data set.

    The unit is the data set's whenever the picture is in one, because `camera.json` describes no particular frame.
    """
    folder = picture.absolute().parent.parent
    camera, mm_per_unit = read_camera(camera_file, size) if camera_file else (None, None)
    for scene in find_scenes(folder, depth=0):
        if picture.stem.isdecimal():
            own_camera, own_unit = scene.camera(int(picture.stem))
            return own_camera if camera is None else camera, own_unit or mm_per_unit
    if camera is None and (folder / "cam_K.txt").exists():
        return read_camera(folder / "cam_K.txt")
    return camera, mm_per_unit
