#!/usr/bin/env python3
"""Run all rows with several seeds. The same as `rgbd-rcnn table`."""

from _launch import launch

launch("table")
