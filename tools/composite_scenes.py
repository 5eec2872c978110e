#!/usr/bin/env python3
"""Render labelled RGB-D scenes. The same as `rgbd-rcnn composite-scenes`."""

from _launch import launch

launch("composite-scenes")
