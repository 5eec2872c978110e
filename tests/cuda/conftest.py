"""These tests need the CUDA build."""

from rgbd_rcnn.layers.device import cuda_architectures

collect_ignore_glob = [] if cuda_architectures() else ["*.py"]
