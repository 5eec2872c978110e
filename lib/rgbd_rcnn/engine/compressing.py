"""A smaller, quicker copy of a run: the truncated SVD of Girshick's "Fast R-CNN", on fc6 and fc7."""

import copy
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.linalg import eigh

from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.trained import Trained
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.nets.caffemodel import Weights, write_caffemodel
from rgbd_rcnn.nets.families import is_one_stage
from rgbd_rcnn.nets.prototxt import LayerSpec, Net, as_text, insert_before

USUAL_RANKS = {"fc6": 1024, "fc7": 256}


def compress(source: Path, ranks: Mapping[str, int | None], output: Path) -> None:
    """A rank of None is the usual one, or a quarter of the layer's outputs if that is less."""
    Run(output).require_empty()
    if source.is_file() and not Run.holding(source):
        raise InputError(f"{source}: is not in a run folder. Only runs can be compressed; fine-tuning makes one.")
    trained = Trained.open(source)
    if trained.run is None:
        raise InputError(f"{source}: is not in a run folder")
    if is_one_stage(trained.net):
        raise InputError(f"{source}: has one stage, so it has no fc6 and fc7 to compress")
    net, weights = copy.deepcopy(trained.net), dict(trained.weights.weights)
    for name, rank in ranks.items():
        layer = next((layer for layer in net.layer if layer.name == name and layer.type == "InnerProduct"), None)
        if layer is None or layer.inner_product_param.transpose:
            raise InputError(f"{trained.run.detection_net}: has no plain InnerProduct layer named {name}")
        outputs = layer.inner_product_param.num_output
        rank = min(USUAL_RANKS[name], max(outputs // 4, 1)) if rank is None else rank
        if not 0 < rank <= outputs:
            raise InputError(f"--{name} must be from 1 to {outputs}, the number of that layer's outputs")
        weights |= _split(net, layer, weights[name], rank)

    run = Run(output)
    with run.locked():
        run.require_empty()
        write_atomically(run.detection_net, as_text(net))
        for kept in (trained.run.frames, trained.run.earlier_frames, trained.run.losses):
            if kept.exists():
                shutil.copyfile(kept, run.folder / kept.name)
        write_caffemodel(run.weights, net, weights, trained.weights.notes | {"compressed": True})
        run.write_record(trained.run.read_record())


def _split(net: Net, layer: LayerSpec, blobs: list[np.ndarray], rank: int) -> Weights:
    """Makes `layer` two, named as py-faster-rcnn names them, and returns their weights."""
    matrix, *bias = blobs
    # The left singular vectors are the eigenvectors of this product, which is far smaller than fc6.
    vectors = eigh(matrix @ matrix.T, subset_by_index=(len(matrix) - rank, len(matrix) - 1))[1]
    narrow = copy.deepcopy(layer)
    narrow.name = narrow.top[0] = f"{layer.name}_L"
    narrow.inner_product_param.num_output, narrow.inner_product_param.bias_term = rank, False
    del narrow.param[1:]
    layer.name, layer.bottom[0] = f"{layer.name}_U", narrow.name
    insert_before(net, layer, narrow)
    return {narrow.name: [vectors.T @ matrix], layer.name: [vectors, *bias]}
