"""Which loads are prefetched, and where. `lookahead.hpp` guesses their addresses."""

from ascendcore.ir import DType
from ascendcore_codegen.cpp.code import Code

COMPUTE_BOUND_COST = 10
STRIP = 64
"""The lanes between two prefetches."""
NEXT_FACTORS = "program.next_factors"
_LOOKAHEADS = 4  # as in lookahead.hpp


class Lookaheads:
    def __init__(self) -> None:
        self._line_sizes: list[int] = []
        """The element size of each load of a line that is followed."""
        self._matrices = 0

    def for_line(self, dtype: DType) -> str | None:
        """The one that follows another load of a line, if any is left. Costly loops advance it."""
        if len(self._line_sizes) == _LOOKAHEADS:
            return None
        self._line_sizes.append(dtype.size)
        return f"program.next_lines[{len(self._line_sizes) - 1}]"

    def for_matrix(self) -> str:
        """Products advance it. A late load is likelier to be in a loop, so it shares the one of an early load."""
        self._matrices += 1
        return f"{NEXT_FACTORS}[{(self._matrices - 1) % _LOOKAHEADS}]"

    def pay_at(self, cost: int) -> bool:
        """Whether there are lines to prefetch, and lanes of this cost leave the memory idle."""
        return bool(self._line_sizes) and cost >= COMPUTE_BOUND_COST

    def advance(self, code: Code, lanes: int, cost: int = COMPUTE_BOUND_COST) -> None:
        """Prefetches as many lanes as are about to be computed."""
        for number, size in enumerate(self._line_sizes if self.pay_at(cost) else ()):
            code.line(f"program.next_lines[{number}].advance<{lanes * size}>();")
