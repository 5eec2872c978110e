"""All of the thesis: the table's runs and the figures' runs in one sweep, and then one report."""

import logging
from collections.abc import Sequence
from pathlib import Path

from rgbd_rcnn.errors import InputError
from rgbd_rcnn.reproducing.drawing import Drawing
from rgbd_rcnn.reproducing.figures.catalogue import STUDIES
from rgbd_rcnn.reproducing.jobs import Jobs
from rgbd_rcnn.reproducing.material import Material
from rgbd_rcnn.reproducing.rows import MAIN_PAIR, ROWS
from rgbd_rcnn.reproducing.summary import Result, write_summary
from rgbd_rcnn.reproducing.sweep import sweep
from rgbd_rcnn.reproducing.table import write_table

log = logging.getLogger(__name__)

ON_EVERY_DATA_SET = ("7.1", "7.4", "7.5")


def reproduce(materials: Sequence[Material], seeds: Sequence[int], pair_only: bool, jobs: Jobs) -> tuple[Path, bool]:
    """Returns the report, and whether all went well. With `pair_only`, later seeds train the main pair alone.

    As in the thesis, most figures are of the first data set. One that does not suit it is left out, with the reason.
    """
    home = materials[0].home
    rows = [
        material.experiment(row, seed=seed)
        for seed in seeds
        for material in materials
        for row in (MAIN_PAIR if pair_only and seed != seeds[0] else ROWS)
    ]
    planned = [
        _plan(number, material)
        for number in STUDIES
        for material in (materials if number in ON_EVERY_DATA_SET else materials[:1])
    ]
    runs = sweep([*rows, *(each for drawing, _ in planned for each in drawing.experiments.values())], home, jobs)
    table = runs[: len(rows)]
    write_table(table, home)

    figures: list[Result] = []
    all_well = not any(run.failure for run in runs)
    for drawing, unsuited in planned:
        try:
            figures.append((drawing, unsuited or drawing.draw()))
        except InputError as error:
            log.error("Figure %s failed: %s", drawing.number, error)
            figures.append((drawing, str(error)))
            all_well = False
    return write_summary(table, list({run.folder: run for run in runs}.values()), figures, home), all_well


def _plan(number: str, material: Material) -> tuple[Drawing, str | None]:
    try:
        return Drawing.plan(number, material), None
    except InputError as error:
        log.info("Figure %s is left out. %s", number, error)
        return Drawing(number, material), str(error)
