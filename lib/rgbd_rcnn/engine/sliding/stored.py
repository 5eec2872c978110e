"""A finished 3D run: a prototxt for each net, and one caffemodel with the weights of them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.sliding import svm
from rgbd_rcnn.engine.sliding.model import Model3D
from rgbd_rcnn.errors import blaming
from rgbd_rcnn.files import file_digest, write_atomically
from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.nets.caffemodel import WeightsFile, read_caffemodel, write_caffemodel
from rgbd_rcnn.nets.loading import rehearse
from rgbd_rcnn.nets.prototxt import Net, as_text, read_net


@dataclass(frozen=True)
class Stored:
    """`nets` has "proposal", "recognition", and perhaps "image"."""

    model: Model3D
    nets: dict[str, Net]
    weights: WeightsFile
    run: Run

    def save(self) -> None:
        paths = {name: self.run.folder / f"{name}.prototxt" for name in self.nets}
        for name, path in paths.items():
            write_atomically(path, as_text(self.nets[name]))
        whole = caffe_pb2.NetParameter(layer=[layer for net in self.nets.values() for layer in net.layer])
        whole.layer.add(name=svm.LAYER, type="InnerProduct")
        digests = {name: file_digest(path) for name, path in paths.items()}
        write_caffemodel(self.run.weights, whole, self.weights.weights, self.model.as_json() | {"nets": digests})

    @classmethod
    def open(cls, run: Run, config: Path | None, overrides: Sequence[str]) -> Stored:
        weights, nets = read_caffemodel(run.finished_weights()), {}
        model = Model3D.from_json(weights.notes, weights.source).for_testing(config, overrides)
        with blaming(weights.source, KeyError, AttributeError):
            digests = weights.notes["nets"].items()
        for name, digest in digests:
            nets[name] = read_net(path := run.folder / f"{Path(name).name}.prototxt")
            if file_digest(path) != digest:
                rehearse(nets[name], path)
        return cls(model, nets, weights, run)
