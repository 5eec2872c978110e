"""Renders and composites labelled RGB-D scenes in BOP's layout. Lengths are millimetres throughout."""

from rgbd_rcnn.scenes.composite import composite_scenes
from rgbd_rcnn.scenes.render import render_scenes

__all__ = ["composite_scenes", "render_scenes"]
