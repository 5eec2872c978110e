"""Putting a frame together, in the formats that say nothing of depth or cameras themselves."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from rgbd_rcnn.datasets.beside import DepthFinder
from rgbd_rcnn.datasets.camera import Calibration, nearest_camera_file, read_camera
from rgbd_rcnn.datasets.frame import Frame, FrameId
from rgbd_rcnn.datasets.images import Size, picture_size
from rgbd_rcnn.datasets.listing import Listings
from rgbd_rcnn.datasets.objects import Object, checked_objects
from rgbd_rcnn.datasets.problems import Problems, once


class Loader:
    """A frame's camera file is the nearest from its picture's folder up to `root`."""

    def __init__(self, root: Path, problems: Problems) -> None:
        self.root, self.problems, self.listings = root, problems, Listings()
        self._depth, self._camera_file, self._read_camera = DepthFinder(), cache(self._find_camera), once(read_camera)

    def calibration(self, colour: Path, size: Size) -> Calibration:
        path = self._camera_file(colour.parent)
        return self._read_camera(path, size) if path else (None, None)

    def frame[Row](
        self,
        frame_id: FrameId,
        colour: Path,
        source: object,
        read_rows: Callable[[Size], Mapping[str, Row]],
        parse: Callable[[Row, Size], Object | None],
    ) -> Frame:
        """The last three arguments are those of `checked_objects`."""
        size, depth, camera, mm_per_unit = picture_size(colour), None, None, None
        with self.problems.noting():
            depth = self._depth.find(colour)
        with self.problems.noting():
            camera, mm_per_unit = self.calibration(colour, size)
        objects = checked_objects(source, read_rows, parse, size, self.problems)
        return Frame(frame_id, colour, depth, mm_per_unit, camera, size[0], size[1], *objects)

    def _find_camera(self, folder: Path) -> Path | None:
        within = [above for above in (folder, *folder.parents) if above.is_relative_to(self.root)]
        return nearest_camera_file([*within, self.root], self.listings)
