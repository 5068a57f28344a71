"""Watches each launch, and adds to the run's journal what the table and the page need of it."""

import collections
import numbers
import weakref
from collections.abc import Hashable, Mapping

import attrs

from ascendcore import plugins
from ascendcore.backend import Chip, Launch, Walker, has_sections, remember
from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.estimate import Allocation, MemoryPlan, estimated_plan, scalar_fallbacks
from ascendcore.ir import Kernel
from ascendcore_numpy.explain import advice, arithmetic
from ascendcore_numpy.explain.costs import KINDS, Costs
from ascendcore_numpy.explain.maps import Json, Maps
from ascendcore_numpy.interpreter import Interpreter

__tracebackhide__ = True

_PLANS_ASKED = 8
_SHAPES_SHOWN = 3
_FAULTS_SHOWN = 8
_LATEST_HELD = 8


@attrs.frozen
class Planned:
    """A kernel is known by its location, whose function is its name."""

    kernel: Location
    dialect: str | None
    chip: Chip
    plan: MemoryPlan


@attrs.frozen
class Ran:
    kernel: Location
    programs: int
    cores: int
    costs: Mapping[tuple[Location, str], int]


@attrs.frozen
class Mapped:
    kernel: Location
    plan: MemoryPlan
    launch: Json


@attrs.define
class _History:
    """Of one kernel, in this process."""

    launches: int = 0
    specialisations: int = 0
    compilations: advice.Compilations = attrs.field(factory=advice.Compilations)
    plans: set[MemoryPlan] = attrs.field(factory=set)
    shapes: set[Hashable] = attrs.field(factory=set)
    faults: set[Hashable] = attrs.field(factory=set)


@attrs.frozen
class _Specialisation:
    plan: MemoryPlan
    advice: list[Diagnostic]


_histories: dict[Location, _History] = collections.defaultdict(_History)
_specialisations: weakref.WeakKeyDictionary[Kernel, _Specialisation] = weakref.WeakKeyDictionary()
_latest: dict[Location, "Watch"] = {}
running: dict[int, "Watch"] = {}
"""By the `id` of the launch."""


def _note_plan(kernel: Kernel, launch: Launch, plan: MemoryPlan) -> None:
    if plan not in (known := _histories[kernel.location].plans):
        known.add(plan)
        remember(Planned(kernel.location, launch.call.dialect if launch.call else None, launch.settings.chip, plan))


def prepare(kernel: Kernel, launch: Launch) -> None:
    """Before the checks that may stop the launch, since a kernel that overflows needs its plan most of all."""
    if kernel not in _specialisations:
        history, chip, call = _histories[kernel.location], launch.settings.chip, launch.call
        history.specialisations += 1
        ask = plugins.registry().hook.ascendcore_memory_plan
        is_asked = has_sections() and history.specialisations <= _PLANS_ASKED  # it may start a compiler
        plan = ask(kernel=kernel, launch=launch) if is_asked else None
        found = [*history.compilations.note(kernel, call)] if call else []
        if call and call.dialect == "triton":
            found += [*scalar_fallbacks(kernel, chip), *advice.narrow_rows(kernel)]
        _specialisations[kernel] = _Specialisation(plan or estimated_plan(kernel, chip, launch.call), found)
    _note_plan(kernel, launch, _specialisations[kernel].plan)
    for finding in _specialisations[kernel].advice:
        launch.report(finding)


class Watch:
    """What the listeners gather of one launch."""

    def __init__(self, kernel: Kernel, launch: Launch, costs: Costs, maps: Maps | None) -> None:
        self.costs, self.maps = costs, maps
        self.faults: set[Hashable] = set()
        self.reserved: dict[Hashable, Allocation] = {}
        """The buffers that a PyAsc kernel lays out itself."""
        self.plan, self._kernel = _specialisations[kernel].plan, kernel.location
        arguments = launch.call.arguments.items() if launch.call else ()
        numeric = ((name, getattr(value, "value", value)) for name, value in arguments)
        self._fields = {
            "number": _histories[kernel.location].launches,
            "grid": list(launch.grid),
            "scalars": {name: str(value) for name, value in numeric if isinstance(value, numbers.Real)},
        }

    def keep(self) -> None:
        if self.maps:
            fields = {**self._fields, "has_faults": bool(self.faults), **self.maps.describe()}
            remember(Mapped(self._kernel, self.plan, fields))


def keep_latest() -> None:
    """Keeps the maps of the last launch of each recent kernel, which are wanted after a wrong result."""
    while _latest:
        _latest.pop(next(iter(_latest))).keep()


def forget() -> None:
    """At the end of a run, since the process may begin another."""
    for state in (_histories, _specialisations, _latest):
        state.clear()


class Explainer:
    def __init__(self, walker: Walker) -> None:
        self._walker, self._run = walker, Interpreter(walker)
        self._steps = arithmetic.steps(walker.kernel)
        self._watched_loads = frozenset(load for step in self._steps.values() for load in step.loads)
        self._cores: int | None = None

    def __call__(self, launch: Launch) -> None:
        kernel = self._walker.source
        cores = self._cores = self._cores or advice.cores_for(self._walker.kernel, launch)
        _histories[kernel.location].launches += 1
        outputs = {int(launch.arguments[param]) for param in self._walker.written_params}
        maps = Maps(launch, outputs) if has_sections() else None
        watch = Watch(kernel, launch, Costs(self._steps, self._watched_loads), maps)
        running[id(launch)] = watch
        try:
            self._run(launch)
        except Exception as error:
            watch.faults.add(str(error).partition(": ")[0])
            raise
        finally:
            del running[id(launch)]
            remember(ran := Ran(kernel.location, launch.programs, cores, watch.costs.by_line()))
            _file(kernel, launch, watch)
        moved = sum(count for (_, kind), count in ran.costs.items() if kind in KINDS[:2])
        for finding in (*advice.grid_size(kernel, launch, cores, moved), *advice.empty_tiles(watch.costs.fills)):
            launch.report(finding)


def _file(kernel: Kernel, launch: Launch, watch: Watch) -> None:
    """A launch is kept if its shapes or its faults are new, up to a limit. Any other is held while it is the last."""
    if watch.reserved:
        watch.plan = MemoryPlan("the kernel itself", tuple(watch.reserved.values()))
        _note_plan(kernel, launch, watch.plan)
    history = _histories[kernel.location]
    _latest.pop(kernel.location, None)
    is_new_shape = len(history.shapes) < _SHAPES_SHOWN and _is_new(history.shapes, {_shapes(launch)})
    is_new_fault = len(history.faults) < _FAULTS_SHOWN and _is_new(history.faults, watch.faults)
    if is_new_shape or is_new_fault:
        watch.keep()
        return
    _latest[kernel.location] = watch
    if len(_latest) > _LATEST_HELD:
        del _latest[next(iter(_latest))]


def _shapes(launch: Launch) -> Hashable:
    return launch.grid, *(buffer.layout for buffer in launch.buffers[: launch.passed])


def _is_new(known: set[Hashable], met: set[Hashable]) -> bool:
    is_new = not met <= known
    known |= met
    return is_new
