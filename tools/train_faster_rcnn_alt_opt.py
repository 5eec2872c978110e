#!/usr/bin/env python3
"""Train the RPN and the detector in turn. The same as `rgbd-rcnn train-alternating`."""

from _launch import launch

launch("train-alternating")
