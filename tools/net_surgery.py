#!/usr/bin/env python3
"""Adapt ImageNet weights to other input channels. The same as `rgbd-rcnn surgery`."""

from _launch import launch

launch("surgery")
