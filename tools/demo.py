#!/usr/bin/env python3
"""Detect objects in one frame. The same as `rgbd-rcnn detect`."""

from _launch import launch

launch("detect")
