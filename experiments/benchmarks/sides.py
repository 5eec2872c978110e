"""Running each side of a comparison in a process of its own, and timing the sides in turn."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from table import Figure
from worker import Job

WORKER = Path(__file__).with_name("worker.py")
SETTLING_SECONDS = 0.5
MEMORY_POLL_SECONDS = 0.05
KEEP_FREED_MEMORY = ("MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=8000000000")
"""PyTorch frees its tensors at every step, and would wait for the kernel to hand it the pages again."""


@dataclass(frozen=True)
class Side:
    """`function` is a `module.function` in this folder, which `worker.py` calls with `job`."""

    name: str
    function: str
    job: Job
    python: str | Path = sys.executable

    @property
    def command(self) -> list[object]:
        """The peers get a tuned allocator. We get none, as our users do."""
        return ["env", *(KEEP_FREED_MEMORY if self.python != sys.executable else ()), self.python, WORKER]


@dataclass(frozen=True)
class Launcher:
    """Every process gets the same cores and `environment`, and prints into `log`."""

    environment: Mapping[str, str]
    log: Path

    def interleave(self, sides: Sequence[Side], rounds: int) -> list[Figure]:
        """Only one side computes at a time. The pause lets the spinning threads of the one before it fall asleep."""
        with ExitStack() as stack:
            processes, runtimes = [], []
            for side in sides:
                processes.append(stack.enter_context(self._worker("time", side)))
                runtimes.append(self._answer(processes[-1], side))
            times: list[list[float]] = [[] for _ in sides]
            for _ in range(rounds):
                for side, process, own_times in zip(sides, processes, times, strict=True):
                    time.sleep(SETTLING_SECONDS)
                    print(file=process.stdin, flush=True)
                    own_times.append(self._answer(process, side))
            peaks = [peak_megabytes(process.pid) for process in processes]
        return list(map(Figure, [side.name for side in sides], runtimes, times, peaks, strict=True))

    def ask(self, command: str, side: Side) -> Any:
        with self._worker(command, side) as process:
            return self._answer(process, side)

    def finish(self, name: str, command: Sequence[object], given: str = "") -> float:
        """Runs a long command on the line `given`, and returns its peak memory in megabytes."""
        with self._started(command, given, keep_output=False) as process:
            peak = 0.0
            while process.poll() is None:
                peak = max(peak, peak_megabytes(process.pid))
                time.sleep(MEMORY_POLL_SECONDS)
        if process.returncode:
            raise self._failure(name)
        return peak

    def finish_side(self, side: Side) -> float:
        return self.finish(side.name, side.command, json.dumps(["call", side.function, side.job], default=str))

    @contextmanager
    def _worker(self, command: str, side: Side) -> Iterator[subprocess.Popen]:
        request = json.dumps([command, side.function, side.job], default=str)
        with self._started(side.command, request, keep_output=True) as process:
            yield process

    @contextmanager
    def _started(self, command: Sequence[object], given: str, keep_output: bool) -> Iterator[subprocess.Popen]:
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE if keep_output else log, "stderr": log}
            with subprocess.Popen(list(map(str, command)), env=self.environment, text=True, **streams) as process:
                try:
                    print(given, file=process.stdin, flush=True)
                    yield process
                except BaseException:
                    process.kill()
                    raise

    def _answer(self, process: subprocess.Popen, side: Side) -> Any:
        if not (line := process.stdout.readline()):
            raise self._failure(side.name)
        return json.loads(line)

    def _failure(self, name: str) -> SystemExit:
        ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-5:])
        return SystemExit(f"{name} failed. {self.log} ends:\n{ending}")


def even_environment(output: Path) -> dict[str, str]:
    """The user's environment, with no limits on threads or BLAS, no telemetry and no downloads by Ultralytics.

    It is read as it was when this process began, so that nothing that our package sets on import reaches a peer.
    """
    entries = (entry.partition("=") for entry in os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0"))
    inherited = {name: value for name, _, value in entries if name and not re.match("OPENBLAS_|.*_NUM_THREADS$", name)}
    ultralytics = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(output)}
    return inherited | ultralytics | {"HF_HUB_DISABLE_TELEMETRY": "1"}


def peak_megabytes(process_id: int) -> float:
    """The sum of the peaks of resident memory of a process and its living descendants. One that has ended has 0."""
    folder = Path("/proc", str(process_id))
    with suppress(OSError, IndexError):
        kibibytes = int((folder / "status").read_text().split("VmHWM:")[1].split()[0])
        children = [child for path in folder.glob("task/*/children") for child in path.read_text().split()]
        return kibibytes * 1024 / 1e6 + sum(peak_megabytes(int(child)) for child in children)
    return 0.0
