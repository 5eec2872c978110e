"""The frames of an experiment: one random half to train on, and the other to test on."""

import logging
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rgbd_rcnn.datasets.dataset import Dataset, open_dataset
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.known import LINEMOD_RANGE_MM, TLESS_RANGES_MM, thesis_depth_range
from rgbd_rcnn.datasets.split_folders import is_split
from rgbd_rcnn.datasets.statistics import content_digest
from rgbd_rcnn.errors import InputError

log = logging.getLogger(__name__)

THESIS_SPLITS = ("test_primesense", "test")
# Table 4.1's range tells whose frames they are, and their number that none is missing.
WHOLE_SETS = {(TLESS_RANGES_MM["test_primesense", 720, 540], 20 * 504): "T-LESS", (LINEMOD_RANGE_MM, 18_273): "LINEMOD"}


@dataclass(frozen=True)
class Halves:
    source: str
    training: Dataset
    testing: Dataset

    @classmethod
    def open(cls, source: str) -> "Halves":
        """`source` is `DATA`, `DATA:SPLIT` or `DATA:LIST.txt`. A root that has one of the thesis' splits means it."""
        root = Path(source).expanduser()
        if root.is_dir():
            split = next((name for name in THESIS_SPLITS if is_split(root / name)), None)
            if split:
                log.info("Taking the split %s. To take another, write DATA:SPLIT.", split)
            start = f"{source}:{split}/" if split else f"{source}:"
        elif re.search(r":(.*/)?half[12]$", source):
            raise InputError(f"{source}: a row halves the frames itself, so leave out '{source[-6:]}'")
        else:
            start = f"{source}/" if ":" in source else f"{source}:"
        halves = cls(source, open_dataset(f"{start}half1"), open_dataset(f"{start}half2"))
        if not halves.testing.classes:
            raise InputError(f"{halves.testing.source}: has no labelled object to test on")
        return halves

    @property
    def name(self) -> str:
        return self.training.name.removesuffix("_half1")

    @property
    def frames(self) -> tuple[Frame, ...]:
        return self.training.frames + self.testing.frames

    @cached_property
    def thesis_name(self) -> str | None:
        """The data set's name in Table 7.1, if these are all the frames that the thesis used."""
        depth_range = thesis_depth_range(self.frames)
        return WHOLE_SETS.get((depth_range, len(self.frames))) if depth_range else None

    @cached_property
    def digest(self) -> str:
        return content_digest(self.frames)
