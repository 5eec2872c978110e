#!/usr/bin/env python3
"""Test a detector on a data set. The same as `rgbd-rcnn test`."""

from _launch import launch

launch("test")
