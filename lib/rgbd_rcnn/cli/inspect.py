import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rgbd_rcnn.cli import flags
from rgbd_rcnn.errors import InputError, blaming

SIZES_SHOWN = 4


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a data set, as for --imdb")
    parser.add_argument("--channels", metavar="C", help="check for these channels (default: as in training)")
    flags.add_depth_scale(parser)
    parser.add_argument(
        "--output", type=Path, metavar="PICTURE", help="the contact sheet (default: output/inspect/NAME.jpg)"
    )
    flags.add_json(parser)


def run(args: Namespace) -> int:
    from rgbd_rcnn.depth.channels import parse_channels
    from rgbd_rcnn.engine.inspecting import inspect
    from rgbd_rcnn.report.contact_sheet import contact_sheet

    found = inspect(args.data, parse_channels(args.channels) if args.channels else None, args.depth_scale)
    sheet = args.output or Path("output/inspect", f"{found.dataset.name}.jpg")
    inputs = (path for frame in found.dataset.frames for path in (frame.colour_path, frame.depth_path) if path)
    if sheet.exists() and any(path.exists() and sheet.samefile(path) for path in inputs):
        raise InputError(f"{sheet}: is one of the inputs. Choose another --output.")
    if found.sound:
        with blaming(f"--output {sheet}", ValueError):
            sheet.parent.mkdir(parents=True, exist_ok=True)
            contact_sheet(replace(found.dataset, frames=tuple(found.sound))).save(sheet)
    summary = found.summary | {"contact_sheet": str(sheet) if found.sound else None}
    print(json.dumps(summary) if args.json else "\n".join(_lines(summary)))
    if problems := summary["problems"]:
        raise InputError(f"the data cannot be trained on. Problems: {len(problems)}. The first is {problems[0]}")
    return 0


def _lines(summary: Mapping[str, Any]) -> Iterator[str]:
    yield from (f"{title:<15}{text}" for title, text in _facts(summary))
    if classes := summary["classes"]:
        width = max(map(len, ("class", *classes)))
        yield f"\n{'class':<{width}}    boxes"
        yield from (f"{name:<{width}}  {count:7d}" for name, count in classes.items())
    yield ""
    yield from (f"note: {note}" for note in summary["notes"])
    yield from (f"problem: {problem}" for problem in summary["problems"])
    if not summary["problems"]:
        yield f"Ready to train with --channels {summary['channels']}."


def _facts(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Format", summary["format"]
    yield "Splits", ", ".join(summary["splits"]) or "none; use :half1 and :half2"
    yield "Frames", "{frames}, of which {empty_frames} have no object".format_map(summary)
    if sizes := [f"{size.replace('x', '×')} ({count})" for size, count in summary["image_sizes"].items()]:
        yield "Picture sizes", ", ".join(sizes[:SIZES_SHOWN]) + ", ..." * (len(sizes) > SIZES_SHOWN)
    yield "Boxes", "{boxes}, and {ignored_boxes} that are ignored".format_map(summary)
    if spread := summary["box_sizes"]:
        yield "Box sizes", "{min:g} to {max:g} px; median {median:g}; 90% from {p5:g} to {p95:g}".format_map(spread)
    for kind, anchors in (summary["anchors"] or {}).items():
        where = f"scales {', '.join(map(str, anchors['scales']))} at a short side of {anchors['short_side']} px"
        yield f"{kind.title()} anchors", f"cover {anchors['coverage']:.0%} of the boxes: {where}"
    if depth := summary["depth"]:
        yield (
            "Depth",
            "in {frames} of the frames; {holes:.1%} holes, and {most_holes:.1%} in the worst".format_map(depth),
        )
        if depth["range_mm"]:
            yield "Depth range", "{:g} to {:g} mm".format(*depth["range_mm"])
    else:
        yield "Depth", "none"
    if summary["contact_sheet"]:
        yield "Contact sheet", summary["contact_sheet"]
