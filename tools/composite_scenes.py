#!/usr/bin/env python3
"""Make cluttered scenes from lone objects on black. The same as `rgbd-rcnn composite-scenes`."""

from _launch import launch

launch("composite-scenes")
