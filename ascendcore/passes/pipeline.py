"""The passes between the front end and a backend, in order."""

from collections.abc import Callable, Sequence

import attrs

from ascendcore import ops
from ascendcore.diagnostics import AscendcoreError
from ascendcore.ir import Kernel
from ascendcore.ir.builder import collector_paused
from ascendcore.passes.accumulate import fold_accumulators
from ascendcore.passes.dead_code import remove_dead_code
from ascendcore.passes.defaults import Target, apply_defaults
from ascendcore.passes.drift import carry_drifts
from ascendcore.passes.hints import saturate_hinted_casts
from ascendcore.passes.polling import pause_polling_loops
from ascendcore.passes.split import count_vector_cores, split_cores
from ascendcore.passes.widen import widen_narrow_floats
from ascendcore.passes.windows import find_windows


@attrs.frozen
class Pass:
    name: str
    run: Callable[[Kernel, Target], Kernel]
    needs: tuple[str, ...] = ()
    """The ops that it builds. It is skipped on a backend that lacks a hook for one of them."""


def _on_any_target(rewrite: Callable[[Kernel], Kernel]) -> Callable[[Kernel, Target], Kernel]:
    return lambda kernel, _: rewrite(kernel)


def _split(kernel: Kernel, target: Target) -> Kernel:
    # Defaults may hold events and loops that poll. Scopes and products stay, since they say where code runs.
    kernel = apply_defaults(kernel, attrs.evolve(target, implemented={*target.implemented, "scope", "dot"}))
    return split_cores(pause_polling_loops(kernel))


def _serialize_host_calls(kernel: Kernel) -> Kernel:
    calls = any(op.spec is ops.host_call for op in kernel.body.walk())
    return attrs.evolve(kernel, cores=kernel.cores or (0,)) if calls else kernel


_WINDOWS = ("load_window", "store_window")

STANDARD_PASSES = (
    Pass("count-cores", _on_any_target(count_vector_cores), needs=("send",)),
    Pass("dead-code", _on_any_target(remove_dead_code)),
    Pass("saturate", _on_any_target(saturate_hinted_casts)),
    Pass("split", _split, needs=("send",)),
    Pass("defaults", apply_defaults),
    Pass("host-calls", _on_any_target(_serialize_host_calls)),
    Pass("widen", _on_any_target(widen_narrow_floats)),
    Pass("accumulate", _on_any_target(fold_accumulators), needs=("dot",)),
    Pass("drift", lambda kernel, target: carry_drifts(kernel, is_faithful=target.has_listeners), needs=_WINDOWS),
    Pass("windows", lambda kernel, target: find_windows(kernel, is_faithful=target.has_listeners), needs=_WINDOWS),
)


@collector_paused()
def lower(kernel: Kernel, target: Target, passes: Sequence[Pass]) -> Kernel:
    """`kernel` after `passes`, with only ops left in it that the target has hooks for."""
    for each in passes:
        if all(name in target.implemented for name in each.needs):
            before, kernel = kernel, each.run(kernel, target)
            if not isinstance(kernel, Kernel):
                raise AscendcoreError(f"the pass {each.name!r} of backend {target.backend!r} must return a Kernel")
            if kernel.body is not before.body:
                kernel = remove_dead_code(kernel)
    return apply_defaults(kernel, target)  # passes build ops too
