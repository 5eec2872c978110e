"""Lets the scripts beside this file run without activating the environment that `make` built."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path


def launch(command: str) -> None:
    built = Path(__file__).resolve().parents[1] / ".venv/bin/python"
    if not built.exists() and not find_spec("rgbd_rcnn"):
        sys.exit(f"error: nothing is built yet. Run `make` in {built.parents[2]}")
    python = str(built) if built.exists() else sys.executable
    os.execv(python, [python, "-P", "-m", "rgbd_rcnn", command, *sys.argv[1:]])
