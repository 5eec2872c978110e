"""Running the commands of a sweep on this machine: one at a time on each device."""

import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from rgbd_rcnn.errors import blaming
from rgbd_rcnn.layers.device import choose_device


class Jobs(Protocol):
    """A job is known by its log file."""

    poll_seconds: float
    silence: str
    """What to say of a job that has failed without a word."""

    def has_room(self) -> bool: ...

    def start(self, command: Sequence[str], log_file: Path) -> None: ...

    def ended(self) -> list[Path]:
        """The jobs that have ended since the last call."""

    def stop(self) -> None:
        """Asks the running jobs to save their runs and end."""


def start_logged(command: Sequence[str], log_file: Path, **options: Any) -> subprocess.Popen[bytes]:
    with blaming(log_file), log_file.open("ab") as file:
        return subprocess.Popen(command, stdout=file, stderr=file, **options)


def log_signal(process: subprocess.Popen[bytes], log_file: Path) -> None:
    """A process that a signal has ended could not say so itself."""
    if (number := -process.returncode) > 0:
        with blaming(log_file), log_file.open("a") as file:
            file.write(f"\nended by the signal {number} ({signal.strsignal(number)})\n")


class LocalJobs:
    """Uses every card, unless a device is named."""

    poll_seconds, silence = 0.1, "its job ended without a message"

    def __init__(self, gpu: int | None, cpu: bool) -> None:
        self._free: list[tuple[str, ...]] = [("--cpu",)]
        if choose_device(gpu, cpu).is_gpu:
            from numba import cuda

            self._free = [("--gpu", str(number)) for number in (range(len(cuda.gpus)) if gpu is None else [gpu])]
        self._running: dict[Path, tuple[tuple[str, ...], subprocess.Popen[bytes]]] = {}

    def has_room(self) -> bool:
        return bool(self._free)

    def start(self, command: Sequence[str], log_file: Path) -> None:
        device = self._free.pop(0)
        self._running[log_file] = device, start_logged([*command, *device], log_file)

    def ended(self) -> list[Path]:
        log_files = [log_file for log_file, (_, process) in self._running.items() if process.poll() is not None]
        for log_file in log_files:
            device, process = self._running.pop(log_file)
            log_signal(process, log_file)
            self._free.append(device)
        return log_files

    def stop(self) -> None:
        for _, process in self._running.values():
            process.terminate()
        for _, process in self._running.values():
            process.wait()
