"""Finding the quickest installed runtime that can run a model."""

from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from rgbd_rcnn.engine.model import Model
from rgbd_rcnn.engine.runtimes import Runtime
from rgbd_rcnn.errors import InputError, blaming

if TYPE_CHECKING:
    import onnx

    from rgbd_rcnn.engine.trained import Trained

QUICKEST_FIRST = ("openvino", "onnxruntime")


def for_trained(trained: Trained, gpu: int | None, cpu: bool) -> Runtime:
    from rgbd_rcnn.engine.runtimes.in_caffe import CaffeRuntime
    from rgbd_rcnn.layers.device import choose_device

    settings = trained.model.settings.test
    if settings.runtime in QUICKEST_FIRST:
        require_cpu(gpu)
        require_installed("onnx")
        choose_device(cpu=True).activate()
        with blaming(trained.weights.source, LookupError):
            return for_graph(trained.as_onnx(), trained.model)
    device = choose_device(gpu, cpu)
    device.activate()
    if settings.runtime == "auto" and not device.is_gpu and find_spec("onnx") and any(map(find_spec, QUICKEST_FIRST)):
        from rgbd_rcnn.nets.exporting import UnsupportedLayerError

        with suppress(UnsupportedLayerError):
            return for_graph(trained.as_onnx(), trained.model)
    return CaffeRuntime(trained, device)


def for_graph(graph: onnx.ModelProto, model: Model) -> Runtime:
    settings = model.settings.test
    if settings.runtime == "caffe":
        raise InputError("TEST.RUNTIME is caffe, which cannot run an exported model")
    wanted = QUICKEST_FIRST if settings.runtime == "auto" else (settings.runtime,)
    if require_installed(*wanted) == "openvino":
        from rgbd_rcnn.engine.runtimes.in_openvino import OpenVinoRuntime

        return OpenVinoRuntime(graph, settings.precision, model.ranges)
    from rgbd_rcnn.engine.runtimes.in_onnxruntime import OnnxRuntime

    return OnnxRuntime(graph)


def require_installed(*packages: str) -> str:
    """The first of them that is installed."""
    for package in packages:
        if find_spec(package):
            return package
    name = "scikit-learn" if packages[0] == "sklearn" else packages[0]
    raise InputError(f"{' or '.join(packages)} is needed, and is not installed: pip install {name}")


def require_cpu(gpu: int | None) -> None:
    if gpu is not None:
        raise InputError("only Caffe runs on a GPU here. Leave out --gpu, or use the run folder with Caffe.")
