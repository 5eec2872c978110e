#!/usr/bin/env python3
"""Download a data set or weights. The same as `rgbd-rcnn fetch`."""

from _launch import launch

launch("fetch")
