"""Taking a solver's steps: the schedule, the log, checkpoints, and stopping when asked."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np

from rgbd_rcnn.engine.checkpoint import Checkpoints
from rgbd_rcnn.engine.monitor import monitoring
from rgbd_rcnn.engine.prefetch import STOP_SIGNALS
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.schedule import Budget, cosine_factor
from rgbd_rcnn.engine.stepper import Stepper
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.nets.caffemodel import Weights

log = logging.getLogger(__name__)

FIRST_STEP_SECONDS = 0.01


@dataclass(frozen=True)
class Course:
    """With `cosine_rate`, the learning rate follows a cosine from there. `whole` is the run that the user named."""

    budget: Budget
    cosine_rate: float | None
    snapshot_iters: int
    whole: Run
    save_snapshot: Callable[[Path], None] | None = None


def take_steps(run: Run, course: Course, stepper: Stepper, checkpoints: Checkpoints, seconds: float) -> bool:
    """`seconds` have been spent already. Returns whether a stop was asked for during the last step."""
    solver, began = stepper.solver, None
    share_done = course.budget.share_done(solver.iter, seconds)
    with monitoring(run, stepper.loss_names, solver.iter) as monitor, stop_requests() as stops:
        while share_done < 1:
            if course.cosine_rate:
                solver.param.base_lr = course.cosine_rate * cosine_factor(share_done)
            losses = stepper.step()
            # The clock starts after the first step, which may have had kernels to compile.
            began = began or time.monotonic() - seconds - FIRST_STEP_SECONDS
            seconds = time.monotonic() - began
            share_done = course.budget.share_done(solver.iter, seconds)
            monitor.record(solver.iter, losses, share_done, seconds)
            stopping = bool(stops)
            if share_done < 1 and (stopping or solver.iter % course.snapshot_iters == 0):
                if course.save_snapshot:
                    course.save_snapshot(run.snapshot(solver.iter))
                checkpoints.save(solver, seconds)
                log.info("Wrote snapshot to: %s", run.snapshot(solver.iter) if course.save_snapshot else run.checkpoint)
                if stopping:
                    stop(course.whole)
    return bool(stops)


def stop(run: Run) -> NoReturn:
    log.info("Stopped. To continue, repeat the command with --output %s --resume", run.folder)
    raise KeyboardInterrupt


def require_finite(weights: Weights, iteration: int) -> None:
    for name, blobs in weights.items():
        if not all(np.isfinite(values).all() for values in blobs):
            raise InputError(
                f"iteration {iteration}: the weights of {name} are not finite. Lower the solver's base_lr."
            )


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collects the signals that ask for a stop, so that the step in hand can be finished and saved."""
    requests: list[int] = []
    before = {
        number: signal.signal(number, lambda caught, _: requests.append(caught))
        for number in STOP_SIGNALS
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield requests
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
