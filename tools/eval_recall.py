#!/usr/bin/env python3
"""Score region proposals. The same as `rgbd-rcnn recall`."""

from _launch import launch

launch("recall")
