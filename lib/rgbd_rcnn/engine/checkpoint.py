"""The state that `--resume` continues from, as one file that is replaced whole."""

import json
import os
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

from rgbd_rcnn.errors import blaming
from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.nets.loading import FLOAT_BYTES

_PARTS = ("caffemodel", "solverstate")
_SPARE_BYTES = 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError)


class Checkpoints:
    """Caffe writes its snapshots in place, and records their paths, so they pass through the folder `scratch`."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path, self._scratch = path, scratch
        self.snapshot_prefix = str(scratch / "state")

    def save(self, solver: Any, seconds: float) -> None:
        self._require_room(solver)
        solver.snapshot()
        partial = self.path.with_name(f".{self.path.name}.partial")
        with blaming(self.path):
            with zipfile.ZipFile(partial, "w") as archive:
                for part in _PARTS:
                    written = Path(f"{self.snapshot_prefix}_iter_{solver.iter}.{part}")
                    archive.write(written, f"state.{part}")
                    written.unlink()
                archive.writestr("progress.json", json.dumps({"seconds": seconds}))
            os.replace(partial, self.path)

    def _require_room(self, solver: Any) -> None:
        """Caffe would abort on a full disk. Its files hold the weights, and up to two histories of them."""
        size = 3 * FLOAT_BYTES * sum(blob.count for blobs in solver.net.params.values() for blob in blobs)
        with blaming(self._scratch), tempfile.TemporaryFile(dir=self._scratch) as probe:
            os.posix_fallocate(probe.fileno(), 0, size + _SPARE_BYTES)

    def restore(self, solver: Any) -> float:
        """Sets the weights, momentum and iteration. Returns the seconds that were spent on training."""
        with blaming(f"{self.path} is damaged", *_DAMAGE), zipfile.ZipFile(self.path) as archive:
            weights, state = (Path(archive.extract(f"state.{part}", self._scratch)) for part in _PARTS)
            seconds = json.loads(archive.read("progress.json"))["seconds"]
        # In a protobuf message, a later value replaces an earlier one.
        with state.open("ab") as file:
            file.write(caffe_pb2.SolverState(learned_net=str(weights)).SerializeToString())
        solver.restore(str(state))
        weights.unlink()
        state.unlink()
        return seconds
