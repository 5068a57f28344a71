"""Which cores a launch has, and the kernel that each of them runs.

A kernel is traced once for each kind of core that runs it, so `ascend_is_aic()` is a constant.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs

from ascendcore import config, ops
from ascendcore.diagnostics import Diagnostic, Refusal
from ascendcore.dialects.asc.config import KernelType
from ascendcore.dialects.asc.core import Core, Role, running_on
from ascendcore.dialects.asc.placement import place_automatic_tensors
from ascendcore.ir import Kernel, Op, Values, region
from ascendcore.ir.builder import Builder, OpenRegion
from ascendcore.ir.rewrite import Replay
from ascendcore.launcher import Built
from ascendcore.ops import instructions
from ascendcore.ops.sync import CUBE, VECTOR

_CUBE_ALONE = (KernelType.AIC_ONLY, KernelType.MIX_AIC_HARD_SYNC, KernelType.MIX_AIC_1_0)
_VECTOR_CORES = {KernelType.MIX_AIC_1_1: 1, KernelType.MIX_AIC_1_2: 2}


def build_for_cores(trace: Callable[[], Kernel], options: Mapping[str, object]) -> Built:
    """With no `kernel_type`, a kernel that registers a Matmul has the cube, and any other has vector cores alone."""
    given, is_cube_only = options.get("kernel_type"), bool(options.get("matmul_cube_only"))

    def traced(role: Role) -> tuple[Kernel, Core]:
        with running_on(Core(config.settings().chip, role)) as core:
            return place_automatic_tensors(trace(), core.chip.ub), core

    def alone(kernel_type: Any) -> tuple[Kernel, Core]:
        return traced(Role(CUBE if kernel_type in _CUBE_ALONE else VECTOR, kernel_type))

    kernel_type: Any = given or (KernelType.AIC_ONLY if is_cube_only else KernelType.AIV_ONLY)
    if kernel_type in _VECTOR_CORES:
        kernel, core = traced(Role(VECTOR, kernel_type, _VECTOR_CORES[kernel_type], is_split=True))
    else:
        kernel, core = alone(kernel_type)
    if core.matmuls and not is_cube_only and kernel_type not in _CUBE_ALONE:
        if given not in (None, *_VECTOR_CORES):
            raise Refusal(
                f"a Matmul needs the cube, which a {kernel_type.name} launch lacks", hint="leave kernel_type out"
            )
        kernel_type = given or KernelType.MIX_AIC_1_2
        kernel, core = traced(Role(VECTOR, kernel_type, _VECTOR_CORES[kernel_type]))
    elif given is None and is_cube_only and not core.matmuls:
        kernel, core = alone(kernel_type := KernelType.AIV_ONLY)
    if core.role.is_split:
        kernel = _on_both(traced(attrs.evolve(core.role, kind=CUBE))[0], kernel, core.role.vector_cores)
    else:
        kernel = attrs.evolve(kernel, notes=(*kernel.notes, *_foreign_work(kernel, core.role)))
    options = options if kernel_type is KernelType.AIV_ONLY else {**options, "kernel_type": kernel_type}
    return Built(attrs.evolve(kernel, options=options), programs_per_block=core.role.programs_per_block)


def _home(op: Op) -> str | None:
    """The kind of core whose memory an instruction works on. The other kind skips it."""
    if op.spec is instructions.trans_data_to_5hd:
        return VECTOR
    effects = op.spec.effects
    operands = [op.args[name] for name in (*effects.reads, *effects.writes) if isinstance(op.args[name], tuple)]
    memories = set(map(instructions.memory_of, operands)) - {"GM"}
    return None if not memories else VECTOR if "UB" in memories else CUBE


def _foreign_work(kernel: Kernel, role: Role) -> Iterator[Diagnostic]:
    foreign = next((op for op in kernel.body.walk() if _home(op) not in (None, role.kind)), None)
    if foreign:
        text = f"this needs a {_home(foreign)} core, and the device skips it, since this code runs on {role.kind} cores"
        hint = "launch with the kernel_type AIC_ONLY for the cube alone, or MIX_AIC_1_2 for both kinds"
        yield Diagnostic("device-differs", text, foreign.location, hint)


def _on_both(cube: Kernel, vector: Kernel, vector_cores: int) -> Kernel:
    builder = Builder(vector.location, vector)
    builder.names |= cube.names

    def side(kind: str, kernel: Kernel) -> Values:
        def skip(op: Op, args: Mapping[str, Any]) -> Values | None:
            return None if _home(op) in (None, kind) else tuple(ops.constant(0, each.dtype) for each in op.results)

        if kind == VECTOR and vector_cores > 1:
            ops.sub_vec_id()  # it is what gives a program two vector cores
        return Replay(builder, skip).inline(kernel.body, body.params)

    with builder.inside(OpenRegion(param.type for param in vector.body.params)) as body:
        ops.scope(CUBE, (), region(lambda: side(CUBE, cube)))
        ops.scope(VECTOR, (), region(lambda: side(VECTOR, vector)))
    notes = tuple(dict.fromkeys((*cube.notes, *vector.notes)))
    return attrs.evolve(vector, body=body.close(), names=builder.names, notes=notes)
