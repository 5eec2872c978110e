#!/usr/bin/env python3
"""Compress fc6 and fc7 by a truncated SVD. The same as `rgbd-rcnn compress`."""

from _launch import launch

launch("compress")
