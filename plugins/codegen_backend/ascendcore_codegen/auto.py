"""Backend `auto`: it interprets small launches and compiles large ones.

The choice depends on the kernel and the launch alone, so the same launch always gives the same bits.
"""

import functools
from typing import TYPE_CHECKING

from ascendcore import KernelError
from ascendcore.backend import Executable, Launch, Walker
from ascendcore.plugins import registry
from ascendcore_codegen.cpp import toolchain
from ascendcore_codegen.work import Work, WorkCounter

if TYPE_CHECKING:
    from ascendcore_codegen.cpp.tiers import Tiered

INTERPRETER = "numpy"

# The interpreter's cost, in units of one op on one lane.
_PER_STEP = 4096
_PRODUCTS_PER_UNIT = 16
_WORTH_COMPILING = 1 << 23
_WORTH_PER_OP = 1 << 15  # a long kernel takes longer to compile


class Auto:
    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._count = WorkCounter(walker.source)
        self._threshold = max(_WORTH_COMPILING, _WORTH_PER_OP * self._count.kernel_size)
        self._can_interpret = registry().binding(INTERPRETER).supports(walker.source)
        self._can_compile = not walker.is_watched  # a plugin that watches the interpreter must see every launch

    def __call__(self, launch: Launch) -> None:
        wants_compiled = not self._can_interpret or _cost(self._count(launch)) > self._threshold
        compiled = self._compiled(launch) if wants_compiled else None
        (compiled or self._interpreted)(launch)

    @functools.cached_property
    def _interpreted(self) -> Executable:
        return registry().backend(INTERPRETER).compile(self._walker)  # type: ignore[misc]

    @functools.cached_property
    def _tiers(self) -> "Tiered":
        from ascendcore_codegen.cpp.tiers import Tiered  # noqa: PLC0415 - most test suites never need it

        return Tiered(registry().binding("cpp").lower(self._walker.source, lazily=True), self._count)

    def _compiled(self, launch: Launch) -> Executable | None:
        if not (self._can_compile and toolchain.is_installed()):
            return None
        try:
            return self._tiers.built_for(launch)
        except KernelError as error:
            if error.code != "unsupported":  # `cpp` lacks a hook for a plugin's op, or the kernel is past its limits
                raise
            self._can_compile = False
            return None


def _cost(work: Work) -> int:
    return work.steps * _PER_STEP + work.lanes + work.products // _PRODUCTS_PER_UNIT
