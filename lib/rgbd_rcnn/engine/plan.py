"""Deciding and checking everything about a training run, before anything is written."""

import copy
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from rgbd_rcnn import shipped
from rgbd_rcnn.datasets.dataset import Dataset, open_dataset
from rgbd_rcnn.datasets.prepared import prepare
from rgbd_rcnn.datasets.statistics import content_digest, fingerprints
from rgbd_rcnn.depth.channels import parse_channels
from rgbd_rcnn.depth.stack import View
from rgbd_rcnn.engine.fine_tuning import matched_to
from rgbd_rcnn.engine.model import Model
from rgbd_rcnn.engine.recipe import fitted_model, usual_channels
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.samples import Samples
from rgbd_rcnn.engine.schedule import Budget
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import read_text, write_atomically
from rgbd_rcnn.nets import fitting
from rgbd_rcnn.nets.caffemodel import Weights
from rgbd_rcnn.nets.catalogue import model_files
from rgbd_rcnn.nets.families import family_of, is_one_stage
from rgbd_rcnn.nets.loading import SOLVERS, rehearse
from rgbd_rcnn.nets.one_stage_fitting import input_size
from rgbd_rcnn.nets.prototxt import Net, Solver, as_text, is_ours, options_of, python_layer, read_net, read_solver
from rgbd_rcnn.nets.surgery import Start, has_two_branches, plan_start
from rgbd_rcnn.ops.anchors import cell_anchors
from rgbd_rcnn.settings import Settings

log = logging.getLogger(__name__)

USUAL_ITERATIONS = 40000
"""py-faster-rcnn's default. Its solvers have no max_iter."""

# Testing, snapshots, logging and the device are the trainer's business, not the solver's.
_TAKEN_OVER = (
    "net", "train_net", "net_param", "test_net", "test_net_param", "test_state", "test_iter", "test_interval",
    "snapshot", "snapshot_prefix", "snapshot_format", "snapshot_diff", "display", "solver_mode", "device_id",
    "weights", "solver_type",
)  # fmt: skip


@dataclass(frozen=True)
class Request:
    """What the user asked for: the flags of `train_net.py`, or of `train_faster_rcnn_alt_opt.py`."""

    imdb: str
    solver: Path | None = None
    weights: str | None = None
    config: Path | None = None
    overrides: Sequence[str] = ()
    channels: str | None = None
    strategy: int | None = None
    iterations: int | None = None
    minutes: float | None = None
    seed: int | None = None
    stage_iterations: Sequence[int] = ()
    recipe: str | None = None

    def given_settings(self, base: Settings | None = None) -> Settings:
        """`base`, with `--cfg` and `--set`."""
        return (base or Settings()).overridden(self.config and shipped.locate(self.config), self.overrides)

    def as_json(self) -> dict[str, str]:
        flags = {
            "--solver": self.solver,
            "--recipe": self.recipe,
            "--weights": self.weights,
            "--cfg": self.config,
            "--set": " ".join(self.overrides),
            "--channels": self.channels,
            "--init": self.strategy,
            "--iters": " ".join(map(str, self.stage_iterations)) or self.iterations,
            "--minutes": self.minutes,
            "--seed": self.seed,
        }
        return {flag: "" if value is None else str(value) for flag, value in flags.items()}


@dataclass(frozen=True)
class Stage:
    """What a stage of alternating training is part of: the run, its whole net, and the weights so far."""

    run: Run
    net: Net
    weights: Weights


@dataclass(frozen=True)
class Plan:
    """`start` is None when a checkpoint supplies the weights."""

    dataset: Dataset
    model: Model
    solver: Solver
    training_net: Net
    detection_net: Net
    start: Start | None
    strategy: int
    budget: Budget
    stage: Stage | None = None

    def runnable_solver(self) -> Solver:
        solver = copy.deepcopy(self.solver)
        solver.train_net_param.CopyFrom(self.training_net)
        return solver

    def save(self, run: Run, request: Request, **notes: object) -> None:
        named = copy.deepcopy(self.solver)
        named.train_net = run.training_net.name
        write_atomically(run.frames, frame_list(self.dataset))
        for path, message in (
            (run.solver, named),
            (run.training_net, self.training_net),
            (run.detection_net, self.detection_net),
        ):
            write_atomically(path, as_text(message))
        source = self.start.given.source if self.start and self.start.given else None
        if source and (parent := Run.holding(Path(source))):
            write_atomically(run.earlier_frames, "".join(f"{digest}\n" for digest in sorted(parent.trained_digests())))
        origin = {"imdb": self.dataset.source, "flags": request.as_json(), "weights": source, "init": self.strategy}
        origin["data_digest"] = content_digest(self.dataset.frames)
        length = {"budget": asdict(self.budget), **notes}
        run.write_record({"seed": self.model.settings.rng_seed, **origin, **length, **self.model.as_json()})


def plan_new(request: Request) -> Plan:
    usual_solver, usual_config = shipped.RECIPES[request.recipe or "default"]
    solver_path = shipped.locate(request.solver) if request.solver else usual_solver
    is_recipe = bool(request.recipe or not request.solver)
    settings = request.given_settings(Settings().overridden(usual_config if is_recipe else None))
    settings = settings.changed({} if request.seed is None else {"RNG_SEED": request.seed}, "--seed")
    channels = parse_channels(request.channels) if request.channels is not None else None
    solver, net_path = read_solver(solver_path)
    net = read_net(net_path)
    weights = request.weights
    if weights and Path(weights).is_dir():
        weights = str(Run(Path(weights)).finished_weights())

    dataset = open_dataset(request.imdb, settings.depth_scale)
    if not dataset.classes:
        raise InputError(f"{dataset.source}: has no labelled object to train on")
    with blaming(net_path, LookupError):
        _require_end_to_end(net)
        settings = _suited_to(net, settings)
        usual = usual_channels(dataset.frames, is_recipe)
        start = plan_start(net, weights, channels, request.strategy, usual, settings)
        start = matched_to(dataset, start, net, settings)
        if has_two_branches(net) and (start.channels[0] != "rgb" or len(start.channels) < 2):
            raise LookupError("has two branches, so --channels must be rgb and then others, such as rgb+filled")
    prepare(dataset.frames, start.channels)
    model = fitted_model(settings, dataset, start.channels)

    with blaming(net_path, LookupError, TypeError):
        nets = _fit_nets(net, model, dataset, start)
    budget = Budget(minutes=request.minutes) if request.minutes else Budget(iterations_for(request, solver))
    fitted = fit_solver(solver, solver_path, model.settings.rng_seed, model.settings.train.schedule, budget)
    plan = Plan(dataset, model, fitted, *nets, start, start.strategy, budget)
    if not {read_text(solver_path), read_text(net_path)} <= set(model_files().values()):
        rehearse(plan.runnable_solver(), f"{solver_path} with {net_path}")
    return plan


def check_repeated(run: Run, request: Request) -> tuple[Model, Dataset]:
    """The run's model and data. Its first command may be repeated in `request`, but not changed."""
    model = Model.from_json(run.read_record(), run.record)
    return model, repeated_dataset(run, request, model.settings.depth_scale)


def repeated_dataset(run: Run, request: Request, depth_scale: float | None) -> Dataset:
    """Refuses a request whose flags or data are not the run's."""
    record = run.read_record()
    with blaming(run.record, KeyError, TypeError):
        for flag, value in request.as_json().items():
            if value and value != record["flags"].get(flag):
                raise InputError(f"{run.folder}: was not started with this {flag}; --resume cannot change it")
    dataset = open_dataset(request.imdb, depth_scale)
    if content_digest(dataset.frames) != record.get("data_digest"):
        raise InputError(f"{dataset.source}: its frames or labels are not those that {run.folder} was started on")
    return dataset


def plan_resumed(run: Run, request: Request) -> Plan:
    model, dataset = check_repeated(run, request)
    with blaming(run.record, KeyError, TypeError):
        record = run.read_record()
        weights, strategy, budget = record["weights"], record["init"], Budget(**record["budget"])
    prepare(dataset.frames, model.channels)
    solver = read_solver(run.solver)[0]
    solver.ClearField("train_net")
    net = read_net(run.training_net)
    start = None
    if not run.checkpoint.exists():
        start = plan_start(net, weights, model.channels, strategy, model.channels, model.settings)
        start = matched_to(dataset, start, net, model.settings)
    plan = Plan(dataset, model, solver, net, read_net(run.detection_net), start, strategy, budget)
    if run.was_edited(run.training_net):
        rehearse(plan.runnable_solver(), run.training_net)
    return plan


def _suited_to(net: Net, settings: Settings) -> Settings:
    """YOLO takes a square of one size, and all labels as they are."""
    if not (side := input_size(net)):
        return settings
    return settings.changed({"INPUT_SIZE": settings.input_size or side, "TRAIN": {"PARTIAL_LABELS": False}})


def _require_end_to_end(net: Net) -> None:
    if is_one_stage(net):
        python_layer(net, "RoIDataLayer")
        return
    for kind in ("AnchorTargetLayer", "ProposalTargetLayer"):
        if not any(is_ours(layer, kind) for layer in net.layer):
            raise LookupError(
                f"has no {kind}, so it is not an end-to-end training net. "
                "train_faster_rcnn_alt_opt.py makes its own stages from such a net."
            )
    fitting.output_layers(net)


def _fit_nets(net: Net, model: Model, dataset: Dataset, start: Start) -> tuple[Net, Net]:
    largest = Samples(dataset.frames, model).largest_view()
    shape = fitting.Shape(len(model.classes) + 1, model.channel_count, largest.height, largest.width)
    family = family_of(net)
    training = family.fit_training_net(net, shape, model.settings)
    if replaced := fitting.replaced_options(net, training):
        log.info("The settings replace these options of the net: %s.", ", ".join(replaced))
    if not is_one_stage(net):
        _check_anchors(training, largest)
    start.unfreeze_changed_layers(training)
    detection = family.fit_detection_net(family.detection_net(training), shape, model.settings)
    if model.settings.train.partial_labels:
        log.info("LINEMOD labels one object in each frame, so the others are not trained as background.")
        family.spare_unlabelled_classes(training)
    return training, detection


def _check_anchors(training: Net, largest: View) -> None:
    options = options_of(python_layer(training, "AnchorTargetLayer"))
    cell, size = cell_anchors(options["scales"], options["ratios"]), (largest.width, largest.height)
    if not (cell[:, 2:] - cell[:, :2] < np.add(size, 2 * options["allowed_border"])).all(axis=1).any():
        log.warning("No anchor fits in %d×%d pixels, so proposals are not learnt. Set ANCHOR_SCALES to auto.", *size)


def iterations_for(request: Request, solver: Solver) -> int:
    if request.iterations is not None:
        return request.iterations
    return solver.max_iter if solver.max_iter > 0 else USUAL_ITERATIONS


def fit_solver(given: Solver, path: Path, seed: int, schedule: str, budget: Budget) -> Solver:
    solver = copy.deepcopy(given)
    if solver.HasField("solver_type"):
        solver.type = SOLVERS[solver.solver_type]
    for name in _TAKEN_OVER:
        solver.ClearField(name)
    solver.random_seed, solver.max_iter = seed, budget.iterations or solver.max_iter
    if schedule == "cosine":
        solver.lr_policy = "fixed"
    problems = {
        f"type must be one of {', '.join(SOLVERS)}": solver.type not in SOLVERS,
        "base_lr and iter_size must be above 0": not (solver.base_lr > 0 and solver.iter_size > 0),
        f"Caffe has no lr_policy '{solver.lr_policy}'": solver.lr_policy
        not in ("fixed", "step", "multistep", "exp", "inv", "poly", "sigmoid"),
        "this lr_policy needs a stepsize": solver.lr_policy in ("step", "sigmoid") and solver.stepsize <= 0,
        "the poly lr_policy needs --iters, or --set TRAIN.SCHEDULE cosine": solver.lr_policy == "poly"
        and budget.minutes,
        "regularization_type must be L1 or L2": solver.regularization_type not in ("L1", "L2"),
    }
    for problem, found in problems.items():
        if found:
            raise InputError(f"{path}: {problem}")
    return solver


def frame_list(dataset: Dataset) -> str:
    hashes = fingerprints(dataset.frames)
    return "".join(f"{digest} {frame.name}\n" for digest, frame in zip(hashes, dataset.frames, strict=True))
