"""Telling a SIXD or BOP split's folder, without reading it."""

from pathlib import Path

from rgbd_rcnn.datasets.scene_folders import BopScene, SixdScene


def is_split(folder: Path) -> bool:
    return any(any(folder.glob(f"*/{kind.label_file}")) for kind in (SixdScene, BopScene))
