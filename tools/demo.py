#!/usr/bin/env python3
"""Detect objects in one frame, or in a folder of frames. The same as `rgbd-rcnn detect`."""

from _launch import launch

launch("detect")
