"""Progress bars. They draw on standard error, and only on a terminal."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from rich.console import Console
from rich.progress import track


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def tracked[Item](items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    console = Console(stderr=True)
    yield from track(items, description, total, console=console, transient=True, disable=not console.is_terminal)


def map_in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result]:
    """`work` on every item, on all cores. The first error, in the items' order, stops the rest."""
    with ThreadPoolExecutor(core_count()) as pool:
        try:
            return list(tracked(pool.map(work, items), description, len(items)))
        finally:
            pool.shutdown(cancel_futures=True)
