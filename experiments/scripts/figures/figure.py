#!/usr/bin/env python3
"""Draw one figure of the thesis. The same as `rgbd-rcnn figure`."""

from _launch import launch

launch("figure")
