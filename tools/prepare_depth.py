#!/usr/bin/env python3
"""Pre-compute depth files. The same as `rgbd-rcnn prepare-depth`."""

from _launch import launch

launch("prepare-depth")
