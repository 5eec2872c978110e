#!/usr/bin/env python3
"""Train and test one row of Table 7.1. The same as `rgbd-rcnn table-row`."""

from _launch import launch

launch("table-row")
