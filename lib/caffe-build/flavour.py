"""Chooses between the CPU and the CUDA build, and the Python packages that each needs.

The Makefile and CMake run `flavour.py name|architectures|build-requirements`. scikit-build-core calls the two
`*dynamic_metadata` hooks, which make a CUDA wheel depend on NVIDIA's wheels.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

DEFAULT_ARCHITECTURES = ["75", "80", "86", "89", "90", "100", "120"]
OLDEST_ARCHITECTURE = 75
OLDEST_DRIVER = 580

CUDA_LIBRARIES = ["cuda-toolkit[cublas,cudart,curand]==13.0.*", "nvidia-cudnn-cu13>=9.13,<10"]
CUDA_TO_BUILD = [*CUDA_LIBRARIES, "cuda-toolkit[cccl,crt,nvcc,nvvm]==13.0.*"]
# numba-cuda uses a function that NumPy 2.5 removed.
CUDA_TO_RUN = [*CUDA_LIBRARIES, "numba-cuda[cu13]>=0.30", "cuda-toolkit[nvjitlink]==13.0.*", "numpy<2.5"]


def usable_cards() -> list[str]:
    """The architectures, such as "90", of the cards here that CUDA 13 can run on."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    rows = re.findall(r"^(\d+\.\d), (\d+)", answer.stdout, re.MULTILINE)
    cards = {int(card.replace(".", "")) for card, driver in rows if int(driver) >= OLDEST_DRIVER}
    return [str(card) for card in sorted(cards) if card >= OLDEST_ARCHITECTURE]


def wants_cuda() -> bool:
    choice = os.environ.get("RGBD_RCNN_CUDA", "")
    if choice not in ("", "0", "1"):
        sys.exit(f"CUDA must be 1 or 0, not {choice}.")
    return choice == "1" if choice else bool(usable_cards())


def architectures() -> list[str]:
    given = os.environ.get("RGBD_RCNN_CUDA_ARCHS", "").replace(",", " ").replace("sm_", "").replace(".", "").split()
    return (sorted(given, key=int) or usable_cards() or DEFAULT_ARCHITECTURES) if wants_cuda() else []


def get_requires_for_dynamic_metadata(settings: Mapping[str, Any]) -> list[str]:
    return CUDA_TO_BUILD if wants_cuda() else []


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, list[str]]:
    return {"dependencies": CUDA_TO_RUN if wants_cuda() else []}


def build_requirements() -> list[str]:
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    return project["build-system"]["requires"] + get_requires_for_dynamic_metadata({})


if __name__ == "__main__":
    answers = {
        "name": lambda: "-".join(["cuda", *architectures()]) if wants_cuda() else "cpu",
        "architectures": lambda: ";".join(architectures()),
        "build-requirements": lambda: "\n".join(build_requirements()),
    }
    print(answers[sys.argv[1]]())
