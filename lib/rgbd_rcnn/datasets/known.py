"""Facts about the thesis' two data sets, which are recognised by their content."""

from collections.abc import Sequence

import numpy as np

from rgbd_rcnn.datasets.frame import Frame

LINEMOD_CAMERA = np.array([[572.4114, 0, 325.2611], [0, 573.57043, 242.04899], [0, 0, 1]])
LINEMOD_SIZE = (640, 480)
LINEMOD_IDS = {
    "ape": 1, "benchvise": 2, "benchviseblue": 2, "bowl": 3, "cam": 4, "camera": 4, "can": 5, "cat": 6, "cup": 7,
    "driller": 8, "duck": 9, "eggbox": 10, "glue": 11, "holepuncher": 12, "iron": 13, "lamp": 14, "phone": 15,
}  # fmt: skip
LINEMOD_RANGE_MM = (206.0, 1640.0)
TLESS_RANGES_MM = {("train_primesense", 400, 400): (450.0, 850.0), ("test_primesense", 720, 540): (500.0, 1050.0)}
TLESS_BLACK_SCENES, TLESS_COLOUR_SCENES = range(1, 10), range(10, 21)


def is_linemod(frames: Sequence[Frame]) -> bool:
    """LINEMOD's real scene N labels object N alone, although other objects are in view.

    Some copies label the others in scene 2. That scene on its own, fully labelled, is LM-O.
    """
    several_scenes = len({frame.id[0] for frame in frames}) > 1
    return all(
        frame.camera is not None
        and np.allclose(frame.camera, LINEMOD_CAMERA, atol=0.01)
        and (set(frame.labels) <= {frame.id[0]} or (several_scenes and frame.id[0] == 2))
        and _is_real(frame)
        for frame in frames
    )


def thesis_depth_range(frames: Sequence[Frame]) -> tuple[float, float] | None:
    """The range in Table 4.1, if the frames are all from one of its rows."""
    if is_linemod(frames):
        return LINEMOD_RANGE_MM
    kinds = {(_split(frame), frame.width, frame.height) for frame in frames}
    return TLESS_RANGES_MM.get(kinds.pop()) if len(kinds) == 1 else None


def _is_real(frame: Frame) -> bool:
    """SIXD and BOP keep the real pictures in `test`. The original files and Linemod_preprocessed have `data`."""
    return _split(frame).startswith("test") or "data" in (_split(frame), frame.colour_path.parent.name)


def _split(frame: Frame) -> str:
    return frame.colour_path.parent.parent.parent.name
