"""Running the commands of a sweep on Slurm, through submitit."""

import logging
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import submitit

from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import short_hash
from rgbd_rcnn.reproducing.jobs import log_signal, start_logged

log = logging.getLogger(__name__)

USUAL_MINUTES, FEWEST_MINUTES = 600, 3
MOST_TIME_LIMITS = 20
WITH_GPU = {"gpus-per-node": "1", "cpus-per-task": "4"}
WITHOUT_GPU = {"cpus-per-task": "2"}


class _Task:
    """What a node runs. On Slurm's warning before the time limit, it saves its run and joins the queue again."""

    def __init__(self, command: Sequence[str], log_file: Path) -> None:
        self._command, self._log_file = command, log_file

    def __call__(self) -> None:
        # Slurm sends its warning to every process of the job, and it would end one that does not expect it.
        process = start_logged(
            self._command, self._log_file, preexec_fn=lambda: signal.signal(signal.SIGUSR2, signal.SIG_IGN)
        )
        self._pid = process.pid
        process.wait()
        log_signal(process, self._log_file)

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        os.kill(self._pid, signal.SIGTERM)
        os.waitpid(self._pid, 0)
        return submitit.helpers.DelayedSubmission(_Task(self._command, self._log_file))


class SlurmJobs:
    """A job is named after its log file, so that a new sweep takes over the jobs of one that was killed."""

    poll_seconds = 10.0

    def __init__(self, options: Mapping[str, str], cpu: bool, folder: Path) -> None:
        """`options` are sbatch's, without their dashes. submitit keeps its files in `folder`."""
        if not shutil.which("sbatch"):
            raise InputError("--slurm: found no `sbatch` on this machine")
        usual = WITHOUT_GPU if cpu else WITH_GPU
        if any(name.startswith(("gres", "gpus")) for name in options):
            usual = {name: value for name, value in usual.items() if name != "gpus-per-node"}
        chosen = usual | dict(options)
        with blaming("--slurm time must be in minutes", ValueError):
            minutes = int(chosen.pop("time", USUAL_MINUTES))
        if minutes < FEWEST_MINUTES:
            raise InputError(f"--slurm time must be at least {FEWEST_MINUTES} minutes, for a job to save its run")
        self.silence = f"its job ended without a message; see Slurm's files in {folder}"
        self._executor = submitit.SlurmExecutor(folder, max_num_timeout=MOST_TIME_LIMITS)
        self._executor.update_parameters(time=minutes, additional_parameters=chosen)
        self._device = ["--cpu"] if cpu else ["--gpu", "0"]
        self._running: dict[str, Path] = {}

    def has_room(self) -> bool:
        return True

    def start(self, command: Sequence[str], log_file: Path) -> None:
        name = f"rgbd-rcnn-{short_hash(str(log_file.resolve()))}"
        with blaming("--slurm", submitit.core.utils.FailedJobError, subprocess.CalledProcessError):
            if name not in _queued():
                self._executor.update_parameters(job_name=name)
                self._executor.submit(_Task([*command, *self._device], log_file))
        self._running[name] = log_file

    def ended(self) -> list[Path]:
        try:
            queued = _queued()
        except subprocess.CalledProcessError:
            log.warning("Slurm does not answer. Trying again.")
            return []
        return [self._running.pop(name) for name in list(self._running) if name not in queued]

    def stop(self) -> None:
        for name in self._running:
            subprocess.run(["scancel", "--me", f"--name={name}"])
        # A sweep that started now would take the dying jobs over, and report them as failed.
        while self._running:
            time.sleep(1)
            self.ended()


def _queued() -> list[str]:
    """submitit would ask `sacct`, which only clusters with an accounting database have."""
    return subprocess.check_output(["squeue", "--me", "--all", "--noheader", "--format=%j"], text=True).splitlines()
