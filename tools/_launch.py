"""Lets the scripts beside this file run without activating the environment that `make` built."""

import os
import sys
from pathlib import Path


def launch(command: str) -> None:
    built = Path(__file__).resolve().parents[1] / ".venv/bin/python"
    python = str(built) if built.exists() else sys.executable
    os.execv(python, [python, "-P", "-m", "rgbd_rcnn", command, *sys.argv[1:]])
