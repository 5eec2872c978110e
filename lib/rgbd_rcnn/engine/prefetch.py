"""Worker processes that make the next samples while Caffe computes. A thread would not do: pycaffe keeps the GIL."""

import multiprocessing
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from multiprocessing.connection import Connection
from typing import Any, Protocol

import cv2
import numpy as np

from rgbd_rcnn.engine.samples import Sample
from rgbd_rcnn.errors import InputError

SLOTS_PER_WORKER = 2
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Source(Protocol):
    @property
    def most_floats(self) -> int:
        """The most values that a sample's first blob can have."""

    def __getitem__(self, number: int) -> Sample: ...


@contextmanager
def prefetched(samples: Source, first: int, worker_count: int) -> Iterator[Iterator[Sample]]:
    """The samples from number `first` on, in order. Each one's image is valid until the next is asked for."""
    # A forked child would inherit a CUDA context that it cannot use.
    context = multiprocessing.get_context("spawn")
    slots = [context.RawArray("f", samples.most_floats) for _ in range(worker_count * SLOTS_PER_WORKER)]
    pipes, workers = [], []
    try:
        for _ in range(worker_count):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            workers.append(context.Process(target=_work, args=(theirs, slots), daemon=True))
            workers[-1].start()
            theirs.close()
        yield _receive(samples, pipes, slots, first)
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def _receive(samples: Source, pipes: list[Connection], slots: list[Any], first: int) -> Iterator[Sample]:
    try:
        for pipe in pipes:
            pipe.send(samples)
        for number in range(first, first + len(slots)):
            pipes[number % len(pipes)].send(number)
        for number in count(first):
            pipe = pipes[number % len(pipes)]
            answer = pipe.recv()
            if isinstance(answer, InputError):
                raise answer
            shape, small_blobs, source = answer
            yield Sample((_image_in(slots, number, shape), *small_blobs), source)
            pipe.send(number + len(slots))
    except EOFError, ConnectionError:
        raise InputError("a process that loads frames has died; the machine may be out of memory") from None


def _work(pipe: Connection, slots: list[Any]) -> None:
    """Ends with the trainer's end of the pipe. Signals sent to the whole job are the trainer's to handle."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    cv2.setNumThreads(0)
    with suppress(EOFError, ConnectionError):
        samples = pipe.recv()
        while True:
            wanted = pipe.recv()
            try:
                sample = samples[wanted]
            except InputError as error:
                pipe.send(error)
                continue
            image, *small_blobs = sample.blobs
            _image_in(slots, wanted, image.shape)[...] = image
            pipe.send((image.shape, small_blobs, sample.source))


def _image_in(slots: list[Any], number: int, shape: tuple[int, ...]) -> np.ndarray:
    return np.ndarray(shape, np.float32, slots[number % len(slots)])
