"""One launch of a kernel: its grid, its arguments, and where its diagnostics go."""

import math
import sys
from collections.abc import Collection

import attrs

from ascendcore.backend.buffers import Buffer
from ascendcore.config import Settings
from ascendcore.diagnostics import Diagnostic, KernelError, Level
from ascendcore.ir import Number

warned: dict[tuple[str, int, str], Diagnostic] = {}
"""The warnings that this process has given, by file, line and code."""


@attrs.define
class Launch:
    grid: tuple[int, int, int]
    arguments: tuple[Number, ...]
    """One for each parameter of the kernel. A buffer is given by its position in `buffers`."""
    buffers: tuple[Buffer, ...]
    """Those of the arguments and then, for a kernel that has `find_buffer`, the others that it can reach."""
    passed: int
    """How many of `buffers` are arguments."""
    settings: Settings

    @property
    def programs(self) -> int:
        return math.prod(self.grid)

    def program_ids(self, program: int) -> tuple[int, int, int]:
        """The place in the grid of a program's number. Axis 0 runs fastest."""
        x, y, _ = self.grid
        return program % x, program // x % y, program // (x * y)

    def stable(self, written_params: Collection[int]) -> list[bool]:
        """For each buffer, whether it shares no storage with those parameters, so that a load may stay a view."""
        written = [self.buffers[int(self.arguments[param])] for param in written_params]
        return [k < self.passed and not any(map(buffer.overlaps, written)) for k, buffer in enumerate(self.buffers)]

    def is_error(self, code: str) -> bool:
        return self.settings.levels[code] is Level.ERROR

    def report(self, diagnostic: Diagnostic, program: int | None = None) -> None:
        report(
            diagnostic if program is None else attrs.evolve(diagnostic, program=self.program_ids(program)),
            self.settings,
        )


def report(diagnostic: Diagnostic, settings: Settings) -> None:
    """Raise an error. Print a warning, once for each line and code, and return."""
    level, key = settings.levels[diagnostic.code], (diagnostic.location.file, diagnostic.location.line, diagnostic.code)
    if level is Level.ERROR:
        raise KernelError(diagnostic)
    if level is Level.WARNING and key not in warned:
        warned[key] = diagnostic
        print(diagnostic.render(level), file=sys.stderr)
