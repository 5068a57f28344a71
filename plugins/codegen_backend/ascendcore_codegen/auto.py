"""Backend `auto`: it interprets small launches and compiles large ones.

The choice depends on the kernel and the launch alone, so the same launch always gives the same bits.
"""

import functools
from collections.abc import Callable

from ascendcore import KernelError, ops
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
        self._interpreted = functools.cache(lambda: _unless_unsupported(self._interpret))
        self._compiled = functools.cache(lambda: _unless_unsupported(self._compile))

    def __call__(self, launch: Launch) -> None:
        # A plugin that watches the interpreter must see every launch.
        may_compile = not self._walker.is_watched and toolchain.is_installed()
        choices = [self._interpreted, self._compiled] if may_compile else [self._interpreted]
        if may_compile and _cost(self._count(launch)) > self._threshold:
            choices.reverse()
        for choice in choices:
            if not isinstance(executable := choice(), KernelError):
                return executable(launch)
        raise choices[0]()  # type: ignore[misc]

    def _interpret(self) -> Executable:
        executable = registry().backend(INTERPRETER).compile(self._walker)  # type: ignore[misc]
        if any(op.spec not in _core_ops() for op in self._walker.source.body.walk()):
            _ = self._walker.kernel  # lowering is lazy, and only it finds an op that has no hook
        return executable

    def _compile(self) -> Executable:
        from ascendcore_codegen.cpp.launcher import Library  # noqa: PLC0415 - most test suites never need it

        return Library(registry().binding("cpp").lower(self._walker.source, lazily=True), optimized=True)


@functools.cache
def _core_ops() -> frozenset[object]:
    return frozenset(ops.core_ops())


def _cost(work: Work) -> int:
    return work.steps * _PER_STEP + work.lanes + work.products // _PRODUCTS_PER_UNIT


def _unless_unsupported(prepare: Callable[[], Executable]) -> Executable | KernelError:
    """A plugin's op may have a hook for only one of the two backends."""
    try:
        return prepare()
    except KernelError as error:
        if error.code != "unsupported":
            raise
        return error
