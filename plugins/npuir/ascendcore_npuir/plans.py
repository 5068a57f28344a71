"""The planner's own layout of a launch's memory, for `explain`. It reports no verdict."""

from ascendcore import AscendcoreError
from ascendcore.backend import Launch, working
from ascendcore.diagnostics import Diagnostic
from ascendcore.estimate import MemoryPlan
from ascendcore.ir import Kernel
from ascendcore_npuir import judge, keys

_unusable: set[tuple[str, str]] = set()


def plan_of(kernel: Kernel, launch: Launch) -> MemoryPlan | None:
    """The toolchain is optional, so its absence is reported only if the user has named one."""
    chosen = keys.path_of(keys.PYTHON, launch.settings), keys.path_of(keys.COMPILER, launch.settings)
    if launch.call is None or launch.call.dialect != "triton" or chosen in _unusable:
        return None
    try:
        with working("compiling", kernel.name):
            case = judge.submit(launch.call, kernel.location, launch.settings, with_advice=False)
            allocations = case.verdict.result().allocations
    except AscendcoreError as error:
        _unusable.add(chosen)
        if any(chosen):
            launch.report(Diagnostic("not-compiled", f"memory is only estimated, since {error}", kernel.location))
        return None
    return MemoryPlan(case.toolchain, allocations) if allocations else None
