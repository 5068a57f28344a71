"""The memory planner's map: all of it, and the buffers that are alive at the peak."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from ascendcore.diagnostics import Location
from ascendcore.estimate import Allocation
from ascendcore_npuir.places import Places

SPACES = {"ub": "UB", "cbuf": "L1", "ca": "L0A", "cb": "L0B", "cc": "L0C"}
"""The compiler's names for the on-chip memories, with the manual's."""

_BUFFERS_LISTED = 8
_TYPE = re.compile(r"memref<((?:[\d?]+x)*)(\w+)")


@attrs.frozen
class Buffer:
    size: int
    """In bytes, of one copy."""
    offsets: tuple[int, ...]
    """One for each copy."""
    first: int
    last: int
    kind: str
    is_scratch: bool
    location: Location

    @property
    def total(self) -> int:
        return self.size * max(len(self.offsets), 1)


def _buffer(fields: Mapping[str, Any], places: Places) -> Buffer:
    typed = _TYPE.search(fields["buffer"])
    kind = f"{typed[2]}[{', '.join(typed[1].split('x')[:-1])}]" if typed else "a buffer"
    first, last = fields["life_time_in_ir"]
    size, location = -(-fields["extent"] // 8), places.of_text(fields["source_location"])
    return Buffer(size, tuple(fields["offset"]), first, last, kind, fields["is_tmpbuf"], location)


def _alive(buffers: Sequence[Buffer], time: int) -> list[Buffer]:
    """Buffers at one offset are one, which ops reuse in place. A mask there has the size of the data that it reuses."""
    alive = sorted(
        (each for each in buffers if each.first <= time <= each.last),
        key=lambda each: (-each.total, each.kind.startswith("i1["), each.first),
    )
    distinct: dict[object, Buffer] = {}
    for each in alive:
        distinct.setdefault(each.offsets or id(each), each)
    return list(distinct.values())


def _plans(records: Sequence[Mapping[str, Any]], space: str, places: Places) -> list[list[Buffer]]:
    """One for each function. There are none if the compiler gave no map, or one in another format."""
    try:
        return [
            [_buffer(each, places) for each in one["memory_info_array"]] for one in records if one["scope"] == space
        ]
    except (LookupError, TypeError, ValueError):
        return []


def _total(buffers: Sequence[Buffer]) -> int:
    return sum(each.total for each in buffers)


def _peak(plan: Sequence[Buffer]) -> list[Buffer]:
    return max((_alive(plan, time) for time in sorted({each.first for each in plan})), key=_total, default=[])


def at_peak(records: Sequence[Mapping[str, Any]], space: str, places: Places) -> list[Buffer]:
    """The largest comes first."""
    return max(map(_peak, _plans(records, space, places)), key=_total, default=[])


def _joined(plan: Sequence[Buffer]) -> list[Buffer]:
    """Each run of buffers that ops reuse in place as one, under the earliest line of the largest."""
    runs: dict[object, list[Buffer]] = {}
    for each in sorted(plan, key=lambda each: each.first):
        run = runs.setdefault(each.offsets or id(each), [])
        if run and each.first <= (before := run[-1]).last:
            chief = min(before, each, key=lambda one: (-one.total, one.kind.startswith("i1["), one.location.line))
            run[-1] = attrs.evolve(chief, first=before.first, last=max(before.last, each.last))
        else:
            run.append(each)
    return [each for run in runs.values() for each in run]


def allocations(records: Sequence[Mapping[str, Any]], places: Places) -> tuple[Allocation, ...]:
    """In each memory, those of the function that needs the most."""
    return tuple(
        Allocation(
            each.kind, name, each.total, each.first, each.last,
            each.location, max(len(each.offsets), 1), each.is_scratch,
        )
        for space, name in SPACES.items()
        for each in _joined(max(_plans(records, space, places), key=lambda plan: _total(_peak(plan)), default=[]))
    )  # fmt: skip


def listing(alive: Sequence[Buffer]) -> Iterator[str]:
    """Scratch is always shown, since the source gives no sign of it."""
    rest = [each for each in alive[_BUFFERS_LISTED:] if not each.is_scratch]
    for each in (*alive[:_BUFFERS_LISTED], *(each for each in alive[_BUFFERS_LISTED:] if each.is_scratch)):
        copies = f" in {len(each.offsets)} buffers" * (len(each.offsets) > 1)
        where = f"line {each.location.line}" if each.location.file == alive[0].location.file else each.location
        yield f"{each.total} bytes: {each.kind}{copies}, {'scratch of' if each.is_scratch else 'from'} {where}"
    if rest:
        yield f"{sum(each.total for each in rest)} bytes: {len(rest)} more"
