"""The run folder, which is the model. docs/runs.md describes its files."""

import fcntl
import json
import logging
import os
import platform
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import file_digest, read_json, read_text, write_atomically

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
SECONDS_BETWEEN_LOOKS = 2
_FRAME_LIST = re.compile(rb"([0-9a-f]{16} .+\n)+")
"""Training writes this file first, and its hashes tell it from a user's own."""


@dataclass(frozen=True)
class Run:
    folder: Path

    record = property(lambda self: self.folder / "run.json")
    weights = property(lambda self: self.folder / "model.caffemodel")
    solver = property(lambda self: self.folder / "solver.prototxt")
    training_net = property(lambda self: self.folder / "train.prototxt")
    detection_net = property(lambda self: self.folder / "test.prototxt")
    fast_net = property(lambda self: self.folder / "train_fast.prototxt")
    log = property(lambda self: self.folder / "train.log")
    losses = property(lambda self: self.folder / "losses.csv")
    frames = property(lambda self: self.folder / "frames.txt")
    earlier_frames = property(lambda self: self.folder / "earlier_frames.txt")
    checkpoint = property(lambda self: self.folder / "checkpoint.zip")

    def snapshot(self, iteration: int) -> Path:
        return self.folder / "snapshots" / f"iter_{iteration}.caffemodel"

    def stage(self, name: str) -> Run:
        return Run(self.folder / "stages" / name)

    @classmethod
    def holding(cls, weights: Path) -> Run | None:
        """The run whose model or snapshot this file is."""
        run = cls(weights.parent.parent if weights.parent.name == "snapshots" else weights.parent)
        return run if run.record.exists() else None

    @classmethod
    def unused(cls, wanted: Path) -> Run:
        """`wanted`, or the first of `wanted_2`, `wanted_3`, ... that does not exist."""
        folders = (wanted.with_name(f"{wanted.name}_{number}") if number > 1 else wanted for number in count(1))
        return cls(next(folder for folder in folders if not folder.exists()))

    def require_empty(self) -> None:
        if self.record.exists():
            raise InputError(
                f"{self.folder}: already holds a run. Choose another --output, or continue it with --resume."
            )
        if self.folder.exists() and (not self.folder.is_dir() or any(self.folder.iterdir())):
            raise InputError(f"{self.folder}: exists and is not an empty folder. Choose another --output.")

    def can_resume(self) -> bool:
        """Whether a run has begun here. The few files of a start that was cut short are removed."""
        if self.folder.is_dir() and not self.record.exists():
            with self.locked():
                found = set(self.folder.iterdir())
                first = {self.frames, self.earlier_frames, self.solver, self.training_net, self.detection_net}
                if self.frames in found and found <= first and _FRAME_LIST.fullmatch(self.frames.read_bytes()):
                    for path in found:
                        path.unlink()
        return self.record.exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes the folder, keeps other trainers out of it, and removes the half files of one that was killed."""
        with blaming(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            handle = os.open(self.folder, os.O_RDONLY)
        try:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{self.folder}: another process is training this run") from None
            for pattern in (".*.partial", "snapshots/.*.partial", "stages/**/.*.partial"):
                for half_file in self.folder.glob(pattern):
                    half_file.unlink()
            yield
        finally:
            os.close(handle)

    def write_record(self, content: dict[str, Any]) -> None:
        versions = {"python": platform.python_version()} | {
            name: version(name) for name in ("rgbd-rcnn", "numpy", "numba")
        }
        record = {"format_version": FORMAT_VERSION, **content, "versions": versions}
        record["net_digests"] = [file_digest(net) for net in (self.training_net, self.detection_net) if net.exists()]
        write_atomically(self.record, json.dumps(record, indent=2) + "\n")

    def read_record(self) -> dict[str, Any]:
        if not self.record.exists():
            raise InputError(f"{self.folder}: not a run folder, because it has no {self.record.name}")
        record = read_json(self.record)
        if not isinstance(record, dict) or not isinstance(record.get("format_version"), int):
            raise InputError(f"{self.record}: has no format_version")
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.record}: is in format {record['format_version']}; upgrade rgbd-rcnn to open it")
        return record

    def was_edited(self, net: Path) -> bool:
        """Whether a net's file differs from what training wrote, and so has never been seen to load."""
        return file_digest(net) not in self.read_record().get("net_digests", ())

    def finished_weights(self) -> Path:
        self.read_record()
        if not self.weights.exists():
            raise InputError(
                f"{self.weights}: is missing. If training has not finished, continue it with --resume, "
                "or name a file in snapshots/."
            )
        return self.weights

    def trained_digests(self) -> set[str]:
        """The fingerprints of the pictures that this run, or a run that it started from, was trained on."""
        lists = [read_text(path) for path in (self.frames, self.earlier_frames) if path.exists()]
        return {line.partition(" ")[0] for text in lists for line in text.splitlines()}

    def read_losses(self) -> dict[str, np.ndarray]:
        """The iteration and each loss, as columns. A run that has logged nothing has none."""
        header, *rows = read_text(self.losses).splitlines() or [""] if self.losses.exists() else [""]
        names = header.split(",")
        with blaming(self.losses, ValueError):
            table = np.array(
                [row.split(",") for row in rows if row.count(",") == len(names) - 1 and row[-1] != ","], float
            )
        return dict(zip(names, table.T, strict=True)) if len(table) else {}


def wait_for_weights(path: Path) -> None:
    """Returns when `path` is a file that has stopped growing, or a run that has finished."""

    def size() -> int | None:
        weights = Run(path).weights if path.is_dir() else path
        return weights.stat().st_size if weights.exists() else None

    if (last := size()) is None:
        log.info("Waiting for %s.", path)
        while last is None or last != size():
            last = size()
            time.sleep(SECONDS_BETWEEN_LOOKS)
