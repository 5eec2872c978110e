"""Showing and recording how training goes."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TextIO

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.files import read_text, write_atomically

log = logging.getLogger(__name__)

SMOOTHING = 100
SECONDS_BETWEEN_LINES = 15


class Monitor:
    def __init__(self, names: Sequence[str], table: TextIO, bar: Progress) -> None:
        self._names, self._table, self._bar = names, table, bar
        self._task = bar.add_task("starting", total=1)
        self._recent: deque[np.ndarray] = deque(maxlen=SMOOTHING)
        self._last_line = self._last_drawn = -np.inf

    def record(self, iteration: int, losses: np.ndarray, share_done: float, seconds: float) -> None:
        self._table.write(",".join([str(iteration), *(f"{loss:.5g}" for loss in losses)]) + "\n")
        self._recent.append(losses)
        if seconds - self._last_drawn < 0.2 and share_done < 1:
            return
        means, share_done = np.mean(self._recent, axis=0), min(share_done, 1)
        left = f"{timedelta(seconds=round(seconds * (1 - share_done) / share_done))} left"
        self._bar.update(
            self._task, completed=share_done, description=f"iteration {iteration}, loss {means.sum():.3f}, {left}"
        )
        self._last_drawn = seconds
        if seconds - self._last_line >= SECONDS_BETWEEN_LINES or share_done == 1:
            parts = ", ".join(f"{name} {mean:.3f}" for name, mean in zip(self._names, means, strict=True))
            log.info("Iteration %d: loss %.3f (%s), %s", iteration, means.sum(), parts, left)
            self._last_line = seconds


@contextmanager
def monitoring(run: Run, names: Sequence[str], iterations_done: int) -> Iterator[Monitor]:
    """Rows of the loss table that came after the checkpoint are dropped, because those steps are taken again."""
    rows = read_text(run.losses).splitlines()[1 : iterations_done + 1] if run.losses.exists() else []
    write_atomically(run.losses, "\n".join([",".join(["iteration", *names]), *rows, ""]))
    console = Console(stderr=True)
    bar = Progress(
        BarColumn(), TextColumn("{task.description}"), console=console, transient=True, disable=not console.is_terminal
    )
    with bar, run.losses.open("a", buffering=1) as table:
        yield Monitor(names, table, bar)


@contextmanager
def logging_to(run: Run) -> Iterator[None]:
    handler = logging.FileHandler(run.log, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    package = logging.getLogger("rgbd_rcnn")
    package.addHandler(handler)
    try:
        yield
    except Exception as error:
        handler.handle(logging.makeLogRecord({"msg": f"error: {error}"}))
        raise
    finally:
        package.removeHandler(handler)
        handler.close()
