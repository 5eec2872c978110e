"""The one page that shows a whole reproduction: Table 7.1 beside the thesis', and the figures."""

from collections.abc import Sequence
from pathlib import Path

from rgbd_rcnn.files import read_bytes, short_hash, write_atomically
from rgbd_rcnn.report.markup import counted, data_url, escape, note
from rgbd_rcnn.report.page import Section, render_page
from rgbd_rcnn.reproducing.drawing import Drawing, Drawn
from rgbd_rcnn.reproducing.sweep import Outcome
from rgbd_rcnn.reproducing.table import as_columns, caption

Result = tuple[Drawing, Drawn | str]
"""A figure, or the reason why it could not be drawn."""

TITLE = "Haluza, Detection and Localization of Texture-less Objects with Deep Neural Networks: a reproduction"
REDUCED = (
    "<b>Reduced:</b> the thesis' mAP stands only beside a column with its data, its net and its iterations, "
    "and the other columns cannot be compared with it."
)


def write_summary(table: Sequence[Outcome], runs: Sequence[Outcome], figures: Sequence[Result], home: Path) -> Path:
    """`runs` are those of the table and of the figures."""
    failures = [f"<li>{escape(run.folder)}: {escape(run.failure)}</li>" for run in runs if run.failure]
    counts = f"<p>{counted(len(runs), 'run')}, of which {len(failures)} failed.</p>"
    is_reduced = any(outcome.experiment.thesis_score is None for outcome in table)
    sections: list[Section] = [
        ("table", "Table 7.1", note(escape(caption(table).replace("`", ""))) + _table(table)),
        ("failures", "Failed runs", f"<ul>{''.join(failures)}</ul>" if failures else ""),
    ]
    for chapter in dict.fromkeys(drawing.number[0] for drawing, _ in figures):
        body = "".join(_figure(*result) for result in figures if result[0].number[0] == chapter)
        sections.append((f"chapter{chapter}", f"Chapter {chapter}", body))
    pictures = [drawn.picture.name for _, drawn in figures if isinstance(drawn, Drawn)]
    path = home / f"report_{short_hash([[run.folder.name for run in runs], pictures])[:8]}.html"
    write_atomically(path, render_page(TITLE, counts + f"<p>{REDUCED}</p>" * is_reduced, sections))
    return path


def _table(outcomes: Sequence[Outcome]) -> str:
    header, *body = (
        f'<tr><th class="name">{escape(name)}</th>{"".join(f"<td>{escape(cell)}</td>" for cell in cells)}</tr>'
        for name, *cells in zip(*as_columns(outcomes), strict=True)
    )
    return f'<div class="scroll"><table><thead>{header}</thead><tbody>{"".join(body)}</tbody></table></div>'


def _figure(drawing: Drawing, drawn: Drawn | str) -> str:
    title = escape(drawing.title)
    if isinstance(drawn, Drawn):
        body = f'<img src="{data_url("image/png", read_bytes(drawn.picture))}" alt="{title}">'
        body += note(f"Left out, because their runs failed: {escape(', '.join(drawn.missing))}.") * bool(drawn.missing)
    else:
        body = note(f"Not drawn. {escape(drawn)}")
    source = escape(drawing.material.source)
    return f'<figure class="study"><figcaption><b>{title}</b> <small>{source}</small></figcaption>{body}</figure>'
