"""Many experiments, each in a process of its own, so that one that crashes takes no other with it."""

import logging
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rgbd_rcnn.errors import blaming
from rgbd_rcnn.layers.device import choose_device
from rgbd_rcnn.reproducing.experiment import Experiment

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1

DeviceFlags = tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    """Either `score` or `failure` is set."""

    experiment: Experiment
    folder: Path
    score: float | None
    failure: str | None = None


def devices(gpu: int | None, cpu: bool) -> list[DeviceFlags]:
    """The flags for each job that can run at once: one for each card, unless a device is named."""
    if not choose_device(gpu, cpu).is_gpu:
        return [("--cpu",)]
    from numba import cuda

    return [("--gpu", str(number)) for number in (range(len(cuda.gpus)) if gpu is None else [gpu])]


def sweep(experiments: Sequence[Experiment], home: Path, free: Sequence[DeviceFlags]) -> list[Outcome]:
    """Completes every experiment under `home`. If it is stopped, it lets the running jobs save first."""
    by_folder = {experiment.folder_in(home): experiment for experiment in experiments}
    scores = {folder: experiment.finished_score(folder) for folder, experiment in by_folder.items()}
    waiting = [folder for folder, score in scores.items() if score is None]
    for folder in waiting:
        by_folder[folder].request()  # Weights that are missing are refused once, and not by every job.
    log.info("%d of %d runs have already finished.", len(scores) - len(waiting), len(scores))

    failures: dict[Path, str] = {}
    running: dict[DeviceFlags, tuple[Path, subprocess.Popen[bytes]]] = {}
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while waiting or running:
            for device in free:
                if waiting and device not in running:
                    folder = waiting.pop(0)
                    running[device] = folder, _start(by_folder[folder], folder, device)
            time.sleep(POLL_SECONDS)
            for device, (folder, job) in list(running.items()):
                if job.poll() is not None:
                    del running[device]
                    scores[folder] = by_folder[folder].finished_score(folder)
                    if scores[folder] is None:
                        failures[folder] = _last_words(folder, job.returncode)
                    log.info("%s: %s", folder.name, failures.get(folder) or f"mAP {scores[folder]:.4f}")
    finally:
        for _, job in running.values():
            job.terminate()
        for _, job in running.values():
            job.wait()
        signal.signal(signal.SIGTERM, on_terminate)
    return [Outcome(by_folder[folder], folder, score, failures.get(folder)) for folder, score in scores.items()]


def _log_file(folder: Path) -> Path:
    return Path(f"{folder}.log")


def _start(experiment: Experiment, folder: Path, device: DeviceFlags) -> subprocess.Popen[bytes]:
    flags = experiment.flags
    words = [f"{flag}={value}" for flag, value in replace(flags, overrides=()).as_json().items() if value]
    words += [f"--net={experiment.net}", f"--output={folder}", *device]
    words += ["--set", *flags.overrides] if flags.overrides else []
    command = [sys.executable, "-P", "-m", "rgbd_rcnn", "table-row", experiment.row.name, experiment.data.source]
    log.info("Starting a run. Its messages go to %s", _log_file(folder))
    with blaming(_log_file(folder)):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _log_file(folder).open("ab") as file:
            return subprocess.Popen([*command, *words], stdout=file, stderr=file)


def _last_words(folder: Path, status: int) -> str:
    if status < 0:
        return f"ended by the signal {-status} ({signal.strsignal(-status)})"
    return _log_file(folder).read_text(errors="replace").strip().rpartition("\n")[2] or f"exit status {status}"
