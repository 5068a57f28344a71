"""The journal's entries, as the field `kernels` of the JSON report."""

import collections
from collections.abc import Iterator

import attrs

from ascendcore.backend import Chip, Entries
from ascendcore.diagnostics import Location
from ascendcore.estimate import MemoryPlan
from ascendcore_numpy.explain.costs import KINDS
from ascendcore_numpy.explain.launches import Mapped, Planned, Ran, keep_latest
from ascendcore_numpy.explain.maps import Json, place


@attrs.define
class _Kernel:
    first: Planned
    plans: dict[MemoryPlan, Chip] = attrs.field(factory=dict)
    launches: int = 0
    programs: set[int] = attrs.field(factory=set)
    cores: int | None = None
    costs: collections.Counter[tuple[Location, str]] = attrs.field(factory=collections.Counter)
    mapped: list[Mapped] = attrs.field(factory=list)

    def describe(self) -> Json:
        own, plans = self.first.kernel, list(self.plans)
        lines = sorted({line for line, _ in self.costs}, key=lambda at: (at.file != own.file, at.file, at.line))
        return {
            "name": own.function,
            **place(own),
            "dialect": self.first.dialect,
            "chip": self.first.chip.name,
            "launches": self.launches,
            "cores": self.cores,
            "least_programs": min(self.programs, default=None),
            "most_programs": max(self.programs, default=None),
            "lines": [place(line) | {kind: self.costs[line, kind] for kind in KINDS} for line in lines],
            "plans": [_plan(plan, chip) for plan, chip in self.plans.items()],
            "maps": [each.launch | {"plan": plans.index(each.plan)} for each in self.mapped],
        }


def kernels(entries: Entries, *, with_maps: bool) -> list[Json]:
    """A kernel that was first launched before the run began has no plan in it, and is left out."""
    if with_maps:
        keep_latest()
    mapped: list[Mapped] = list(entries(Mapped)) if with_maps else []
    launches: list[Ran] = list(entries(Ran))
    found: dict[Location, _Kernel] = {}
    for planned in entries(Planned):
        plans = found.setdefault(planned.kernel, _Kernel(planned)).plans
        plans.setdefault(planned.plan, planned.chip)
    for ran in (each for each in launches if each.kernel in found):
        kernel = found[ran.kernel]
        kernel.launches, kernel.cores = kernel.launches + 1, ran.cores
        kernel.programs.add(ran.programs)
        kernel.costs.update({key: count for key, count in ran.costs.items() if count})
    for each in mapped:
        if each.kernel in found and each.plan in found[each.kernel].plans:
            found[each.kernel].mapped.append(each)
    return [kernel.describe() for kernel in found.values()]


def _plan(plan: MemoryPlan, chip: Chip) -> Json:
    memories = [
        {"space": space, "capacity": getattr(chip, space.lower()), "peak": peak, "buffers": [*_buffers(plan, space)]}
        for space, peak in plan.peaks().items()
        if hasattr(chip, space.lower())
    ]
    return {"planner": plan.planner, "is_estimate": plan.is_estimate, "memories": memories}


def _buffers(plan: MemoryPlan, space: str) -> Iterator[Json]:
    for each in plan.allocations:
        if each.space == space:
            fields = {name: getattr(each, name) for name in ("name", "copies", "first", "last", "is_scratch")}
            yield {**fields, "bytes": each.size, **place(each.location)}
