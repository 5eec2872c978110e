"""Two variants of Caffe's `NetParameter`. Both share the stock message's binary encoding."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from rgbd_rcnn.layers.pycaffe import caffe_pb2

_FORK_MESSAGES = ("ROIPoolingParameter", "SmoothL1LossParameter")
_FORK_FIELDS: tuple[tuple[str, str, int, dict[str, Any]], ...] = (
    ("LayerParameter", "roi_pooling_param", 8266711, {"type_name": ".caffe.ROIPoolingParameter"}),
    ("LayerParameter", "smooth_l1_loss_param", 8266712, {"type_name": ".caffe.SmoothL1LossParameter"}),
    ("ROIPoolingParameter", "pooled_h", 1, {"type": Field.TYPE_UINT32}),
    ("ROIPoolingParameter", "pooled_w", 2, {"type": Field.TYPE_UINT32}),
    ("ROIPoolingParameter", "spatial_scale", 3, {"type": Field.TYPE_FLOAT, "default_value": "1"}),
    ("SmoothL1LossParameter", "sigma", 1, {"type": Field.TYPE_FLOAT, "default_value": "1"}),
    ("DropoutParameter", "scale_train", 2, {"type": Field.TYPE_BOOL, "default_value": "true"}),
)


@cache
def weights_message() -> Any:
    """With a blob's floats as bytes, so that NumPy takes them whole."""
    schema = FileDescriptorProto.FromString(caffe_pb2.DESCRIPTOR.serialized_pb)
    data = _named(_named(schema.message_type, "BlobProto").field, "data")
    data.type, data.label = Field.TYPE_BYTES, Field.LABEL_OPTIONAL
    data.ClearField("options")
    return _net_message(schema)


@cache
def fork_message() -> Any:
    """With the fields that py-faster-rcnn's fork of Caffe added."""
    schema = FileDescriptorProto.FromString(caffe_pb2.DESCRIPTOR.serialized_pb)
    for name in _FORK_MESSAGES:
        schema.message_type.add(name=name)
    for message, name, number, kind in _FORK_FIELDS:
        kind = {"type": Field.TYPE_MESSAGE} | kind
        _named(schema.message_type, message).field.add(name=name, number=number, label=Field.LABEL_OPTIONAL, **kind)
    return _net_message(schema)


def _named(entries: Any, name: str) -> Any:
    return next(entry for entry in entries if entry.name == name)


def _net_message(schema: FileDescriptorProto) -> Any:
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("caffe.NetParameter"))
