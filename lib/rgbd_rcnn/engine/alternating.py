"""Alternating training: the RPN and the detector in turn, first on trunks of their own and then on a shared one.

Each stage is a run inside the run. Its weights file also holds the layers that it left alone.
"""

import copy
import logging
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from rgbd_rcnn.engine.checkpoint import Checkpoints
from rgbd_rcnn.engine.loop import stop
from rgbd_rcnn.engine.plan import Plan, Request, Stage, check_repeated, plan_new, plan_resumed
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.engine.schedule import Budget
from rgbd_rcnn.engine.training import finish, new_run, save_weights, start_solver
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.nets import stages
from rgbd_rcnn.nets.caffemodel import Weights, read_caffemodel, unfold_box_statistics, weights_of
from rgbd_rcnn.nets.families import is_one_stage
from rgbd_rcnn.nets.fitting import output_layers
from rgbd_rcnn.nets.prototxt import Net, python_layer, set_options

log = logging.getLogger(__name__)

SHARE_BEFORE_STEP = 0.75


class Step(NamedTuple):
    """`iterations` are py-faster-rcnn's."""

    name: str
    net: Callable[[Net, Weights], Net]
    trains_detector: bool
    iterations: int


STEPS = (
    Step("1_rpn", stages.first_rpn, False, 80000),
    Step("2_detector", stages.first_detector, True, 40000),
    Step("3_rpn", stages.second_rpn, False, 80000),
    Step("4_detector", stages.second_detector, True, 40000),
)


def train_alternately(request: Request, output: Path | None, device: Device) -> Run:
    if len(request.stage_iterations) not in (0, 1, len(STEPS)):
        raise InputError("--iters takes one number for all stages, or four, one for each")
    if output:
        Run(output).require_empty()
    plan = plan_new(request)
    if is_one_stage(plan.training_net):
        raise InputError(
            f"{request.solver}: its net has one stage, so there is nothing to alternate. Use train_net.py."
        )
    run, budgets, first = new_run(output, plan), _budgets(plan, request), _first_weights(plan, device)
    with run.locked():
        run.require_empty()
        plan.save(run, request, alternating=[asdict(budget) for budget in budgets])
        _run_stages(run, plan, request, budgets, first, device)
    return run


def resume_alternately(request: Request, output: Path, device: Device) -> Run:
    run = Run(output)
    if not (stored := run.read_record().get("alternating")):
        raise InputError(f"{run.folder}: was not started by train_faster_rcnn_alt_opt.py as its --output")
    with blaming(run.record, TypeError):
        budgets = [Budget(**budget) for budget in stored]
    with run.locked():
        if run.weights.exists():
            check_repeated(run, request)
            log.info("%s has already finished.", run.folder)
            return run
        plan = plan_resumed(run, request)
        _run_stages(run, plan, request, budgets, _first_weights(plan, device), device)
    return run


def _budgets(plan: Plan, request: Request) -> list[Budget]:
    if request.minutes:
        return [Budget(minutes=request.minutes / len(STEPS))] * len(STEPS)
    if counts := list(request.stage_iterations):
        return [Budget(count) for count in counts * (len(STEPS) // len(counts))]
    return [Budget(step.iterations) if plan.solver.lr_policy == "step" else plan.budget for step in STEPS]


def _first_weights(plan: Plan, device: Device) -> Weights:
    solver = start_solver(plan, device)
    return {name: [values.copy() for values in blobs] for name, blobs in weights_of(solver.net).items()}


def _run_stages(run: Run, plan: Plan, request: Request, budgets: list[Budget], first: Weights, device: Device) -> None:
    weights = first
    for number, (step, budget) in enumerate(zip(STEPS, budgets, strict=True)):
        part = run.stage(step.name)
        if step.net is stages.first_detector:
            weights = first | {stages.PROPOSER + name: blobs for name, blobs in weights.items()}
        if not part.weights.exists():
            log.info("Stage %d of %d: the %s.", number + 1, len(STEPS), "detector" if step.trains_detector else "RPN")
            staged = _stage_plan(plan, number, budget, Stage(run, plan.training_net, weights))
            staged.save(part, request, alternating=[])
            if _train_stage(part, staged, device):
                stop(run)
        weights = _trained_weights(part, plan)
    with blaming(run.losses):
        shutil.copyfile(part.losses, run.losses)
        run.log.write_bytes(b"".join(run.stage(step.name).log.read_bytes() for step in STEPS))
    save_weights(run.weights, plan, weights, read_caffemodel(part.weights).notes["iteration"])


def _stage_plan(plan: Plan, number: int, budget: Budget, stage: Stage) -> Plan:
    step, solver, settings = STEPS[number], copy.deepcopy(plan.solver), plan.model.settings
    net = step.net(plan.training_net, stage.weights)
    if step.trains_detector:
        regions = max(settings.train.batch_size // solver.iter_size, 1)
        set_options(python_layer(net, "ProposalTargetLayer"), batch_size=regions)
    else:
        solver.iter_size = 1
    if budget.iterations:
        solver.max_iter = budget.iterations
        if solver.lr_policy == "step":
            solver.stepsize = round(SHARE_BEFORE_STEP * budget.iterations)
    # With one seed, short stages would all see the same few frames.
    model = replace(plan.model, settings=settings.changed({"RNG_SEED": (settings.rng_seed + number) % 2**32}))
    return replace(plan, model=model, solver=solver, training_net=net, budget=budget, stage=stage)


def _train_stage(part: Run, staged: Plan, device: Device) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        checkpoints = Checkpoints(part.checkpoint, Path(scratch))
        return finish(part, staged, start_solver(staged, device, checkpoints.snapshot_prefix), checkpoints, device)


def _trained_weights(part: Run, plan: Plan) -> Weights:
    """Read from the file also in an unbroken run, so that a resumed one rounds them the same way."""
    weights, train = read_caffemodel(part.weights).weights, plan.model.settings.train
    name = output_layers(plan.training_net)["bbox_pred"].name
    return weights | {name: unfold_box_statistics(weights[name], train.bbox_normalize_means, train.bbox_normalize_stds)}
