"""Deciding and checking everything about a 3D run, before anything is written."""

import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from google.protobuf import text_format

from rgbd_rcnn import shipped
from rgbd_rcnn.datasets.dataset import Dataset, open_dataset
from rgbd_rcnn.datasets.solids import cloud_of, with_solids
from rgbd_rcnn.datasets.statistics import content_digest
from rgbd_rcnn.engine.model import FRAMES_CHECKED
from rgbd_rcnn.engine.plan import Request, fit_solver, frame_list, iterations_for, repeated_dataset
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.runtimes.choosing import require_installed
from rgbd_rcnn.engine.schedule import Budget
from rgbd_rcnn.engine.sliding.anchoring import kept_anchors
from rgbd_rcnn.engine.sliding.image_features import feature_count
from rgbd_rcnn.engine.sliding.model import Model3D
from rgbd_rcnn.engine.sliding.recipe import fit_model
from rgbd_rcnn.engine.sliding.recognising import region_shape
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.nets import sliding_fitting
from rgbd_rcnn.nets.caffemodel import WeightsFile, checked_weights
from rgbd_rcnn.nets.imagenet import load_pretrained
from rgbd_rcnn.nets.loading import open_net, rehearse
from rgbd_rcnn.nets.prototxt import Net, Solver, as_text, first_convolution, read_net, read_solver
from rgbd_rcnn.nets.sliding_shapes import SAMPLE_SIDE, STAGES, image_net
from rgbd_rcnn.ops.solids import overlaps
from rgbd_rcnn.settings_3d import Settings3D

log = logging.getLogger(__name__)

LEAST_SHARE_TOUCHED = 0.25


@dataclass(frozen=True)
class Plan3D:
    """Each of `solvers` holds its stage's net. With `minutes`, their `max_iter` does not count."""

    dataset: Dataset
    data_digest: str
    model: Model3D
    solvers: dict[str, Solver]
    minutes: float | None
    image_net: Net | None
    image_weights: WeightsFile

    def detection_net(self, stage: str) -> Net:
        return sliding_fitting.detection_net(self.solvers[stage].train_net_param)

    def save(self, run: Run, request: Request) -> None:
        write_atomically(run.frames, frame_list(self.dataset))
        origin = {"imdb": self.dataset.source, "flags": request.as_json(), "data_digest": self.data_digest}
        origin["weights"] = self.image_weights.source
        solvers = {stage: as_text(solver) for stage, solver in self.solvers.items()}
        length = {"seed": self.model.settings.rng_seed, "budget": asdict(Budget(request.iterations, self.minutes))}
        run.write_record({**origin, **length, **self.model.as_json(), "solvers": solvers})


def plan_new(request: Request) -> Plan3D:
    """The request's `solver` is a folder with a solver for each stage."""
    settings = Settings3D().overridden(shipped.DEFAULT_CONFIG_3D)
    settings = settings.overridden(request.config and shipped.locate(request.config), request.overrides)
    settings = settings.changed({} if request.seed is None else {"RNG_SEED": request.seed}, "--seed")
    if (settings.recognition.hha or request.weights) and not settings.recognition.image:
        raise InputError("RECOGNITION.HHA and --weights need a net as RECOGNITION.IMAGE")
    folder = shipped.locate(request.solver) if request.solver else shipped.DEFAULT_SOLVERS_3D
    if not folder.is_dir():
        raise InputError(f"{folder}: --solver is a folder with proposal/ and recognition/, such as models/DSS")
    stored = open_dataset(request.imdb, settings.depth_scale)
    dataset = with_solids(stored, settings.classes)
    if not dataset.classes:
        which = " of the CLASSES in the settings; --set CLASSES None takes all" if stored.classes else ""
        raise InputError(f"{dataset.source}: has no labelled object{which or ' to train on'}")
    if absent := [str(label) for label in settings.classes or () if label not in dataset.classes]:
        log.warning("%s has no object of these CLASSES: %s.", dataset.source, ", ".join(absent))
    model = fit_model(settings, dataset)
    _require_anchors_on_objects(dataset, model)
    solvers = {stage: _fit(folder / stage / "solver.prototxt", stage, model, request) for stage in STAGES}
    return Plan3D(
        dataset, content_digest(stored.frames), model, solvers, request.minutes, *_frozen(model, request.weights)
    )


def plan_resumed(run: Run, request: Request) -> Plan3D:
    record = run.read_record()
    model = Model3D.from_json(record, run.record)
    dataset = with_solids(repeated_dataset(run, request, model.settings.depth_scale), model.settings.classes)
    with blaming(run.record, KeyError, TypeError, AttributeError, text_format.ParseError):
        solvers = {stage: text_format.Parse(record["solvers"][stage], caffe_pb2.SolverParameter()) for stage in STAGES}
        minutes, weights = record["budget"]["minutes"], record["weights"]
    return Plan3D(dataset, record["data_digest"], model, solvers, minutes, *_frozen(model, weights))


def _require_anchors_on_objects(dataset: Dataset, model: Model3D) -> None:
    frames, touched = tuple(frame for frame in dataset.frames if len(frame.objects_3d)), []
    for frame in replace(dataset, frames=frames).thinned(FRAMES_CHECKED).frames:
        anchors = np.concatenate(list(kept_anchors(cloud_of(frame), model)[1].values()))
        touched += overlaps(frame.objects_3d, anchors).any(axis=1).tolist()
    if np.mean(touched) < LEAST_SHARE_TOUCHED:
        raise InputError(
            f"{dataset.source}: few of its 3D boxes touch an anchor with points in it; check the depth's unit, "
            "or lower PROPOSAL.POINT_DENSITY or VOXEL_SIZE"
        )


def _frozen(model: Model3D, source: str | None) -> tuple[Net | None, WeightsFile]:
    """The image net and its weights. Whatever else the last stages need is checked here too."""
    if model.settings.recognition.svm:
        require_installed("sklearn")
    if not (architecture := model.settings.recognition.image):
        return None, WeightsFile("", {})
    net = image_net(architecture)
    given = load_pretrained(architecture, source, first_convolution(net).name)
    return net, WeightsFile(given.source, checked_weights(open_net(net), given))


def _fit(path: Path, stage: str, model: Model3D, request: Request) -> Solver:
    given, net_path = read_solver(path)
    settings, net = model.settings, read_net(net_path)
    budget = Budget(minutes=request.minutes) if request.minutes else Budget(iterations_for(request, given))
    solver = fit_solver(given, path, settings.rng_seed, settings.schedule, budget)
    solver.max_iter = budget.iterations or 0
    with blaming(net_path, LookupError, ValueError):
        if stage == "proposal":
            counts = {level: len(anchors) for level, anchors in model.anchors.items()}
            net = sliding_fitting.fit_proposal_net(net, model.encoding(settings.proposal).channels, counts)
        else:
            widths = feature_count(model), len(model.classes) + 1, model.delta_count
            net = sliding_fitting.fit_recognition_net(net, region_shape(model), *widths)
    solver.train_net_param.CopyFrom(net)
    if request.solver:
        rehearse(solver, f"{path} with {net_path}")
        if stage == "proposal":
            _require_cells(net, net_path)
    return solver


def _require_cells(net: Net, path: Path) -> None:
    running, side = open_net(sliding_fitting.detection_net(net)), SAMPLE_SIDE // sliding_fitting.CELL_VOXELS + 1
    for head in running.outputs:
        if tuple(running.blobs[head].shape)[2:] != (side,) * 3:
            raise InputError(f"{path}: for {SAMPLE_SIDE} voxels a side, {head} must have {side} outputs a side")
