"""Handing nets and solvers to Caffe, which reads only files and aborts the process on a bad one."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rgbd_rcnn.errors import InputError
from rgbd_rcnn.layers.pycaffe import caffe, caffe_pb2
from rgbd_rcnn.nets.prototxt import Net, Solver, as_text

FLOAT_BYTES = 4
SOLVERS = ("SGD", "Nesterov", "AdaGrad", "RMSProp", "AdaDelta", "Adam")


def open_net(net: Net) -> Any:
    with _as_file(net) as path:
        return caffe.Net(path, caffe.TEST)


def open_solver(solver: Solver) -> Any:
    """`solver` holds its net as `train_net_param`."""
    with _as_file(solver) as path:
        return getattr(caffe, f"{solver.type}Solver")(path)


def rehearse(message: Net | Solver, source: object) -> None:
    """Builds a user's net or solver in another process, where an abort can be turned into a message."""
    kind = "net" if isinstance(message, caffe_pb2.NetParameter) else "solver"
    with _as_file(message) as path:
        command = [sys.executable, "-P", "-m", __name__, kind, path]
        attempt = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"GLOG_minloglevel": "0"})
    if attempt.returncode:
        layer = re.findall(r"Creating layer (.*)", attempt.stderr)[-1:]
        cause = re.findall(r"^F\d+ [^\]]*\] (.*)", attempt.stderr, re.MULTILINE) or attempt.stderr.splitlines()[-1:]
        raise InputError(f"{', layer '.join([str(source), *layer])}: Caffe cannot build this: {''.join(cause[:1])}")


def memory_needed(running: Any, blob_copies: int, weight_copies: int) -> int:
    """An estimate in bytes. Caffe allocates a blob when it is first used, so this can be asked before a run."""
    # Splits and reshapes share their bottom's data. LRN and max pooling keep hidden blobs of their own.
    shares = {"Split": (blob_copies - 1) / blob_copies, "Reshape": 0, "LRN": 4, "Pooling": 1.5}
    factors: dict[str, float] = {}
    for name, layer in running.layer_dict.items():
        for top in running.top_names[name]:
            factors.setdefault(top, shares.get(layer.type, 1))
    blobs = sum(factor * running.blobs[top].count for top, factor in factors.items())
    weights = sum(blob.count for layer in running.params.values() for blob in layer)
    return round(FLOAT_BYTES * (blob_copies * blobs + weight_copies * weights))


@contextmanager
def _as_file(message: Net | Solver) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".prototxt", encoding="utf-8") as file:
        file.write(as_text(message))
        file.flush()
        yield file.name


if __name__ == "__main__":
    if sys.argv[1] == "net":
        caffe.Net(sys.argv[2], caffe.TEST)
    else:
        caffe.get_solver(sys.argv[2])
