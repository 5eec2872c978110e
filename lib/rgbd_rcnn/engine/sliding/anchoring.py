"""A frame's anchors that are not empty, and the part of the volume that the proposal net needs for them."""

from dataclasses import dataclass

import numpy as np

from rgbd_rcnn.depth.cloud import Cloud
from rgbd_rcnn.depth.planes import find_planes, is_bare, room_yaw
from rgbd_rcnn.depth.tsdf import POINTS_PER_EDGE, tsdf
from rgbd_rcnn.engine.sliding.model import Model3D
from rgbd_rcnn.nets.sliding_fitting import CELL_VOXELS
from rgbd_rcnn.ops.integral import integral_volume, window_counts

COUNTED_POINTS = 40_000


@dataclass(frozen=True)
class Scene:
    """`volume` is the proposal net's input. By level, `places` are (S, 4) anchors in it, and `solids` their boxes."""

    volume: np.ndarray
    places: dict[int, np.ndarray]
    solids: dict[int, np.ndarray]

    def occupied(self, level: int) -> np.ndarray:
        """(1, X, Y, Z): where the level's head has an anchor."""
        mask = np.zeros([side // CELL_VOXELS + 1 for side in self.volume.shape[2:]], bool)
        mask[*self.places[level][:, 1:].T] = True
        return mask[None]


def object_points(cloud: Cloud, in_room: bool) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, float, float]:
    """A sample of the pixels that are not on a bare surface, their points, how many each stands for, and the yaw."""
    planes, (rows, columns) = find_planes(cloud), cloud.pixels(COUNTED_POINTS)
    points = cloud.points((rows, columns))
    kept, weight = ~is_bare(points, planes, in_room=in_room), np.count_nonzero(cloud.depth_mm) / max(len(points), 1)
    return (rows[kept], columns[kept]), points[kept], weight, room_yaw(planes) if in_room else 0.0


def kept_anchors(cloud: Cloud, model: Model3D) -> tuple[dict[int, np.ndarray], dict[int, np.ndarray]]:
    """By level: the places in the whole volume, and the solids."""
    _, points, weight, yaw = object_points(cloud, model.in_room)
    origin, settings = model.bounds[0], model.settings.proposal
    integral = integral_volume(np.floor((points - origin) / model.cell_size).astype(np.int64), tuple(model.cells))
    places = {}
    for level, anchors in model.anchors.items():
        counted = anchors * settings.counted_share
        reaches = np.maximum(np.rint(counted / 2 / model.cell_size), 1).astype(np.int64)
        least = np.maximum(settings.point_density * (counted / model.voxel_size).prod(axis=1) / max(weight, 1), 1)
        places[level] = np.argwhere(
            [window_counts(integral, reach) >= count for reach, count in zip(reaches, least, strict=True)]
        )
    solids = {
        level: np.column_stack(
            [origin + kept[:, 1:] * model.cell_size, model.anchors[level][kept[:, 0]], np.full(len(kept), yaw)]
        )
        for level, kept in places.items()
    }
    return places, solids


def survey(cloud: Cloud, rgb: np.ndarray | None, model: Model3D, margin_cells: int) -> Scene:
    """`margin_cells` of the volume are kept around the anchors."""
    places, solids = kept_anchors(cloud, model)
    used = np.concatenate([kept[:, 1:] for kept in places.values()])
    used = used if len(used) else np.zeros((1, 3), np.int64)
    low, high = np.maximum(used.min(axis=0) - margin_cells, 0), np.minimum(used.max(axis=0) + margin_cells, model.cells)
    # The whole volume decides how the points are thinned, so that a part of it has the same values.
    step = int(cloud.windows(_part(model, 0 * low, model.cells), np.array([model.voxel_size / POINTS_PER_EDGE]))[0, 4])
    sides = tuple((CELL_VOXELS * (high - low)).tolist())
    volume = tsdf(cloud, rgb, _part(model, low, high), sides, model.encoding(model.settings.proposal), step)
    return Scene(volume, {level: kept - (0, *low) for level, kept in places.items()}, solids)


def _part(model: Model3D, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(1, 7): the solid between two corners of cells."""
    return np.array([[*model.bounds[0] + (low + high) / 2 * model.cell_size, *(high - low) * model.cell_size, 0]])
