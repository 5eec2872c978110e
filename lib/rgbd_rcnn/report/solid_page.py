"""`report.html` for 3D boxes."""

from collections.abc import Mapping

import numpy as np

from rgbd_rcnn.evaluation.scores import Scores
from rgbd_rcnn.report.losses import render_losses
from rgbd_rcnn.report.markup import escape, jpeg_url, note
from rgbd_rcnn.report.page import render_page, render_summary, score_sections

_LEGEND = "Coloured boxes are detections that score 0.5 or more. Thin white boxes are the ground truth."


def render_solid_report(
    title: str,
    facts: Mapping[str, str],
    scores: Scores,
    losses: Mapping[str, Mapping[str, np.ndarray]],
    pictures: Mapping[str, np.ndarray],
) -> str:
    """`losses` has a table for each stage. `pictures`, by frame name, are from `draw_solids`."""
    examples = "".join(
        f'<figure class="pair"><figcaption><span>{escape(name)}</span></figcaption>'
        f'<img src="{jpeg_url(picture)}" alt="Frame {escape(name)}"></figure>'
        for name, picture in pictures.items()
    )
    sections = [
        *score_sections(scores),
        *((stage, f"Losses of the {stage} net", render_losses(table)) for stage, table in losses.items()),
        ("examples", "Examples", f'{note(_LEGEND)}<div class="examples">{examples}</div>'),
    ]
    return render_page(title, render_summary(scores, facts), sections)
