#!/usr/bin/env python3
"""Write a model's region proposals. The same as `rgbd-rcnn propose`."""

from _launch import launch

launch("propose")
