"""One launch of a kernel: its grid, its arguments, and where its diagnostics go."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from ascendcore.backend.buffers import Buffer
from ascendcore.backend.findings import error_policy, is_error, report
from ascendcore.config import Settings
from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.ir import Number


@attrs.define(eq=False)
class Call:
    """A launch as the user wrote it."""

    dialect: str
    """The name of its package: `triton`, `asc` or `pypto`."""
    function: Any
    """What `jit` made. It has the Python function as `fn`, and the `location` of its `def`.

    In Triton it also has `src`, `arg_names`, `params`, and the keywords that `jit` was given as `options`.
    """
    arguments: Mapping[str, object]
    """By parameter name, with the defaults filled in."""
    options: Mapping[str, object]
    """The other keywords, which are for the device's compiler."""
    programs_per_block: int = 1
    """How many programs run for each that was asked for. The vector cores that share a cube may each be one."""

    @property
    def ones(self) -> frozenset[str]:
        """The integer arguments that equal 1, which Triton's launcher compiles in. A tuple's are named `name[k]`."""
        kept = {param.name for param in getattr(self.function, "params", ()) if param.do_not_specialize}
        return frozenset(
            one for name, value in self.arguments.items() if name not in kept for one in _ones(name, value)
        )


def _ones(name: str, value: object) -> Iterator[str]:
    if isinstance(value, tuple):
        for k, member in enumerate(value):
            yield from _ones(f"{name}[{k}]", member)
    elif isinstance(value, int | np.integer) and not isinstance(value, bool) and value == 1:
        yield name


@attrs.define
class Launch:
    grid: tuple[int, int, int]
    arguments: tuple[Number, ...]
    """One for each parameter of the kernel. A buffer is given by its position in `buffers`."""
    buffers: tuple[Buffer, ...]
    """The arguments' buffers. If the kernel has `find_buffer`, they are followed by the others that it can reach."""
    passed: int
    """How many of `buffers` are arguments."""
    settings: Settings
    call: Call | None = None
    """None for a kernel that was built from ops, with no dialect."""

    @property
    def programs(self) -> int:
        x, y, z = self.grid
        return x * y * z

    def program_ids(self, program: int) -> tuple[int, int, int]:
        """The grid coordinates of a program, given its linear number. Axis 0 runs fastest."""
        x, y, _ = self.grid
        return program % x, program // x % y, program // (x * y)

    def stable(self, written_params: Collection[int]) -> list[bool]:
        """For each buffer, whether it shares no storage with those parameters, so that a load may stay a view."""
        written = [self.buffers[int(self.arguments[param])] for param in written_params]
        return [k < self.passed and not any(map(buffer.overlaps, written)) for k, buffer in enumerate(self.buffers)]

    @property
    def has_memory(self) -> bool:
        """False if an argument is a torch `meta` tensor. Such a launch can be analysed, and not run."""
        return all(buffer.has_memory for buffer in self.buffers)

    def is_error(self, code: str, *locations: Location) -> bool:
        """Whether `report` would raise this code, at these lines."""
        return is_error(code, self.settings, *locations)

    @property
    def error_policy(self) -> object:
        """Launches with equal policies give the same answers to `is_error`, so a backend need not ask again."""
        return error_policy(self.settings)

    def report(self, diagnostic: Diagnostic, program: int | None = None) -> None:
        report(
            diagnostic if program is None else attrs.evolve(diagnostic, program=self.program_ids(program)),
            self.settings,
        )
