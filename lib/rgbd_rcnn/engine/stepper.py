"""One solver step at a time, on our samples."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np

from rgbd_rcnn.engine.samples import Sample
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.layers import AnchorTargetLayer, BatchLayer, ProposalTargetLayer, device
from rgbd_rcnn.layers.fast import FastLayer
from rgbd_rcnn.layers.pycaffe import caffe
from rgbd_rcnn.ops.cpu.products import one_blas_thread

_TARGETS = 2


class Stepper:
    """Feeds a `caffe.Solver`, and reads the losses of every image, also when a step has several."""

    def __init__(self, solver: Any, samples: Iterator[Sample], seed: int) -> None:
        self.solver, self._samples, self._seed = solver, samples, seed
        net = solver.net
        self._loss_blobs = {name: (net.blobs[name], weight) for name, weight in net.blob_loss_weights.items() if weight}
        self._random_layers = [
            layer for layer in net.layers if isinstance(layer, AnchorTargetLayer | ProposalTargetLayer)
        ]
        self._data_layer = next(layer for layer in net.layers if isinstance(layer, BatchLayer))
        self._threading = one_blas_thread if any(isinstance(layer, FastLayer) for layer in net.layers) else nullcontext
        self._source: str | None = None
        self._losses: list[list[float]] = []

    @property
    def loss_names(self) -> list[str]:
        return list(self._loss_blobs)

    def step(self) -> np.ndarray:
        """The mean of each loss. The random numbers depend on the iteration alone, so a resumed run repeats them."""
        iteration = self.solver.iter + 1
        rng = np.random.default_rng([self._seed, _TARGETS, iteration])
        # Reseeding cuRAND is slow, and a GPU's sums are not repeatable anyway.
        if not device.current().is_gpu:
            caffe.set_random_seed(int(rng.integers(2**32)))
        for layer in self._random_layers:
            layer.rng = rng
        self._source, self._losses = None, []
        # Caffe holds its layers out of the garbage collector's sight, so a lasting link back here would leak the net.
        self._data_layer.next_sample = lambda: self._next_sample(iteration)
        try:
            with self._threading():
                self.solver.step(1)
        finally:
            del self._data_layer.next_sample
        self._read_losses(iteration)
        return np.mean(self._losses, axis=0)

    def _next_sample(self, iteration: int) -> Sample:
        if self._source is not None:
            self._read_losses(iteration)
        sample = next(self._samples)
        self._source = sample.source
        return sample

    def _read_losses(self, iteration: int) -> None:
        losses = {name: weight * float(blob.data.sum()) for name, (blob, weight) in self._loss_blobs.items()}
        for name, loss in losses.items():
            if not math.isfinite(loss):
                raise InputError(
                    f"iteration {iteration}: {name} is {loss} on {self._source}. "
                    "Check that frame's labels, or lower the solver's base_lr."
                )
        self._losses.append(list(losses.values()))
