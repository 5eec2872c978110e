"""Scores as text."""

from collections.abc import Mapping
from typing import Any

from rgbd_rcnn.evaluation.scores import Scores


def print_scores(scores: Scores) -> None:
    width = max(len(str(label)) for label in ("class", *scores.curves))
    print(f"{'class':<{width}}  objects     AP")
    for label, curve in scores.curves.items():
        print(f"{label!s:<{width}}  {curve.object_count:7d}  {curve.average_precision:.3f}")
    rule = "the thesis' protocol, " * (scores.protocol.name == "thesis") + "{} > {}".format(*scores.protocol[1:3])
    print(f"mAP {scores.mean_average_precision:.4f} on {scores.frame_count} frames ({rule})")


def print_metrics(metrics: Mapping[str, Any]) -> None:
    """For the protocols `bop` and `voc`."""
    width = max(map(len, ("class", *metrics["AP_per_class"])))
    print(f"{'class':<{width}}     AP")
    for label, value in metrics["AP_per_class"].items():
        print(f"{label:<{width}}  {value:.3f}")
    figures = ", ".join(f"{name} {value:.4f}" for name, value in metrics.items() if isinstance(value, float))
    points = ", 11 points" if metrics.get("eleven_points") else ""
    print(f"{figures} on {metrics['frames']} frames ({metrics['protocol'].upper()}'s protocol{points})")
