"""Training a detector of 2D boxes."""

import logging
import tempfile
from pathlib import Path
from typing import Any

from rgbd_rcnn.engine.calibrating import calibrated
from rgbd_rcnn.engine.checkpoint import Checkpoints
from rgbd_rcnn.engine.loop import Course, require_finite, stop_requests, take_steps
from rgbd_rcnn.engine.monitor import logging_to
from rgbd_rcnn.engine.plan import Plan, Request, check_repeated, plan_new, plan_resumed
from rgbd_rcnn.engine.prefetch import prefetched
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.samples import Samples
from rgbd_rcnn.engine.stepper import Stepper
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.nets.caffemodel import (
    Weights,
    WeightsFile,
    fold_box_statistics,
    load_weights,
    weights_of,
    write_caffemodel,
)
from rgbd_rcnn.nets.families import family_of
from rgbd_rcnn.nets.loading import memory_needed, open_solver
from rgbd_rcnn.nets.prototxt import Solver, as_text
from rgbd_rcnn.nets.quickening import quickened
from rgbd_rcnn.progress import core_count
from rgbd_rcnn.settings import Settings

log = logging.getLogger(__name__)

MOST_WORKERS = 8


def train(request: Request, output: Path | None, device: Device) -> Run:
    """Trains a new run. Its folder is made only once all the inputs have been checked."""
    if output:
        Run(output).require_empty()
    plan = plan_new(request)
    run = new_run(output, plan)
    with tempfile.TemporaryDirectory() as scratch:
        checkpoints = Checkpoints(run.checkpoint, Path(scratch))
        solver = start_solver(plan, device, checkpoints.snapshot_prefix)
        with run.locked():
            run.require_empty()
            plan.save(run, request)
            finish(run, plan, solver, checkpoints, device)
    return run


def resume(request: Request, output: Path, device: Device) -> Run:
    run = Run(output)
    if "alternating" in run.read_record():
        raise InputError(f"{run.folder}: is from alternating training; continue it with train_faster_rcnn_alt_opt.py")
    with run.locked(), tempfile.TemporaryDirectory() as scratch:
        if run.weights.exists():
            check_repeated(run, request)
            log.info("%s has already finished.", run.folder)
            return run
        plan, checkpoints = plan_resumed(run, request), Checkpoints(run.checkpoint, Path(scratch))
        finish(run, plan, start_solver(plan, device, checkpoints.snapshot_prefix), checkpoints, device)
    return run


def new_run(output: Path | None, plan: Plan) -> Run:
    return Run(output) if output else Run.unused(Path("output", plan.model.settings.exp_dir, plan.dataset.name))


def start_solver(plan: Plan, device: Device, snapshot_prefix: str = "") -> Any:
    """A `caffe.Solver` with its first weights."""
    device.activate()
    spec = plan.runnable_solver()
    spec.snapshot_prefix = snapshot_prefix
    solver = open_solver(spec)
    device.require_memory(
        memory_needed(solver.net, blob_copies=2, weight_copies=3 if spec.type == "SGD" else 4),
        "Lower TRAIN.SCALES and TRAIN.MAX_SIZE, set TRAIN.CROP_SIZE, lower TRAIN.BATCH_SIZE, or use a smaller net.",
    )
    if plan.stage:
        load_weights(solver.net, WeightsFile(str(plan.stage.run.folder), plan.stage.weights))
    elif plan.start:
        plan.start.initialise(solver.net, plan.training_net, plan.model.settings)
    return with_quicker_layers(solver, spec, not (device.is_gpu or plan.model.settings.stock_layers))


def with_quicker_layers(solver: Any, spec: Solver, wanted: bool) -> Any:
    """A solver with the same weights. Its `fast_net` is its net if that is not `spec`'s, and else None."""
    shapes = {name: tuple(blob.shape) for name, blob in solver.net.blobs.items()}
    fast_net = quickened(spec.train_net_param, shapes) if wanted else None
    if fast_net:
        spec.train_net_param.CopyFrom(fast_net)
        stock, solver = solver, open_solver(spec)
        solver.net.share_with(stock.net)
    solver.fast_net = fast_net
    return solver


def worker_count(device: Device) -> int:
    """One worker keeps up with a CPU."""
    return min(max(core_count() - 1, 1), MOST_WORKERS) if device.is_gpu else 1


def finish(run: Run, plan: Plan, solver: Any, checkpoints: Checkpoints, device: Device) -> bool:
    """Trains to the end of the plan. Returns whether a stop was asked for during the last step."""
    model = plan.model
    if solver.fast_net:
        write_atomically(run.fast_net, as_text(solver.fast_net))
    with logging_to(run):
        seconds = checkpoints.restore(solver) if run.checkpoint.exists() else 0.0
        log.info(
            "Training %s on %s, from iteration %d: %d frames, %d classes, %s, at a %s. Writing to %s",
            plan.training_net.name or "the net", device.name, solver.iter, len(plan.dataset.frames), len(model.classes),
            "+".join(model.channels), _input_sides(model.settings), run.folder,
        )  # fmt: skip
        first_sample = solver.iter * plan.solver.iter_size
        with prefetched(Samples(plan.dataset.frames, model), first_sample, worker_count(device)) as samples:
            stepper = Stepper(solver, samples, model.settings.rng_seed)
            stopping = take_steps(run, _course(run, plan, solver), stepper, checkpoints, seconds)
        save_weights(run.weights, plan, weights := weights_of(solver.net), solver.iter)
        run.checkpoint.unlink(missing_ok=True)
        # The weights are safe by now, whatever happens to the measuring. A stage has only a part of the detector.
        if model.settings.test.precision == "int8" and not plan.stage:
            log.info("Measuring the net's values, for detection in 8 bits.")
            with stop_requests():
                save_weights(run.weights, calibrated(plan, weights, device), weights, solver.iter)
        log.info("Finished after %d iterations.", solver.iter)
    return stopping


def _input_sides(settings: Settings) -> str:
    if settings.input_size:
        return f"long side of {settings.input_size}"
    return f"short side of {', '.join(map(str, settings.train.scales))}"


def _course(run: Run, plan: Plan, solver: Any) -> Course:
    settings = plan.model.settings.train
    return Course(
        budget=plan.budget,
        cosine_rate=plan.solver.base_lr if settings.schedule == "cosine" else None,
        snapshot_iters=settings.snapshot_iters,
        whole=plan.stage.run if plan.stage else run,
        save_snapshot=lambda path: save_weights(path, plan, weights_of(solver.net), solver.iter),
    )


def save_weights(path: Path, plan: Plan, trained: Weights, iteration: int) -> None:
    """A stage's file also gets the layers that the stage does not have."""
    net, carried = (plan.stage.net, plan.stage.weights) if plan.stage else (plan.training_net, {})
    weights, settings = carried | trained, plan.model.settings.train
    require_finite(trained, iteration)
    if boxes := family_of(net).output_layers(net).get("bbox_pred"):
        statistics = settings.bbox_normalize_means, settings.bbox_normalize_stds
        weights[boxes.name] = fold_box_statistics(weights[boxes.name], *statistics)
    write_caffemodel(path, net, weights, {"init": plan.strategy, "iteration": iteration, **plan.model.as_json()})
