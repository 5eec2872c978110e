"""Renders labelled RGB-D scenes in BOP's layout. Lengths are millimetres throughout."""

from rgbd_rcnn.scenes.render import render_scenes

__all__ = ["render_scenes"]
