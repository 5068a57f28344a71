"""One launch of a kernel: its grid, its arguments, and where its diagnostics go."""

import math
import sys
from collections.abc import Collection

import attrs

from ascendcore.backend.buffers import Buffer
from ascendcore.config import Settings
from ascendcore.diagnostics import Diagnostic, KernelError, Level
from ascendcore.ir import Number

_warned: set[tuple[str, int, str]] = set()


@attrs.define
class Launch:
    grid: tuple[int, int, int]
    arguments: tuple[Number, ...]
    """One for each parameter of the kernel. A buffer is given by its position in `buffers`."""
    buffers: tuple[Buffer, ...]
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
        return [not any(map(buffer.overlaps, written)) for buffer in self.buffers]

    def is_error(self, code: str) -> bool:
        return self.settings.levels[code] is Level.ERROR

    def report(self, diagnostic: Diagnostic, program: int | None = None) -> None:
        """Raise an error. Print a warning, once for each line and code, and return."""
        if program is not None:
            diagnostic = attrs.evolve(diagnostic, program=self.program_ids(program))
        if self.is_error(diagnostic.code):
            raise KernelError(diagnostic)
        key = diagnostic.location.file, diagnostic.location.line, diagnostic.code
        if self.settings.levels[diagnostic.code] is Level.WARNING and key not in _warned:
            _warned.add(key)
            print(diagnostic.render(Level.WARNING), file=sys.stderr)
