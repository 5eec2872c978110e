"""Planning a figure, and drawing it once its runs have ended."""

import io
import json
import logging
from dataclasses import dataclass, field
from pathlib import Path

from rgbd_rcnn import shipped
from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.datasets.poses import Poses
from rgbd_rcnn.datasets.statistics import content_digest
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.testing import announce
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import file_digest, short_hash, write_atomically
from rgbd_rcnn.report.plots import plotting
from rgbd_rcnn.reproducing.experiment import Experiment
from rgbd_rcnn.reproducing.figures.catalogue import STUDIES
from rgbd_rcnn.reproducing.material import Material
from rgbd_rcnn.reproducing.rows import NETS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Drawn:
    """The figure's numbers are beside `picture`, as JSON. `missing` names its runs that failed."""

    picture: Path
    missing: list[str]


@dataclass(frozen=True)
class Drawing:
    number: str
    material: Material
    experiments: dict[str, Experiment] = field(default_factory=dict)

    @classmethod
    def plan(cls, number: str, material: Material) -> Drawing:
        if not (model := material.own_model):
            sources, rows = STUDIES[number].sources(material).items(), STUDIES[number].rows
            runs = {name or row: material.experiment(row, source) for name, source in sources for row in rows}
            return cls(number, material, runs)
        if not model.exists():
            raise InputError(f"--net {model}: is neither a model's path nor one of {', '.join(NETS)}")
        if not number.startswith("6."):
            raise InputError(f"only the figures of chapter 6 take a model; for {number}, --net is {', '.join(NETS)}")
        return cls(number, material)

    @property
    def title(self) -> str:
        return f"Figure {self.number}: {STUDIES[self.number].title}"

    def draw(self) -> Drawn:
        """A figure that was drawn from the same weights, frames and flags is reused."""
        models, material = self._finished_models(), self.material
        if self.experiments and not models:
            raise InputError(f"figure {self.number}: none of its runs has finished")
        sources = STUDIES[self.number].sources(material) if material.source else {}
        tested = {name: material.testing(source) for name, source in sources.items()}
        picture = material.home / f"figures/figure_{self.number.replace('.', '_')}_{self._digest(models, tested)}.png"
        if picture.exists():
            log.info("Reusing figure %s. To draw it again, delete %s", self.number, picture)
        else:
            log.info("Drawing figure %s.", self.number)
            origin: dict[str, object] = {"figure": self.number, "data": [each.source for each in tested.values()]}
            origin["models"] = {label: str(path) for label, path in models.items()}
            if model := material.own_model:
                detector, samples = material.detector(model), map(material.sample, sources.values())
                origin["frames_trained_on"] = [announce(detector, each, picture.parent)[0] for each in samples]
            with plotting(packed := io.BytesIO()) as figure:
                numbers = STUDIES[self.number].draw(figure, material, models)
            write_atomically(picture.with_suffix(".json"), json.dumps({**origin, **numbers}) + "\n")
            write_atomically(picture, packed.getvalue())
        return Drawn(picture, [label for label in self.experiments if label not in models])

    def _finished_models(self) -> dict[str, Path]:
        if model := self.material.own_model:
            return {"your model": model}
        folders = {label: each.folder_in(self.material.home) for label, each in self.experiments.items()}
        return {
            label: path for label, path in folders.items() if self.experiments[label].finished_score(path) is not None
        }

    def _digest(self, models: dict[str, Path], tested: dict[str, Dataset]) -> str:
        files = {label: Run(path).finished_weights() if path.is_dir() else path for label, path in models.items()}
        if config := self.material.flags.config:
            files["--cfg"] = shipped.locate(config)
        causes: list[object] = [{label: file_digest(path) for label, path in files.items()}]
        causes += [list(self.material.flags.overrides), self.material.most_frames if self.number[0] == "6" else 0]
        causes += [(name, content_digest(dataset.frames)) for name, dataset in tested.items()]
        if self.number == "6.2":
            causes += [Poses().outlines(dataset.frames[0]) is None for dataset in tested.values()]
        return short_hash(causes)[:8]
