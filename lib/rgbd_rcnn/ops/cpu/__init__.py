"""Quicker equivalents of Caffe's heavy layers on the CPU. Maps are contiguous float32, (N, H, W, C)."""
