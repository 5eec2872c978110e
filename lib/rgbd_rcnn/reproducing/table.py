"""A sweep's outcomes as Table 7.1: the mean and the range over the seeds."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from rgbd_rcnn.files import short_hash, write_atomically
from rgbd_rcnn.reproducing.sweep import Outcome


def as_columns(outcomes: Sequence[Outcome]) -> list[list[str]]:
    """One for each data set, and the thesis' beside it where the two can be compared. Each starts with its heading."""
    names = list(dict.fromkeys(outcome.experiment.row.name for outcome in outcomes))
    cells: dict[str, dict[str, list[Outcome]]] = {}
    for outcome in outcomes:
        cells.setdefault(outcome.experiment.data.source, {}).setdefault(outcome.experiment.row.name, []).append(outcome)
    columns = [["Row", *names]]
    for source, rows in cells.items():
        columns.append([source, *(_summary(rows[name]) for name in names)])
        published = [rows[name][0].experiment.thesis_score for name in names]
        if None not in published:
            columns.append(["The thesis", *(f"{score:.3f}" for score in published)])
    return columns


def as_markdown(outcomes: Sequence[Outcome]) -> str:
    columns = as_columns(outcomes)
    widths = [max(map(len, column)) for column in columns]
    header, *body = zip(*columns, strict=True)
    grid = [header, tuple("-" * width for width in widths), *body]
    lines = [f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in grid]
    failures = [f"- Failed: {outcome.folder}: {outcome.failure}" for outcome in outcomes if outcome.failure]
    return "\n\n".join("\n".join(part) for part in ([caption(outcomes)], lines, failures) if part) + "\n"


def write_table(outcomes: Sequence[Outcome], home: Path) -> Path:
    """Writes the table, and every run's score as JSON beside it. A sweep over other runs has files of its own."""
    path = home / f"table_{short_hash([outcome.folder.name for outcome in outcomes])[:8]}.md"
    runs = [
        {
            "data": outcome.experiment.data.source,
            "row": outcome.experiment.row.name,
            "seed": outcome.experiment.seed,
            "mAP": outcome.score,
            "thesis_mAP": outcome.experiment.thesis_score,
            "failure": outcome.failure,
            "folder": str(outcome.folder.relative_to(home)),
        }
        for outcome in outcomes
    ]
    write_atomically(path.with_suffix(".json"), json.dumps(runs, indent=2) + "\n")
    write_atomically(path, as_markdown(outcomes))
    return path


def caption(outcomes: Sequence[Outcome]) -> str:
    first = outcomes[0].experiment
    flags = "".join(f" {flag} {value}" for flag, value in first.flags.as_json().items() if value and flag != "--seed")
    seeds = ", ".join(dict.fromkeys(str(outcome.experiment.seed) for outcome in outcomes))
    return f"mAP with `--net {first.net}{flags}`: the mean and the range over the seeds {seeds}."


def _summary(outcomes: Sequence[Outcome]) -> str:
    scores = [outcome.score for outcome in outcomes if outcome.score is not None]
    if not scores:
        return "failed"
    spread = f" ({min(scores):.3f} to {max(scores):.3f})" if len(scores) > 1 else ""
    missing = f", {len(outcomes) - len(scores)} failed" if len(scores) < len(outcomes) else ""
    return f"{mean(scores):.3f}{spread}{missing}"
