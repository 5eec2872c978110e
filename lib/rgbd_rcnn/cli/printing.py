"""Scores as text."""

from rgbd_rcnn.evaluation.scores import Scores


def print_scores(scores: Scores) -> None:
    width = max(len(str(label)) for label in ("class", *scores.curves))
    print(f"{'class':<{width}}  objects     AP")
    for label, curve in scores.curves.items():
        print(f"{label!s:<{width}}  {curve.object_count:7d}  {curve.average_precision:.3f}")
    print(f"mAP {scores.mean_average_precision:.4f} on {scores.frame_count} frames (the thesis' protocol, IoU > 0.7)")
