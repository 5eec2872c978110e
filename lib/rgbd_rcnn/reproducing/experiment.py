"""One row of Table 7.1, on one data set, with one seed."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from rgbd_rcnn import shipped
from rgbd_rcnn.datasets.prepared import prepare
from rgbd_rcnn.depth.channels import parse_channels
from rgbd_rcnn.engine.detector import Detector
from rgbd_rcnn.engine.plan import Request
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.testing import assess
from rgbd_rcnn.engine.training import resume, train
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.fetching.sources import ZF_ADVICE
from rgbd_rcnn.files import file_digest, read_json, short_hash, write_atomically
from rgbd_rcnn.layers.device import choose_device
from rgbd_rcnn.nets.imagenet import ZF_FILE
from rgbd_rcnn.nets.prototxt import read_solver
from rgbd_rcnn.reproducing.halves import Halves
from rgbd_rcnn.reproducing.rows import THESIS_ITERATIONS, THESIS_NET, Row
from rgbd_rcnn.settings import Settings

log = logging.getLogger(__name__)

RESULT_FILE = "row.json"
_RECORDED = "row "
AS_IN_THE_THESIS = ("TEST.USE_SIZES", "false", "TRAIN.SHARED_BOXES", "false")
"""With sizes, only some of the rows would gain, and their channels could not be compared."""


@dataclass(frozen=True)
class _RowRequest(Request):
    """Puts the experiment's identity among the flags in `run.json`, so that it is there from the first step."""

    identity: Mapping[str, str] = field(default_factory=dict)

    def as_json(self) -> dict[str, str]:
        return super().as_json() | {_RECORDED + flag: value for flag, value in self.identity.items()}


@dataclass(frozen=True)
class Experiment:
    """`flags` holds what the user typed, without the row's defaults."""

    row: Row
    data: Halves
    net: str
    flags: Request

    @cached_property
    def _given_settings(self) -> Settings:
        return self.flags.given_settings()

    @property
    def seed(self) -> int:
        return self._given_settings.rng_seed if self.flags.seed is None else self.flags.seed

    @cached_property
    def identity(self) -> dict[str, str]:
        """All that the result depends on, by flag. Data and files count by their content."""
        flags = self.flags.as_json() | {"DATA": self.data.digest, "--net": self.net, "--seed": str(self.seed)}
        flags |= {"--channels": self.row.channels, "--init": str(self.row.strategy)}
        if self.flags.solver:
            solver = shipped.locate(self.flags.solver)
            flags["--solver"] = file_digest(solver) + file_digest(read_solver(solver)[1])
        if self.flags.config:
            flags["--cfg"] = file_digest(shipped.locate(self.flags.config))
        if weights := self._weights_file():
            flags["--weights"] = file_digest(weights)
        return {flag: value for flag, value in sorted(flags.items()) if value}

    @property
    def thesis_score(self) -> float | None:
        """The thesis' mAP, if the data, the net and the iterations are the thesis'."""
        same_net = self.net == THESIS_NET and not self.flags.solver
        same_length = self.flags.iterations in (None, THESIS_ITERATIONS) and not self.flags.minutes
        name = self.data.thesis_name
        return self.row.thesis_scores.get(name) if name and same_net and same_length else None

    def folder_in(self, home: Path) -> Path:
        return home / self.data.name / f"{self.row.name}_{self.net}_seed{self.seed}_{short_hash(self.identity)[:8]}"

    def finished_score(self, folder: Path) -> float | None:
        """The mAP, if this experiment has been run to its end in `folder`. Another run there is refused."""
        run = Run(folder)
        if not run.record.exists():
            return None
        self._require_own(run)
        if not all(path.exists() for path in (run.weights, folder / "metrics.json", folder / RESULT_FILE)):
            return None
        with blaming(folder / RESULT_FILE, KeyError, TypeError, ValueError):
            return float(read_json(folder / RESULT_FILE)["mAP"])

    def complete(self, folder: Path, gpu: int | None, cpu: bool) -> float:
        """Does whatever is left of training and testing, and returns the mAP."""
        if (score := self.finished_score(folder)) is not None:
            log.info("Reusing the finished run in %s", folder)
            return score
        device, testing = choose_device(gpu, cpu), self.data.testing.in_unit(self._given_settings.depth_scale)
        if Run(folder).can_resume():
            resume(Request(self.data.training.source), folder, device)
        else:
            Run(folder).require_empty()
            request = self.request()
            # A bad test frame must not come to light after hours of training.
            prepare(testing.frames, parse_channels(self.row.channels))
            train(request, folder, device)
        detector = Detector.load_2d(folder, gpu, cpu)
        score = assess(detector, testing, folder)[0].mean_average_precision
        result = {"row": self.row.name, "seed": self.seed, "mAP": score, "thesis_mAP": self.thesis_score}
        write_atomically(folder / RESULT_FILE, json.dumps(result, indent=2) + "\n")
        return score

    def request(self) -> Request:
        """ZF and VGG16 take the thesis' solver and config. ResNet-18 has none, and takes the default settings."""
        flags = replace(self.flags, imdb=self.data.training.source, channels=self.row.channels)
        solver = flags.solver or shipped.MODELS / self.net / "faster_rcnn_end2end/solver.prototxt"
        if flags.solver or self.net != "ResNet18":
            flags = replace(flags, solver=solver, config=flags.config or shipped.CONFIGS / "thesis.yml")
        else:
            overrides = (*AS_IN_THE_THESIS, *("DEPTH_RANGE", "thesis") * (not flags.config), *flags.overrides)
            flags = replace(flags, solver=solver, recipe="default", overrides=overrides)
        if not flags.weights and not self.flags.solver and self.net == "ZF":
            flags = replace(flags, weights=str(_zf_weights()))
        return _RowRequest(**vars(replace(flags, strategy=self.row.strategy)), identity=self.identity)

    def _weights_file(self) -> Path | None:
        path = Path(self.flags.weights).expanduser() if self.flags.weights else None
        if path and path.is_dir():
            return Run(path).finished_weights()
        return path if path and path.exists() else None

    def _require_own(self, run: Run) -> None:
        with blaming(run.record, KeyError, AttributeError):
            flags = run.read_record()["flags"].items()
            had = {flag.removeprefix(_RECORDED): value for flag, value in flags if flag.startswith(_RECORDED)}
        if had != self.identity:
            differing = sorted({flag for flag, _ in had.items() ^ self.identity.items()})
            how = f"with another {', '.join(differing)}" if had else "by another command"
            raise InputError(f"{run.folder}: holds a run that was made {how}. Choose another --output.")


def _zf_weights() -> Path:
    """In the working folder, or in the checkout, where `data/scripts/` puts them."""
    for path in (ZF_FILE.absolute(), shipped.MODELS.parent / ZF_FILE):
        if path.exists():
            return path
    raise InputError(f"{ZF_FILE}: is missing. {ZF_ADVICE} Or use --net ResNet18, whose weights are downloaded.")
