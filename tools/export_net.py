#!/usr/bin/env python3
"""Write a whole detector as one ONNX file. The same as `rgbd-rcnn export`."""

from _launch import launch

launch("export")
