#!/usr/bin/env python3
"""Render labelled RGB-D scenes. The same as `rgbd-rcnn render-scenes`."""

from _launch import launch

launch("render-scenes")
