"""Figures, how they compare with their targets, and the Markdown table of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mean, median
from typing import NamedTuple

HEADINGS = ("Work", "Side", "Runtime", "Figure (range)", "Peak memory", "Our lead", "Target", "Met")


@dataclass(frozen=True)
class Figure:
    """`values` are each round's milliseconds, or each seed's mAP."""

    side: str
    runtime: str
    values: Sequence[float]
    megabytes: float


class Line(NamedTuple):
    side: str
    runtime: str
    figure: str
    memory: str = ""
    lead: str = ""
    target: str = ""
    met: str = ""


def cell(rounds: Sequence[float] | None) -> str:
    return f"{median(rounds):.1f} ({min(rounds):.1f} to {max(rounds):.1f})" if rounds else ""


def quickest(figures: Iterable[Figure]) -> Figure:
    return min(figures, key=lambda figure: median(figure.values))


def time_line(figure: Figure, ours: Figure | None = None, target: float | None = None) -> Line:
    """A peer's line gives the ratio of the medians, and the range of the ratios within one round."""
    line = _line(figure, cell(figure.values))
    if ours is None:
        return line
    ratio = median(figure.values) / median(ours.values)
    ratios = [theirs / own for theirs, own in zip(figure.values, ours.values, strict=True)]
    line = line._replace(lead=f"{ratio:.2f}× ({min(ratios):.2f} to {max(ratios):.2f})")
    return line if target is None else _judged(line, f"{target:g}×", ratio >= target)


def peer_lines(set_ups: Sequence[Figure], ours: Figure, target: float) -> list[Line]:
    """The target is held against the quickest of a peer's set-ups."""
    return [time_line(figure, ours, target if figure is quickest(set_ups) else None) for figure in set_ups]


def accuracy_line(figure: Figure, peers: Sequence[Figure] = (), target_points: float = 0) -> Line:
    """Our line gives the lead over the peer with the best mean, in hundredths of mAP."""
    line = _line(figure, f"{mean(figure.values):.3f} ({min(figure.values):.3f} to {max(figure.values):.3f})")
    if not peers:
        return line
    points = round(100 * (mean(figure.values) - max(mean(peer.values) for peer in peers)), 6)
    return _judged(line._replace(lead=f"{points:+.1f} points"), f"{target_points:+g} points", points >= target_points)


def markdown(rows: Iterable[tuple[str, Sequence[Line]]]) -> str:
    """Each row is the name of a work, and its lines."""
    cells = [("" if number else work, *line) for work, lines in rows for number, line in enumerate(lines)]
    return "\n".join(f"| {' | '.join(line)} |" for line in [HEADINGS, ["---"] * len(HEADINGS), *cells])


def _line(figure: Figure, text: str) -> Line:
    return Line(figure.side, figure.runtime, text, f"{figure.megabytes:,.0f} MB")


def _judged(line: Line, target: str, met: bool) -> Line:
    return line._replace(target=target, met="yes" if met else "**no**")
