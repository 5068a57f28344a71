"""The passes between the front end and a backend, in order."""

from collections.abc import Collection

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel
from ascendcore.passes.accumulate import fold_accumulators
from ascendcore.passes.dead_code import remove_dead_code
from ascendcore.passes.defaults import apply_defaults
from ascendcore.passes.drift import carry_drifts
from ascendcore.passes.hints import saturate_hinted_casts
from ascendcore.passes.polling import pause_polling_loops
from ascendcore.passes.split import split_cores
from ascendcore.passes.widen import widen_narrow_floats
from ascendcore.passes.windows import find_windows


def lower(kernel: Kernel, backend: str, implemented: Collection[str]) -> Kernel:
    """`kernel` with only the `implemented` ops left in it."""
    has_two_vector_cores = any(op.spec is ops.sub_vec_id for op in kernel.body.walk())  # even if nothing reads it
    kernel = remove_dead_code(saturate_hinted_casts(kernel))
    if "send" in implemented:
        kernel = apply_defaults(kernel, backend, {*implemented, "scope", "dot"})  # the split goes by these two
        kernel = split_cores(pause_polling_loops(kernel), has_two_vector_cores)
    kernel = apply_defaults(kernel, backend, implemented)
    if any(op.spec is ops.host_call for op in kernel.body.walk()):
        kernel = attrs.evolve(kernel, cores=kernel.cores or (0,))
    kernel = remove_dead_code(widen_narrow_floats(kernel))
    if "dot" in implemented:
        kernel = remove_dead_code(fold_accumulators(kernel))
    if "load_window" in implemented and "store_window" in implemented:
        kernel = remove_dead_code(find_windows(remove_dead_code(carry_drifts(kernel))))
    # The passes build ops too.
    return apply_defaults(kernel, backend, implemented)
