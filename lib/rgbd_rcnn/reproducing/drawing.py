"""Planning a figure, and drawing it once its runs have ended."""

import io
import json
import logging
from dataclasses import dataclass, field
from pathlib import Path

from rgbd_rcnn.datasets.statistics import content_digest
from rgbd_rcnn.engine.run import Run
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
    def plan(cls, number: str, material: Material) -> "Drawing":
        if not (model := material.own_model):
            return cls(number, material, STUDIES[number].needs(material))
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
        picture = material.home / "figures" / f"figure_{self.number.replace('.', '_')}_{self._digest(models)}.png"
        if not picture.exists():
            log.info("Drawing figure %s.", self.number)
            with plotting(packed := io.BytesIO()) as figure:
                numbers = STUDIES[self.number].draw(figure, material, models)
            origin = {"figure": self.number, "data": material.source}
            models_used = {"models": {label: str(path) for label, path in models.items()}}
            write_atomically(picture.with_suffix(".json"), json.dumps({**origin, **models_used, **numbers}) + "\n")
            write_atomically(picture, packed.getvalue())
        return Drawn(picture, [label for label in self.experiments if label not in models])

    def _finished_models(self) -> dict[str, Path]:
        if model := self.material.own_model:
            return {model.resolve().name: model}
        folders = {label: each.folder_in(self.material.home) for label, each in self.experiments.items()}
        return {
            label: path for label, path in folders.items() if self.experiments[label].finished_score(path) is not None
        }

    def _digest(self, models: dict[str, Path]) -> str:
        material = self.material
        weights = {
            label: file_digest(Run(path).finished_weights() if path.is_dir() else path)
            for label, path in models.items()
        }
        sources = [each.data.digest for each in self.experiments.values()]
        if material.source and not sources:
            sources = [content_digest(material.testing().frames)]
        flags = material.flags.given_settings().as_json(), material.most_frames if self.number[0] == "6" else 0
        return short_hash([weights, sources, flags])[:8]
