"""Figure 6.3: models that have seen one kind of background, on each kind."""

from pathlib import Path

from matplotlib.figure import Figure

from rgbd_rcnn.datasets.known import TLESS_BLACK_SCENES, TLESS_COLOUR_SCENES
from rgbd_rcnn.engine.testing import detect_all
from rgbd_rcnn.errors import InputError
from rgbd_rcnn.evaluation.thesis import score
from rgbd_rcnn.report.plots import panels, plot_precision
from rgbd_rcnn.reproducing.figures import WIDE_INCHES, Models, Numbers
from rgbd_rcnn.reproducing.halves import narrowed, spelt_out
from rgbd_rcnn.reproducing.material import Material

LINES = ("-", "--", ":", "-.")


def subsets(material: Material) -> dict[str, str]:
    """Each kind of background by name, as `DATA`, and last "all"."""
    parts = spelt_out(material.source)
    if len(parts) > 1:
        names = [Path(part.rstrip(":")).name.rpartition(":")[2].removesuffix(".txt") for part in parts]
        kinds = dict(zip(names if len({*names, "all"}) > len(names) else parts, parts, strict=True))
    elif parts[0].endswith(("test_primesense", "test_kinect", "test_canon")):
        scenes = {"black": TLESS_BLACK_SCENES, "colour": TLESS_COLOUR_SCENES}
        kinds = {name: narrowed(parts[0], f"scenes{ids[0]}-{ids[-1]}") for name, ids in scenes.items()}
    else:
        raise InputError(f"{material.source}: is not T-LESS, so name each background's frames: DATA:A.txt+B.txt")
    return kinds | {"all": material.source}


def each_on_each(figure: Figure, material: Material, models: Models) -> Numbers:
    """`unseen_classes` counts those that a model was not trained on, which score 0 whatever the background."""
    samples = {name: material.sample(source) for name, source in subsets(material).items()}
    scores, unseen, styles = {}, {}, []
    for colour, (trained, model) in enumerate(models.items()):
        detector = material.detector(model)
        for line, tested in enumerate(samples):
            label, dataset = f"{trained} / {tested}", detector.model.prepared(samples[tested])
            scores[label] = score(dataset.frames, detect_all(detector, dataset)[0])
            unseen[label] = len(set(dataset.classes) - set(detector.classes))
            styles.append(f"C{colour % 10}{LINES[line % len(LINES)]}")
    (axes,) = panels(figure, inches=WIDE_INCHES)
    axes.set_title("trained on / tested on")
    return {"mAP": plot_precision(axes, scores, styles), "unseen_classes": unseen}
