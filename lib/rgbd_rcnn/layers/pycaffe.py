"""The one place that imports Caffe, so that its log is quietened before its library loads."""

import os

os.environ.setdefault("GLOG_minloglevel", "3")

import caffe
from caffe.proto import caffe_pb2

__all__ = ["caffe", "caffe_pb2"]
