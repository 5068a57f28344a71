"""A loop whose trips may run at the same time."""

from ascendcore.diagnostics import require
from ascendcore.ir import Region, Runs, Value, dtypes, inline, op, region
from ascendcore.ops._rules import INDEX, require_type
from ascendcore.ops.control import for_loop
from ascendcore.ops.creation import constant


@op()
def parallel_loop(start: Value, stop: Value, step: Value, slots: int, is_proved: bool, body: Region) -> None:
    """Runs `body(i, slot)` for each `i` of `range(start, stop, step)`, in any order, and up to `slots` of them at once.

    Trips that run at the same time have different slots below `slots`, so a slot can select private memory. With one
    slot the trips run in order. No trip may write what another one reads or writes. `is_proved` says that an analysis
    has shown this; otherwise it is the kernel's promise.
    """
    require(len(body.params) == 2 and not body.results, "the body takes an index and a slot, and gives nothing")
    require(slots >= 1, f"a loop needs at least one slot, not {slots}")
    require_type("each bound of a loop", INDEX, start, stop, step, *body.params)


@parallel_loop.default
def _in_order(start: Value, stop: Value, step: Value, slots: int, is_proved: bool, body: Region) -> None:
    trip = region(lambda index: inline(body, index, constant(0, dtypes.int64)), INDEX, runs=Runs.REPEATEDLY)
    for_loop(start, stop, step, (), trip)
