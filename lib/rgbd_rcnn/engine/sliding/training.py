"""Training Deep Sliding Shapes: the proposal net, its regions, the recognition net, and the SVMs."""

import copy
import logging
import math
import shutil
import tempfile
from pathlib import Path

from rgbd_rcnn.engine.checkpoint import Checkpoints
from rgbd_rcnn.engine.loop import Course, require_finite, stop, take_steps
from rgbd_rcnn.engine.monitor import logging_to
from rgbd_rcnn.engine.plan import Request, repeated_dataset
from rgbd_rcnn.engine.prefetch import Source, prefetched
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.schedule import Budget
from rgbd_rcnn.engine.sliding import regions, svm
from rgbd_rcnn.engine.sliding.image_features import ImageFeatures
from rgbd_rcnn.engine.sliding.model import Model3D
from rgbd_rcnn.engine.sliding.plan import Plan3D, plan_new, plan_resumed
from rgbd_rcnn.engine.sliding.proposing import ProposalSamples, Proposer
from rgbd_rcnn.engine.sliding.recognising import Recogniser, RecognitionSamples
from rgbd_rcnn.engine.sliding.stored import Stored
from rgbd_rcnn.engine.stepper import Stepper
from rgbd_rcnn.engine.training import with_quicker_layers, worker_count
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.layers.fast import release_memory
from rgbd_rcnn.nets.caffemodel import WeightsFile, fold_box_statistics, read_caffemodel, weights_of, write_caffemodel
from rgbd_rcnn.nets.loading import memory_needed, open_solver
from rgbd_rcnn.nets.prototxt import as_text
from rgbd_rcnn.nets.sliding_shapes import STAGES

log = logging.getLogger(__name__)

PROPOSAL_SHARE, MOST_REGIONS_SHARE, SVM_SHARE = 0.25, 0.25, 0.05
"""Of `--minutes`. The recognition net gets the rest."""


def train(request: Request, output: Path | None, device: Device) -> Run:
    """Trains a new run. Its folder is made only once all the inputs have been checked."""
    if output:
        Run(output).require_empty()
    plan = plan_new(request)
    run = Run(output) if output else Run.unused(Path("output", plan.model.settings.exp_dir, plan.dataset.name))
    with run.locked():
        run.require_empty()
        plan.save(run, request)
        _run_stages(run, plan, device)
    return run


def resume(request: Request, output: Path, device: Device) -> Run:
    run = Run(output)
    model = Model3D.from_json(run.read_record(), run.record)
    with run.locked():
        if run.weights.exists():
            repeated_dataset(run, request, model.settings.depth_scale)
            log.info("%s has already finished.", run.folder)
        else:
            _run_stages(run, plan_resumed(run, request), device)
    return run


def _run_stages(run: Run, plan: Plan3D, device: Device) -> None:
    """Each stage leaves a file when it has finished, and is then skipped."""
    frames, model, seconds = plan.dataset.frames, plan.model, 60 * (plan.minutes or math.inf)
    with logging_to(run):
        log.info(
            "Training on %s: %d frames, %d classes. Writing to %s",
            device.name,
            len(frames),
            len(model.classes),
            run.folder,
        )
        samples = ProposalSamples(frames, model, plan.detection_net("proposal"))
        weights = _trained(run, plan, "proposal", samples, PROPOSAL_SHARE * seconds, device).weights

        pool = _pool(run, plan, MOST_REGIONS_SHARE * seconds, device)
        share = 1 - PROPOSAL_SHARE - SVM_SHARE * model.settings.recognition.svm
        left = share * seconds - min(pool.seconds, MOST_REGIONS_SHARE * seconds)
        recognition = _trained(run, plan, "recognition", RecognitionSamples(frames, model, pool), left, device)
        weights = weights | recognition.weights | plan.image_weights.weights
        if model.settings.recognition.svm:
            log.info("Training an SVM for each class.")
            recognise = Recogniser(model, plan.detection_net("recognition"), recognition, device)
            weights[svm.LAYER] = svm.train_svms(frames, model, pool, recognise, SVM_SHARE * seconds)
            del recognise
            release_memory()
        if width := model.delta_count:
            means, deviations = (tuple(table[:, :width].ravel()) for table in (pool.means, pool.deviations))
            weights["bbox_pred"] = fold_box_statistics(weights["bbox_pred"], means, deviations)

        nets = {stage: plan.detection_net(stage) for stage in STAGES}
        Stored(
            model, nets | ({"image": plan.image_net} if plan.image_net else {}), WeightsFile("", weights), run
        ).save()
        shutil.rmtree(pool.folder)
        log.info("Finished.")


def _pool(run: Run, plan: Plan3D, seconds: float, device: Device) -> regions.Pool:
    folder = run.stage("regions").folder
    if not (folder / regions.SUMMARY).exists():
        log.info("Finding the regions to train on, and their image features.")
        weights = read_caffemodel(run.stage("proposal").weights)
        propose = Proposer(plan.model, plan.detection_net("proposal"), weights, device)
        describe = ImageFeatures(plan.model, plan.image_net, plan.image_weights, device)
        try:
            regions.collect(folder, plan.dataset.frames, plan.model, propose, describe, seconds)
        except KeyboardInterrupt:
            stop(run)
        del propose, describe
        release_memory()
    if not (pool := regions.Pool.read(folder)).numbers:
        raise InputError(f"{plan.dataset.source}: no frame has a region to train on")
    log.info("%d of the %d frames have regions to train on.", len(pool.numbers), len(plan.dataset.frames))
    return pool


def _trained(run: Run, plan: Plan3D, stage: str, samples: Source, seconds: float, device: Device) -> WeightsFile:
    """Read from the file also in an unbroken run, so that a resumed one takes the same way."""
    if not (part := run.stage(stage)).weights.exists():
        _train(run, part, plan, samples, seconds, device)
        release_memory()
    return read_caffemodel(part.weights)


def _train(run: Run, part: Run, plan: Plan3D, samples: Source, seconds: float, device: Device) -> None:
    settings, spec = plan.model.settings, copy.deepcopy(plan.solvers[part.folder.name])
    net = copy.deepcopy(spec.train_net_param)
    write_atomically(part.training_net, as_text(net))
    budget = Budget(minutes=seconds / 60) if plan.minutes else Budget(spec.max_iter)
    course = Course(budget, spec.base_lr if settings.schedule == "cosine" else None, settings.snapshot_iters, run)
    with tempfile.TemporaryDirectory() as scratch:
        checkpoints = Checkpoints(part.checkpoint, Path(scratch))
        spec.snapshot_prefix = checkpoints.snapshot_prefix
        device.activate()
        solver = open_solver(spec)
        blobs = memory_needed(solver.net, 2, 0) * samples.most_floats // solver.net.blobs["data"].count
        advice = "Raise VOXEL_SIZE, lower RECOGNITION.BATCH_SIZE, or use narrower nets."
        device.require_memory(blobs + memory_needed(solver.net, 1, 4), advice)
        solver = with_quicker_layers(solver, spec, not device.is_gpu)
        spent = checkpoints.restore(solver) if part.checkpoint.exists() else 0.0
        log.info("Training the %s net, from iteration %d.", part.folder.name, solver.iter)
        with prefetched(samples, solver.iter * spec.iter_size, worker_count(device)) as batches:
            stopping = take_steps(part, course, Stepper(solver, batches, settings.rng_seed), checkpoints, spent)
    require_finite(weights_of(solver.net), solver.iter)
    write_caffemodel(part.weights, net, weights_of(solver.net), {"iteration": solver.iter})
    part.checkpoint.unlink(missing_ok=True)
    if stopping:
        stop(run)
