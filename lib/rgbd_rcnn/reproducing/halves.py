"""The frames of an experiment: one random half to train on, and the other to test on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rgbd_rcnn.datasets.dataset import Dataset, open_dataset
from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.known import LINEMOD_RANGE_MM, TLESS_RANGES_MM, thesis_depth_range
from rgbd_rcnn.datasets.problems import Problems
from rgbd_rcnn.datasets.sources import SCENE_RANGE, find_parts
from rgbd_rcnn.datasets.split_folders import is_split
from rgbd_rcnn.datasets.splits import HALVES
from rgbd_rcnn.datasets.statistics import content_digest
from rgbd_rcnn.errors import InputError

THESIS_SPLITS = ("test_primesense", "test")
# Table 4.1's range tells whose frames they are, and their number that none is missing.
WHOLE_SETS = {(TLESS_RANGES_MM["test_primesense", 720, 540], 20 * 504): "T-LESS", (LINEMOD_RANGE_MM, 18_273): "LINEMOD"}


def spelt_out(source: str, splits: Sequence[str] = THESIS_SPLITS) -> list[str]:
    """Each joined part of `source`, as `ROOT:SELECTION`. A bare root means the first of `splits` that it has."""
    return [
        f"{part.root}:{part.selection or next((name for name in splits if is_split(part.root / name)), '')}"
        for part in find_parts(source, Problems())
    ]


def narrowed(part: str, word: str) -> str:
    return part + word if part.endswith(":") else f"{part}/{word}"


def _halved(part: str, which: str) -> str:
    """Scenes are chosen after halving, so that a frame is in the same half as it is in the whole split."""
    if scenes := re.search(f"(?<=[:/]){SCENE_RANGE.pattern}$", part):
        return f"{part[: scenes.start()]}{which}/{scenes[0]}"
    return narrowed(part, which)


@dataclass(frozen=True)
class Halves:
    source: str
    training: Dataset
    testing: Dataset

    @classmethod
    def open(cls, source: str) -> Halves:
        """`source` is any `DATA` without a half. Joined data sets are halved one by one."""
        parts = spelt_out(source)
        if taken := next(
            (word for part in parts for word in part.rpartition(":")[2].split("/") if word in HALVES), None
        ):
            raise InputError(f"{source}: a row halves the frames itself, so leave out '{taken}'")
        training, testing = (open_dataset("+".join(_halved(part, which) for part in parts)) for which in HALVES)
        if not testing.classes:
            raise InputError(f"{testing.source}: has no labelled object to test on")
        if not {frame.colour_path for frame in training.frames}.isdisjoint(f.colour_path for f in testing.frames):
            raise InputError(f"{source}: its parts share frames, which would be both trained and tested on")
        if len({frame.id for frame in testing.frames}) < len(testing.frames):
            raise InputError(f"{source}: its parts have frames of one name, which results could not tell apart")
        return cls(source, training, testing)

    @property
    def name(self) -> str:
        return self.training.name.replace("_half1", "")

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
