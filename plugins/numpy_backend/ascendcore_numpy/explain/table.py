"""A kernel's costs as text."""

import os
from collections.abc import Iterator

from ascendcore.diagnostics import Location
from ascendcore_numpy.explain.costs import KINDS
from ascendcore_numpy.explain.maps import Json

_HEADINGS = dict(zip(KINDS, ("bytes loaded", "bytes stored", "arithmetic", "multiply-adds"), strict=True))
_MOST_LINES = 12
_SOURCE_WIDTH = 60


def lines(kernel: Json) -> Iterator[str]:
    launches = f"{kernel['launches']:,} launch{'es' * (kernel['launches'] != 1)}"
    yield f"\n{kernel['name']} ({kernel['file']}:{kernel['line']}): {launches}{_grid(kernel)}"
    yield from (f"  {line}".rstrip() for line in (*_costs(kernel), *_peaks(kernel)))


def _grid(kernel: Json) -> str:
    if not kernel["launches"] or kernel["dialect"] == "pypto":
        return ""
    ends = dict.fromkeys((kernel["least_programs"], kernel["most_programs"]))
    programs = " to ".join(f"{each:,}" for each in ends)
    shares = " to ".join(dict.fromkeys(f"{round(each / kernel['cores'], 2):,g}" for each in ends))
    cores = f"{kernel['cores']} cores of {kernel['chip']}"
    return f" of {programs} program{'s' * (programs != '1')}; {shares} per core, on {cores}"


def _costs(kernel: Json) -> Iterator[str]:
    """Of a long kernel, the lines with the greatest share of any column."""
    every = kernel["lines"]
    totals = {kind: total for kind in KINDS if (total := sum(line[kind] for line in every))}
    if not totals:
        return
    greatest = sorted(every, key=lambda line: -max(line[kind] / total for kind, total in totals.items()))
    rest = greatest[_MOST_LINES:]
    rows = [["line", *map(_HEADINGS.__getitem__, totals), ""]]
    for line in (line for line in every if line in greatest[:_MOST_LINES]):
        file = "" if line["file"] == kernel["file"] else f"{os.path.basename(line['file'])}:"
        source = Location(line["file"], line["line"], "").source
        source = source if len(source) <= _SOURCE_WIDTH else f"{source[: _SOURCE_WIDTH - 3]}..."
        rows.append([f"{file}{line['line']}", *(_number(line[kind]) for kind in totals), source])
    if rest:
        rows.append([f"{len(rest)} more", *(_number(sum(line[kind] for line in rest)) for kind in totals), ""])
    rows.append(["all", *map(_number, totals.values()), ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *cells, source in rows:
        yield "  ".join([*(cell.rjust(width) for cell, width in zip(cells, widths, strict=False)), source])


def _number(count: int) -> str:
    return f"{count:,}" if count else ""


def _peaks(kernel: Json) -> Iterator[str]:
    memories = [(memory, plan) for plan in kernel["plans"] for memory in plan["memories"]]
    for space in dict.fromkeys(memory["space"] for memory, _ in memories):
        memory, plan = max((each for each in memories if each[0]["space"] == space), key=lambda each: each[0]["peak"])
        source = "an estimate" if plan["is_estimate"] else f"as laid out by {plan['planner']}"
        peak, capacity = memory["peak"], memory["capacity"]
        yield f"peak {space}: {peak:,} of {capacity:,} bytes ({peak / capacity:.0%}), {source}"
