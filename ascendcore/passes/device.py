"""What the device would refuse of a kernel, or would do differently."""

import collections
from collections.abc import Iterator

import attrs

from ascendcore import ops
from ascendcore.chips import CHIPS, Chip
from ascendcore.config import Settings
from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Kernel, Op, Region, Value
from ascendcore.passes.timeline import Timeline

_BLOCK_BYTES = 32


@attrs.frozen
class Limitation(Diagnostic):
    """A note of the front end about something that only some chips or toolchains may refuse."""

    families: tuple[str, ...] = ()
    """Those that refuse it. Empty stands for all."""
    toolchain: str | None = None
    """The version that refuses it. None stands for both."""
    needs_chip: bool = False
    """Whether it counts only on a chip that the user named."""
    is_on_request: bool = True
    """Whether a plain run, which names no chip and no toolchain, leaves it out."""


def device_faults(kernel: Kernel, settings: Settings, *, is_judging: bool) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Those that are certain, and those that depend on a chip or a toolchain that the user has left open."""
    chip, has_chip = settings.chip, "chip" in settings.origins
    is_requested = is_judging or has_chip or settings.toolchain
    certain = [*(missing_ops(kernel, chip) if has_chip else ()), *doubled_products(kernel)]
    possible: list[Diagnostic] = []
    for note in kernel.notes:
        if not isinstance(note, Limitation):
            certain.append(note)
        elif _applies(note, settings) and (is_requested or not note.is_on_request):
            doubts = []
            if note.toolchain and not settings.toolchain:
                doubts.append(f"this holds only for toolchain {note.toolchain}; name yours with --toolchain")
            if note.families and not has_chip:
                doubts.append(f"this holds only for chips such as {chip.name}; name yours with --chip")
            fault = Diagnostic(note.code, note.text, note.location, note.hint, details=(*note.details, *doubts))
            (possible if doubts else certain).append(fault)
    return certain, possible


def _applies(note: Limitation, settings: Settings) -> bool:
    is_of_toolchain = None in (note.toolchain, settings.toolchain) or note.toolchain == settings.toolchain
    is_of_chip = not note.families or settings.chip.family in note.families
    return is_of_toolchain and is_of_chip and ("chip" in settings.origins or not note.needs_chip)


def missing_ops(kernel: Kernel, chip: Chip) -> Iterator[Diagnostic]:
    reported = set()
    for op in kernel.body.walk():
        if op.spec.chips and chip.family not in op.spec.chips and op.spec not in reported:
            reported.add(op.spec)
            example = next(name for name, each in CHIPS.items() if each.family in op.spec.chips)
            text = f"{chip.name} has no {op.name}"
            yield Diagnostic("device-differs", text, op.location, f"name a chip such as {example}")


def overflows(kernel: Kernel, chip: Chip) -> Iterator[Diagnostic]:
    """Explicit buffers that cannot fit, even if each takes memory only from its first use to its last."""
    timeline = Timeline(kernel)
    allocations = {op.results[0]: op for op in timeline.ops if op.spec is ops.alloc}
    uses: dict[Value, list[int]] = collections.defaultdict(list)
    for op in timeline.ops:
        for buffer in filter(allocations.__contains__, op.operands):
            times = uses[buffer]
            times.append(timeline.time[op])
            times += (loop[-1] for loop in timeline.loops_around(op) if times[0] < loop.start)  # the next trip needs it
    spans = {op: (min(uses[each]), max(uses[each])) if each in uses else None for each, op in allocations.items()}
    for op, span in spans.items():
        space = op.args["space"]
        alive = [
            other
            for other, times in spans.items()
            if other is op or (span and times and other.args["space"] == space and times[0] <= span[0] <= times[1])
        ]
        needed, capacity = sum(map(_bytes, alive)), getattr(chip, space.lower())
        if needed > capacity:
            text = f"buffers that are alive together need {needed} bytes of {space}; {chip.name} has {capacity}"
            details = tuple(f"{_bytes(each)} bytes from line {each.location.line}" for each in alive)
            yield Diagnostic("ub-overflow", text, op.location, "use smaller buffers, or reuse one", details=details)
            return


def _bytes(allocation: Op) -> int:
    return -(-int(allocation.args["size"] * allocation.args["dtype"].size) // _BLOCK_BYTES) * _BLOCK_BYTES


def loose_ops(region: Region) -> Iterator[Op]:
    """The ops that are in no scope of a core."""
    for op in region.ops:
        if op.spec is not ops.scope or op.args["core"] is None:
            yield op
            for inner in op.regions:
                yield from loose_ops(inner)


def doubled_products(kernel: Kernel) -> Iterator[Diagnostic]:
    """Both vector cores run what is in no scope, but the device gives an atomic of a `dot` to its one cube core."""
    if any(op.spec is ops.sub_vec_id for op in kernel.body.walk()):
        products = {op.result for op in loose_ops(kernel.body) if op.spec is ops.dot}
        for op in loose_ops(kernel.body):
            if op.spec is ops.atomic and op.args["tile"] in products:
                text = "this runs on both vector cores here, but the device may run it once, on the cube"
                yield Diagnostic("device-differs", text, op.location, 'put it in a scope(core_mode="cube")')
