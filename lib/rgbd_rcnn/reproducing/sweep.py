"""Many experiments, each in a process of its own, so that one that crashes takes no other with it."""

import logging
import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rgbd_rcnn.errors import blaming
from rgbd_rcnn.reproducing.experiment import Experiment
from rgbd_rcnn.reproducing.jobs import Jobs

log = logging.getLogger(__name__)

_NEW_JOB = "----\n"


@dataclass(frozen=True)
class Outcome:
    """Either `score` or `failure` is set."""

    experiment: Experiment
    folder: Path
    score: float | None
    failure: str | None = None


def sweep(experiments: Sequence[Experiment], home: Path, jobs: Jobs) -> list[Outcome]:
    """Each experiment's outcome. Equal ones share a run under `home`. If it is stopped, the jobs save their runs."""
    folders = [experiment.folder_in(home) for experiment in experiments]
    by_folder = dict(zip(folders, experiments, strict=True))
    scores = {folder: experiment.finished_score(folder) for folder, experiment in by_folder.items()}
    waiting = [folder for folder, score in scores.items() if score is None]
    for folder in waiting:
        by_folder[folder].request()  # Weights that are missing are refused once, and not by every job.
    if scores:
        log.info("%d of %d runs have already finished.", len(scores) - len(waiting), len(scores))

    failures: dict[Path, str] = {}
    running: dict[Path, Path] = {}
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while waiting or running:
            while waiting and jobs.has_room():
                folder = waiting.pop(0)
                running[_start(by_folder[folder], folder, jobs)] = folder
            time.sleep(jobs.poll_seconds)
            for log_file in jobs.ended():
                folder = running.pop(log_file)
                scores[folder] = by_folder[folder].finished_score(folder)
                if scores[folder] is None:
                    failures[folder] = _last_words(log_file) or jobs.silence
                log.info("%s: %s", folder.name, failures.get(folder) or f"mAP {scores[folder]:.4f}")
    finally:
        jobs.stop()
        signal.signal(signal.SIGTERM, on_terminate)
    return [
        Outcome(experiment, folder, scores[folder], failures.get(folder))
        for experiment, folder in zip(experiments, folders, strict=True)
    ]


def _start(experiment: Experiment, folder: Path, jobs: Jobs) -> Path:
    """Returns the job's log file."""
    flags, log_file = experiment.flags, Path(f"{folder}.log")
    words = [f"{flag}={value}" for flag, value in replace(flags, overrides=()).as_json().items() if value]
    words += [f"--net={experiment.net}", f"--output={folder}"]
    words += ["--set", *flags.overrides] if flags.overrides else []
    command = [sys.executable, "-P", "-m", "rgbd_rcnn", "table-row", experiment.row.name, experiment.data.source]
    log.info("Starting a run. Its messages go to %s", log_file)
    with blaming(log_file):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with log_file.open("a") as file:
            file.write(_NEW_JOB)
    jobs.start([*command, *words], log_file)
    return log_file


def _last_words(log_file: Path) -> str:
    return log_file.read_text(errors="replace").rpartition(_NEW_JOB)[2].strip().rpartition("\n")[2]
