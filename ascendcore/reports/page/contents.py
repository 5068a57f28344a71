"""What of a report goes into its page: the source that it points at, and as much as the page's size allows."""

import ast
import functools
import itertools
import linecache
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

_Json: TypeAlias = dict[str, Any]

MOST_BYTES = 4_800_000
"""With the scripts and the style, a page stays under 5 MB."""

_LONGEST_LINE = 400
_LINES_AROUND = 3


class _Room:
    def __init__(self, size_of: Callable[[object], int]) -> None:
        self._size_of, self._free = size_of, MOST_BYTES
        self.left_out: dict[str, int] = {}

    def take(self, what: str, parts: Iterable[_Json], share: float) -> list[_Json]:
        """Those of the parts that fit in this share of what is free. Earlier ones go first."""
        taken, floor = [], self._free * (1 - share)
        for part in parts:
            if self._free - (size := self._size_of(part)) >= floor:
                self._free -= size
                taken.append(part)
            else:
                self.left_out[what] = self.left_out.get(what, 0) + 1
        return taken


def fitted(report: _Json, size_of: Callable[[object], int]) -> _Json:
    room = _Room(size_of)
    findings = room.take("findings", sorted(report["findings"], key=lambda each: each["level"] != "error"), 1 / 4)
    blamed = {place["function"] for each in findings for place in (each, *each["callers"])}
    every_kernel = sorted(report.get("kernels", ()), key=lambda kernel: kernel["name"] not in blamed)
    kernels = room.take("kernels", (kernel | {"maps": []} for kernel in every_kernel), 1 / 3)
    sources = room.take("source listings", _sources(_places([findings, kernels])), 1 / 3)
    homes = {_key(kernel): kernel["maps"] for kernel in kernels}
    queues = (
        [{"of": _key(kernel)} | each for each in sorted(kernel["maps"], key=lambda each: not each["has_faults"])]
        for kernel in every_kernel
        if _key(kernel) in homes
    )
    in_turns = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*queues)))
    for launch in room.take("maps of launches", in_turns, 1):
        homes[launch.pop("of")].append(launch)
    status = {name: report[name] for name in ("errors", "warnings", "script_status", "root")}
    return status | {"findings": findings, "kernels": kernels, "sources": sources, "left_out": room.left_out}


def _key(place: _Json) -> tuple[str, int, str]:
    return place["file"], place["line"], place["function"]


def _places(part: object) -> Iterator[tuple[str, int]]:
    if isinstance(part, dict) and "file" in part:
        yield part["file"], part["line"]
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list | tuple) else ():
        yield from _places(inner)


def _sources(places: Iterable[tuple[str, int]]) -> Iterator[_Json]:
    """The innermost function around each place, or else a few lines."""
    spans: dict[tuple[str, range], None] = {}
    for file, line in dict.fromkeys(places):
        around = (span for span in _functions("".join(linecache.getlines(file))) if line in span)
        spans[file, min(around, key=len, default=range(max(line - _LINES_AROUND, 1), line + _LINES_AROUND + 1))] = None
    for file, span in spans:
        lines = (text.rstrip() for text in linecache.getlines(file)[span.start - 1 : span.stop - 1])
        if shown := [text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]} ..." for text in lines]:
            yield {"file": file, "first": span.start, "lines": shown}


@functools.lru_cache(maxsize=256)  # a report is written again after each finding
def _functions(source: str) -> list[range]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python gave them when it ran the file
            tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []
    return [
        range(min([node.lineno, *(each.lineno for each in node.decorator_list)]), (node.end_lineno or node.lineno) + 1)
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
    ]
