"""Every figure: its title, the runs that it needs, and what draws it."""

from collections.abc import Callable
from typing import NamedTuple

from matplotlib.figure import Figure

from rgbd_rcnn.reproducing.experiment import Experiment
from rgbd_rcnn.reproducing.figures import Models, Numbers, backgrounds, comparisons, encodings, proposals, sensitivity
from rgbd_rcnn.reproducing.material import Material
from rgbd_rcnn.reproducing.rows import ROWS

Needs = Callable[[Material], dict[str, Experiment]]

ORIGINAL = "init2_rgb"
"""Chapter 6 studies Faster R-CNN before depth is added."""

STRATEGIES = tuple(f"init{strategy}_rgb+filled" for strategy in (1, 2, 3, 4))


class Study(NamedTuple):
    title: str
    needs: Needs
    draw: Callable[[Figure, Material, Models], Numbers]


def _rows(*names: str) -> Needs:
    return lambda material: {name: material.experiment(name) for name in names}


def _on_lone_objects(material: Material) -> dict[str, Experiment]:
    return {ORIGINAL: material.experiment(ORIGINAL, sensitivity.lone_objects(material))}


def _on_each_background(material: Material) -> dict[str, Experiment]:
    return {name: material.experiment(ORIGINAL, source) for name, source in backgrounds.subsets(material).items()}


STUDIES = {
    "4.1": Study("Filling holes, which are dark blue", _rows(), encodings.hole_filling),
    "4.2": Study("The encodings of an RGB-D frame", _rows(), encodings.representations),
    "5.3": Study("IoU of two equal squares, when one is shifted", _rows(), encodings.overlap_against_shift),
    "6.1": Study("Sensitivity to scale", _on_lone_objects, sensitivity.to_scale),
    "6.2": Study("Sensitivity to anticlockwise rotation", _on_lone_objects, sensitivity.to_rotation),
    "6.3": Study("Sensitivity to the background", _on_each_background, backgrounds.each_on_each),
    "6.4": Study("Proposals", _rows(ORIGINAL), proposals.examples),
    "6.5": Study("Objectness against IoU", _rows(ORIGINAL), proposals.objectness_against_overlap),
    "6.6": Study("Where boxes lie", _rows(ORIGINAL), proposals.distributions),
    "6.7": Study("Where boxes lie, along each axis", _rows(ORIGINAL), proposals.marginals),
    "7.1": Study(
        "Precision and recall by strategy", _rows(ORIGINAL, "init3_rgb", *STRATEGIES), comparisons.precision_and_recall
    ),
    "7.2": Study("Training loss by strategy", _rows(*STRATEGIES), comparisons.losses),
    "7.3": Study(
        "conv1's filters by strategy", _rows(ORIGINAL, *STRATEGIES, "init3_filled"), comparisons.first_filters
    ),
    "7.4": Study(
        "Precision and recall by channels",
        _rows(*(name for name, row in ROWS.items() if row.strategy == 3)),
        comparisons.precision_and_recall,
    ),
    "7.5": Study("Confusion, with false positives in the first row", _rows(STRATEGIES[0]), comparisons.confusion),
}
