"""One side of a comparison, in our environment or the peers'. `sides.py` starts it, and they speak in lines of JSON.

The first line names a `module.function` and holds the job that it takes. With the command `call`, the answer is what
the function returns. With `apply` and `time`, the function is a context manager that gives a `Work`.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

Job = dict[str, Any]

MOST_TIMED_INPUTS = 32


@dataclass(frozen=True)
class Work:
    """`inputs` holds the arguments of each call in a round. Making them is not timed."""

    runtime: str
    call: Callable[..., object]
    inputs: Iterable[tuple]
    images_per_call: int = 1


def timed_rounds(work: Work) -> Iterator[str | float]:
    """The runtime's name after an untimed round, and then each round's milliseconds per image."""
    inputs = list(islice(work.inputs, MOST_TIMED_INPUTS))

    def one_round() -> float:
        began = time.perf_counter()
        for arguments in inputs:
            work.call(*arguments)
        return 1000 * (time.perf_counter() - began) / (len(inputs) * work.images_per_call)

    one_round()
    # Resets the peak of resident memory, so that a side is not charged for compiling or exporting.
    Path("/proc/self/clear_refs").write_text("5")
    yield work.runtime
    for _ in sys.stdin:
        yield one_round()


def answers(command: str, function: Callable[[Job], Any], job: Job) -> Iterator[object]:
    if command == "call":
        yield function(job)
        return
    with function(job) as work:
        if command == "time":
            yield from timed_rounds(work)
        else:
            yield {"runtime": work.runtime, "outputs": [work.call(*arguments) for arguments in work.inputs]}


def plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else vars(value)


def main() -> None:
    # Libraries print to standard output, so the answers get a copy of it to themselves.
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # OpenVINO falls back on a silent stand-in when this import fails.
    sys.modules["openvino_telemetry"] = None
    command, name, job = json.loads(sys.stdin.readline())
    module, function = name.split(".")
    for answer in answers(command, getattr(import_module(module), function), job):
        print(json.dumps(answer, default=plain), file=channel, flush=True)


if __name__ == "__main__":
    main()
