"""Files of region proposals, and the share of the objects that they cover."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.ops.boxes import overlaps

THRESHOLDS = np.arange(50, 100, 5) / 100

Proposals = Mapping[str, np.ndarray]
"""By frame name, (N, 5): x1, y1, x2, y2 of the pixel edges, and the score. The best come first."""


def write_proposals(path: Path, proposals: Proposals) -> None:
    packed, counts = io.BytesIO(), [len(rows) for rows in proposals.values()]
    np.savez(packed, frames=list(proposals), counts=counts, proposals=np.concatenate(list(proposals.values())))
    write_atomically(path, packed.getvalue())


def read_proposals(path: Path) -> Proposals:
    with blaming(path):
        content = io.BytesIO(path.read_bytes())
    if not zipfile.is_zipfile(content):
        raise InputError(f"{path}: is not an .npz file from rpn_generate.py. Pickles are not read: they can run code.")
    causes = (KeyError, ValueError, TypeError, EOFError, RuntimeError, MemoryError, zipfile.BadZipFile, zlib.error)
    with blaming(f"{path} is damaged", *causes), zipfile.ZipFile(content) as archive:
        names, counts, rows = (
            np.load(io.BytesIO(archive.read(f"{key}.npy")), allow_pickle=False)
            for key in ("frames", "counts", "proposals")
        )
        if rows.shape != (counts.sum(), 5) or counts.min() < 0 or not np.isfinite(rows).all():
            raise ValueError("`proposals` must hold five finite numbers for each one in `counts`")
        return dict(zip(map(str, names), np.split(rows, np.cumsum(counts)[:-1]), strict=True))


def measure_recall(dataset: Dataset, proposals: Proposals, limit: int | None, source: object) -> dict[str, Any]:
    """The recall of each frame's first `limit` proposals at each of `THRESHOLDS`, and its mean, `AR`."""
    dataset.require_distinct_ids()
    if missing := [frame.name for frame in dataset.frames if frame.name not in proposals]:
        raise InputError(f"{source}: has no frame {missing[0]}; was it made for {dataset.source}?")
    chosen = [proposals[frame.name][:limit, :4].astype(np.float64) for frame in dataset.frames]
    covered = np.concatenate(
        [coverage(frame.objects[0], boxes) for frame, boxes in zip(dataset.frames, chosen, strict=True)]
    )
    if not covered.size:
        raise InputError(f"{dataset.source}: has no labelled object")
    recall = {f"{threshold:.2f}": float(np.mean(covered >= threshold)) for threshold in THRESHOLDS}
    return {
        "AR": float(np.mean(list(recall.values()))),
        "recall": recall,
        "objects": covered.size,
        "proposals_per_frame": float(np.mean([len(boxes) for boxes in chosen])),
    }


def coverage(objects: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Each object's IoU with its proposal. The closest pair is matched first, and a proposal serves one object."""
    table, covered = overlaps(objects, boxes, 0.0), np.zeros(len(objects))
    for _ in range(min(table.shape)):
        row, column = np.unravel_index(table.argmax(), table.shape)
        covered[row] = table[row, column]
        table[row] = table[:, column] = -1
    return covered
