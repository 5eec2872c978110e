"""What the rows and figures of one data set are made from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from rgbd_rcnn.datasets.dataset import Dataset, open_dataset
from rgbd_rcnn.engine.detector import Detector
from rgbd_rcnn.engine.plan import Request
from rgbd_rcnn.engine.trained import Trained
from rgbd_rcnn.reproducing.experiment import Experiment
from rgbd_rcnn.reproducing.halves import Halves, spelt_out
from rgbd_rcnn.reproducing.rows import ALL_ROWS, NETS


@dataclass(frozen=True, eq=False)
class Material:
    """`net` is one of `NETS`, which is trained on a half, or the path of the user's own model.

    A method that takes a `source` works on other frames than those of `self.source`.
    """

    source: str
    net: str
    flags: Request
    home: Path
    gpu: int | None = None
    cpu: bool = False
    most_frames: int = 0
    _halves: Callable[[str], Halves] = field(default_factory=lambda: cache(Halves.open))

    @property
    def own_model(self) -> Path | None:
        return None if self.net in NETS else Path(self.net).expanduser()

    def experiment(self, row: str, source: str | None = None, seed: int | None = None) -> Experiment:
        flags = self.flags if seed is None else replace(self.flags, seed=seed)
        return Experiment(ALL_ROWS[row], self._halves(source or self.source), self.net, flags)

    def testing(self, source: str | None = None) -> Dataset:
        """The test half. The user's own model is tested on all the frames."""
        source = source or self.source
        return open_dataset("+".join(spelt_out(source))) if self.own_model else self._halves(source).testing

    def sample(self, source: str | None = None) -> Dataset:
        dataset = self.testing(source)
        return dataset.thinned(self.most_frames) if self.most_frames else dataset

    def detector(self, model: Path) -> Detector:
        return Detector.load_2d(model, self.gpu, self.cpu, None, self.flags.config, self.flags.overrides)

    def proposer(self, model: Path) -> Trained:
        return Trained.open(model, None, self.flags.config, self.flags.overrides, proposals_only=True)
