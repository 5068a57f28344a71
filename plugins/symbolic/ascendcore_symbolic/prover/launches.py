"""Proves each launch that a script or a test makes, before it runs."""

import collections
import weakref
from collections.abc import Hashable, Mapping

import attrs

from ascendcore import KernelError, ops
from ascendcore.backend import Launch, Settings, Walker, report, working
from ascendcore.estimate import memory_faults, tuning_faults
from ascendcore.ir import Kernel
from ascendcore_symbolic import summary
from ascendcore_symbolic.exclusive import exclusive
from ascendcore_symbolic.prover.judge import judge, lowered, refused
from ascendcore_symbolic.prover.verdicts import Verdict, merged
from ascendcore_symbolic.scene import Scene
from ascendcore_symbolic.switch import has_no_backend

_LAUNCHES_KEPT = 256


@attrs.define
class _Known:
    walker: Walker
    uses_addresses: bool
    verdicts: collections.OrderedDict[Hashable, tuple[Verdict, ...]] = attrs.field(factory=collections.OrderedDict)


_known: weakref.WeakKeyDictionary[Kernel, _Known] = weakref.WeakKeyDictionary()


def prove_launch(kernel: Kernel, launch: Launch) -> bool:
    """Reports everything that is not proved. Returns whether the launch must be skipped."""
    for fault in memory_faults(kernel, launch.settings.chip):
        launch.report(fault)
    is_left_out = not launch.has_memory or has_no_backend(launch.settings)
    with working("proving", kernel.name), exclusive():
        try:
            verdicts = _verdicts(kernel, launch, will_run=not is_left_out and launch.settings.backend != "symbolic")
        except KernelError as error:
            verdicts = (refused(kernel, error),)
            summary.add(verdicts)
    for objection in sorted((each for verdict in verdicts for each in verdict.objections), key=lambda each: each.rank):
        launch.report(objection.diagnostic)
    return is_left_out


def judge_configs(kernels: Mapping[str, Kernel], settings: Settings) -> None:
    for fault in tuning_faults(kernels, settings.chip):
        report(fault, settings)


def _verdicts(kernel: Kernel, launch: Launch, *, will_run: bool) -> tuple[Verdict, ...]:
    if kernel not in _known:
        walker = lowered(attrs.evolve(kernel))  # a copy, or the entry would keep its own key alive
        _known[kernel] = _Known(walker, any(op.spec is ops.buffer_address for op in walker.kernel.body.walk()))
    known = _known[kernel]
    scene = Scene.of(known.walker, launch)
    key = _shape_of(scene, known.uses_addresses), will_run, tuple(launch.settings.levels.items())
    if key not in known.verdicts:
        known.verdicts[key] = merged(judge(known.walker, launch, scene, will_run=will_run))
        summary.add(known.verdicts[key])
        if len(known.verdicts) > _LAUNCHES_KEPT:
            known.verdicts.popitem(last=False)
    return known.verdicts[key]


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
