"""Backend `auto`: it interprets small launches and compiles large ones.

The choice depends on the kernel and the launch alone, so the same launch always gives the same bits.
"""

import functools

from ascendcore import KernelError
from ascendcore.backend import Executable, Launch, Walker
from ascendcore.plugins import registry
from ascendcore_codegen.cpp import toolchain
from ascendcore_codegen.work import Work, WorkCounter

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
        self._threshold = max(_WORTH_COMPILING, _WORTH_PER_OP * sum(1 for _ in walker.source.body.walk()))
        self._can_interpret = registry().binding(INTERPRETER).supports(walker.source)

    def __call__(self, launch: Launch) -> None:
        wants_compiled = not self._can_interpret or _cost(self._count(launch)) > self._threshold
        # A plugin that watches the interpreter must see every launch.
        if wants_compiled and not self._walker.is_watched and toolchain.is_installed() and self._compiled:
            self._compiled(launch)
        else:
            self._interpreted(launch)

    @functools.cached_property
    def _interpreted(self) -> Executable:
        return registry().backend(INTERPRETER).compile(self._walker)  # type: ignore[misc]

    @functools.cached_property
    def _compiled(self) -> Executable | None:
        """None if `cpp` lacks a hook for a plugin's op, or the kernel is past its limits."""
        from ascendcore_codegen.cpp.launcher import Library  # noqa: PLC0415 - most test suites never need it

        try:
            return Library(registry().binding("cpp").lower(self._walker.source, lazily=True), optimized=True)
        except KernelError as error:
            if error.code != "unsupported":
                raise
            return None


def _cost(work: Work) -> int:
    return work.steps * _PER_STEP + work.lanes + work.products // _PRODUCTS_PER_UNIT
