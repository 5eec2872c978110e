"""`report.html`: one page that needs no other file and no script."""

from collections.abc import Iterable, Mapping
from importlib.resources import files

from rgbd_rcnn.evaluation.scores import Scores
from rgbd_rcnn.report.confusion import render_confusion
from rgbd_rcnn.report.content import Content
from rgbd_rcnn.report.examples import render_examples
from rgbd_rcnn.report.filters import render_filters
from rgbd_rcnn.report.losses import render_losses
from rgbd_rcnn.report.markup import counted, escape
from rgbd_rcnn.report.precision import render_average_precision, render_curves

Section = tuple[str, str, str]
"""Its anchor, heading and body."""

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<h1>{title}</h1>
<header>{summary}</header>
<nav>{links}</nav>
{sections}
</body>
</html>
"""


def render_report(content: Content) -> str:
    return render_page(content.title, render_summary(content.scores, content.facts), _sections(content))


def render_page(title: str, summary: str, sections: Iterable[Section]) -> str:
    """`title` is text, and the rest is markup. A section with nothing to show is left out."""
    sections = [(anchor, heading, body) for anchor, heading, body in sections if body]
    return _PAGE.format(
        title=escape(title),
        style=files("rgbd_rcnn.report").joinpath("page.css").read_text(encoding="utf-8"),
        summary=summary,
        links="".join(f'<a href="#{anchor}">{heading}</a>' for anchor, heading, _ in sections),
        sections="\n".join(
            f'<section id="{anchor}"><h2>{heading}</h2>{body}</section>' for anchor, heading, body in sections
        ),
    )


def score_sections(scores: Scores) -> list[Section]:
    return [
        ("classes", "AP per class", render_average_precision(scores.curves)),
        ("curves", "Precision and recall", render_curves(scores.curves)),
        ("confusion", "Confusion matrix", render_confusion(scores)),
    ]


def _sections(content: Content) -> list[Section]:
    return [
        *score_sections(content.scores),
        ("losses", "Training losses", render_losses(content.losses)),
        ("filters", "Filters of conv1", render_filters(content.filters, content.filter_channels)),
        ("examples", "Examples", render_examples(content.examples)),
    ]


def render_summary(scores: Scores, facts: Mapping[str, str]) -> str:
    headline = f"{scores.mean_average_precision:.1%}" if scores.curves else "n/a"
    counts = [
        counted(len(scores.curves), "class", "classes"),
        counted(sum(curve.object_count for curve in scores.curves.values()), "object"),
        counted(scores.frame_count, "frame"),
    ]
    terms = "".join(f"<dt>{escape(label)}</dt><dd>{escape(text)}</dd>" for label, text in facts.items())
    return (
        f'<div class="headline"><strong>{headline}</strong>'
        f"<b>mAP at {scores.protocol.measure} above {scores.protocol.threshold}</b>"
        f"<small>{', '.join(counts)}</small></div><dl>{terms}</dl>"
    )
