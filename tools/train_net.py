#!/usr/bin/env python3
"""Train a detector. The same as `rgbd-rcnn train`."""

from _launch import launch

launch("train")
