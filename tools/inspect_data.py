#!/usr/bin/env python3
"""Check a data set, describe it and draw a contact sheet. The same as `rgbd-rcnn inspect`."""

from _launch import launch

launch("inspect")
