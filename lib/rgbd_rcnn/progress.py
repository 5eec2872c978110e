"""Progress bars. They draw on standard error, and only on a terminal."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from rich.console import Console
from rich.progress import track

GRACE_SECONDS, LOOK_UP_SECONDS = 0.05, 0.0003
MOST_READERS = 8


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


def read_in_turns[Item, Result](read: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result]]:
    """All cores read an item each, and then wait, so that reading adds nothing to a time that the caller measures."""
    with ThreadPoolExecutor(readers := min(core_count(), MOST_READERS)) as pool:
        for batch in batched(items, readers, strict=False):
            yield from zip(batch, list(pool.map(read, batch)), strict=True)


def map_cached[Item, Result](work: Callable[[Item], Result], items: Sequence[Item], description: str) -> list[Result]:
    """`map_in_threads` for work that may be only a look-up. While it is that quick, threads would slow it down."""
    results, deadline = list[Result](), time.monotonic() + GRACE_SECONDS
    while len(results) < len(items) and time.monotonic() < deadline + len(results) * LOOK_UP_SECONDS:
        results.append(work(items[len(results)]))
    return results + map_in_threads(work, items[len(results) :], description)
