"""Proves each launch that a script or a test makes, before it runs."""

import weakref
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

import attrs

from ascendcore import KernelError, ops
from ascendcore.backend import Call, Launch, Settings, Walker, working
from ascendcore.estimate import memory_faults, unfit_configs
from ascendcore.ir import Kernel
from ascendcore_symbolic import summary
from ascendcore_symbolic.exclusive import exclusive
from ascendcore_symbolic.prover.data import index_tensors, with_data
from ascendcore_symbolic.prover.judge import judge, lowered, refused
from ascendcore_symbolic.prover.verdicts import Answer, Verdict, merged
from ascendcore_symbolic.scene import Scene
from ascendcore_symbolic.solver import Clock
from ascendcore_symbolic.switch import has_no_backend, is_on

_T = TypeVar("_T")

_LAUNCHES_KEPT = 256
_SECONDS_TO_GIVE_UP = 5.0


@attrs.define
class _Shape:
    """The verdicts on all launches that differ only in their data."""

    general: tuple[Verdict, ...]
    """They hold for any data."""
    index_tensors: frozenset[str]
    """The tensors whose values may decide more."""
    by_data: dict[Hashable, tuple[Verdict, ...]] = attrs.field(factory=dict)


@attrs.define
class _Known:
    walker: Walker
    uses_addresses: bool
    shapes: dict[Hashable, _Shape] = attrs.field(factory=dict)


_known: weakref.WeakKeyDictionary[Kernel, _Known] = weakref.WeakKeyDictionary()


def prove_launch(kernel: Kernel, launch: Launch) -> bool:
    """Reports everything that is not proved. Returns whether the launch must be skipped."""
    for fault in memory_faults(kernel, launch.settings.chip, launch.call, launch.settings.toolchain):
        launch.report(fault)
    with working("proving", kernel.name), exclusive():
        try:
            verdicts = _verdicts(kernel, launch)
        except KernelError as error:
            verdicts = (refused(kernel, error),)
            summary.add(verdicts)
    for objection in sorted((each for verdict in verdicts for each in verdict.objections), key=lambda each: each.rank):
        launch.report(objection.diagnostic)
    return not launch.has_memory or has_no_backend(launch.settings)


def passed_over(kernels: Mapping[str, Kernel], calls: Mapping[str, Call], settings: Settings) -> set[str]:
    return unfit_configs(kernels, settings.chip, calls, settings.toolchain)


def _verdicts(kernel: Kernel, launch: Launch) -> tuple[Verdict, ...]:
    if kernel not in _known:
        walker = lowered(attrs.evolve(kernel))  # a copy, or the entry would keep its own key alive
        _known[kernel] = _Known(walker, any(op.spec is ops.buffer_address for op in walker.kernel.body.walk()))
    known = _known[kernel]
    scene = Scene.of(known.walker, launch)
    settings, walker = launch.settings, known.walker
    computes = settings.backend != "symbolic" and not has_no_backend(settings)  # or earlier outputs were not written
    will_run, reads_data = computes and launch.has_memory, computes and not is_on(settings, "prove_any_data")

    def for_any_data() -> _Shape:
        readable = {each.name for each in scene.memories if reads_data and each.is_readable}
        general = merged(judge(walker, launch, scene, will_run=will_run, readable=readable))
        return _Shape(general, index_tensors(walker, scene, general) if reads_data else frozenset())

    key = _shape_of(scene, known.uses_addresses), will_run, reads_data, tuple(settings.levels.items())
    shape = _cached(known.shapes, key, for_any_data)
    actual = scene.with_contents(shape.index_tensors)

    def for_this_data() -> tuple[Verdict, ...]:
        verdicts, clock = shape.general, Clock(_SECONDS_TO_GIVE_UP)
        if actual.given:
            verdicts = with_data(walker, launch, actual, verdicts, will_run=will_run)
        if clock.has_run_out and any(each.answer is Answer.UNPROVED for each in verdicts):
            shape.index_tensors = frozenset()  # later launches would be as slow, and no more useful
        summary.add(verdicts)
        return verdicts

    digests = tuple(each.contents and each.contents.digest() for each in actual.memories)
    return _cached(shape.by_data, digests, for_this_data)


def _cached(cache: dict[Hashable, _T], key: Hashable, make: Callable[[], _T]) -> _T:
    if key not in cache:
        cache[key] = make()
        if len(cache) > _LAUNCHES_KEPT:
            del cache[next(iter(cache))]
    return cache[key]


def _shape_of(scene: Scene, uses_addresses: bool) -> Hashable:
    """A cache key. Launches with equal keys get the same verdicts."""
    bases = {memory.storage: 0 if uses_addresses else memory.buffer.address for memory in scene.memories}
    memories = (
        (
            each.storage,
            each.buffer.address - bases[each.storage],
            each.buffer.start,
            each.stop,
            *each.table(each.dtype).values(),
        )
        for each in scene.memories
    )
    return scene.grid, tuple(each for each in scene.arguments if not each.dtype.is_float), tuple(memories)
