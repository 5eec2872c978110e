#!/usr/bin/env python3
"""Score a file of detections. The same as `rgbd-rcnn evaluate`."""

from _launch import launch

launch("evaluate")
