"""Every figure: its title, the runs that it needs, and what draws it."""

from collections.abc import Callable
from typing import NamedTuple

from matplotlib.figure import Figure

from rgbd_rcnn.reproducing.figures import Models, Numbers, backgrounds, comparisons, encodings, proposals, sensitivity
from rgbd_rcnn.reproducing.material import Material
from rgbd_rcnn.reproducing.rows import ROWS

ORIGINAL = "init2_rgb"
"""Chapter 6 studies Faster R-CNN before depth is added."""

STRATEGIES = tuple(f"init{strategy}_rgb+filled" for strategy in (1, 2, 3, 4))


class Study(NamedTuple):
    """Each of `rows` is trained on each of `sources`, which are `DATA` by name."""

    title: str
    rows: tuple[str, ...]
    draw: Callable[[Figure, Material, Models], Numbers]
    sources: Callable[[Material], dict[str, str]] = lambda material: {"": material.source}


def _lone_objects(material: Material) -> dict[str, str]:
    return {"": sensitivity.lone_objects(material)}


STUDIES = {
    "4.1": Study("Filling holes, which are dark blue", (), encodings.hole_filling),
    "4.2": Study("The encodings of an RGB-D frame", (), encodings.representations),
    "5.3": Study("IoU of two equal squares, when one is shifted", (), encodings.overlap_against_shift),
    "6.1": Study("Sensitivity to scale", (ORIGINAL,), sensitivity.to_scale, _lone_objects),
    "6.2": Study("Sensitivity to anticlockwise rotation", (ORIGINAL,), sensitivity.to_rotation, _lone_objects),
    "6.3": Study("Sensitivity to the background", (ORIGINAL,), backgrounds.each_on_each, backgrounds.subsets),
    "6.4": Study("Proposals", (ORIGINAL,), proposals.examples),
    "6.5": Study("Objectness against IoU", (ORIGINAL,), proposals.objectness_against_overlap),
    "6.6": Study("Where boxes lie", (ORIGINAL,), proposals.distributions),
    "6.7": Study("Where boxes lie, along each axis", (ORIGINAL,), proposals.marginals),
    "7.1": Study(
        "Precision and recall by strategy", (ORIGINAL, "init3_rgb", *STRATEGIES), comparisons.precision_and_recall
    ),
    "7.2": Study("Training loss by strategy", STRATEGIES, comparisons.losses),
    "7.3": Study("conv1's filters by strategy", (ORIGINAL, *STRATEGIES, "init3_filled"), comparisons.first_filters),
    "7.4": Study(
        "Precision and recall by channels",
        tuple(name for name, row in ROWS.items() if row.strategy == 3),
        comparisons.precision_and_recall,
    ),
    "7.5": Study("Confusion, with false positives in the first row", STRATEGIES[:1], comparisons.confusion),
}
