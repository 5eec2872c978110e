"""The processor and the libraries that the figures belong to. Both environments import this."""

import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

THREADS = len(os.sched_getaffinity(0))
_PROCESSOR = Path("/proc/cpuinfo").read_text()
HAS_BFLOAT16 = "bf16" in _PROCESSOR


def processor() -> str:
    """Virtual machines often hide the model, so the widest instructions are named too."""
    name = re.search(r"^model name\s*: (.+)", _PROCESSOR, re.MULTILINE)
    vectors = [title for flag, title in (("avx512f", "AVX-512"), ("avx2", "AVX2")) if flag in _PROCESSOR]
    abilities = [*vectors[:1], "bfloat16" if HAS_BFLOAT16 else "no bfloat16"]
    return f"{name[1] if name else platform.machine()} ({', '.join(abilities)})"


def versions(job: dict[str, list[str]]) -> str:
    """Of Python, and of those of the job's `packages` that are installed."""
    installed = {package.name.lower().replace("_", "-"): package.version for package in distributions()}
    packages = [f"{name} {installed[name]}" for name in job["packages"] if name in installed]
    return ", ".join([f"Python {platform.python_version()}", *packages])
