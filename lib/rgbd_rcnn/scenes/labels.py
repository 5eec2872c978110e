"""A frame's ground truth, as the entries of BOP's three scene files."""

from typing import Any

import numpy as np

from rgbd_rcnn.scenes.camera import Camera
from rgbd_rcnn.scenes.geometry import Pose
from rgbd_rcnn.scenes.layout import Scene
from rgbd_rcnn.scenes.tracing import Silhouette, View

NO_BOX = [-1, -1, -1, -1]


def frame_labels(scene: Scene, view: View, camera: Camera, depth: np.ndarray, depth_scale: float) -> dict[str, Any]:
    """Keyed by file name. `depth` (H, W) is the stored image, where 0 is a hole."""
    labelled = {index: each for index, each in enumerate(scene.instances) if each.model.class_id is not None}
    return {
        "scene_camera.json": camera_entry(scene, camera, depth_scale),
        "scene_gt.json": [
            pose_entry(each.model_to_camera, "m2c") | {"obj_id": each.model.class_id} for each in labelled.values()
        ],
        "scene_gt_info.json": [
            visibility_entry(view.silhouettes[index], view.owners, index, camera, depth) for index in labelled
        ],
    }


def camera_entry(scene: Scene, camera: Camera, depth_scale: float) -> dict[str, Any]:
    intrinsics = {"cam_K": camera.matrix.ravel().tolist(), "depth_scale": depth_scale}
    return intrinsics | pose_entry(scene.world_to_camera, "w2c")


def pose_entry(pose: Pose, frames: str) -> dict[str, Any]:
    return {
        f"cam_R_{frames}": pose.rotation.ravel().round(9).tolist(),
        f"cam_t_{frames}": pose.translation_mm.round(6).tolist(),
    }


def visibility_entry(
    silhouette: Silhouette, owners: np.ndarray, owner: int, camera: Camera, depth: np.ndarray
) -> dict[str, Any]:
    inside = silhouette.within(camera)
    columns, rows = silhouette.columns[inside], silhouette.rows[inside]
    is_visible = owners[rows, columns] == owner
    visible_count = int(is_visible.sum())
    return {
        "bbox_obj": pixel_box(silhouette.columns, silhouette.rows) if visible_count else NO_BOX,
        "bbox_visib": pixel_box(columns[is_visible], rows[is_visible]) if visible_count else NO_BOX,
        "px_count_all": len(inside),
        "px_count_valid": int(np.count_nonzero(depth[rows, columns])),
        "px_count_visib": visible_count,
        "visib_fract": visible_count / len(inside) if visible_count else 0.0,
    }


def pixel_box(columns: np.ndarray, rows: np.ndarray) -> list[int]:
    """x, y, width, height, where the width is the last column minus the first."""
    return [int(columns.min()), int(rows.min()), int(np.ptp(columns)), int(np.ptp(rows))]
