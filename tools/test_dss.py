#!/usr/bin/env python3
"""Detect and score 3D boxes. The same as `rgbd-rcnn test-dss`."""

from _launch import launch

launch("test-dss")
