#!/usr/bin/env python3
"""Train Deep Sliding Shapes. The same as `rgbd-rcnn train-dss`."""

from _launch import launch

launch("train-dss")
