"""Which tiles are prefetched, and where. A burst of prefetches gains little, so all but short ones are spread out."""

from ascendcore.ir import DType
from ascendcore_codegen.cpp.code import Code

COMPUTE_BOUND_COST = 10
STRIP = 64
"""The lanes between two prefetches."""
NEXT_FACTORS = "program.next_factors"
_LOOKAHEADS, _PREDICTORS = 4, 16  # as in lookahead.hpp


class Lookaheads:
    """Deals out the program's predictors and lookaheads to its accesses, while they last."""

    def __init__(self) -> None:
        self._predictors = (f"program.strides[{k}]" for k in range(_PREDICTORS))
        self._lookaheads = (f"program.next_tiles[{k}]" for k in range(_LOOKAHEADS))
        self._lines: dict[str, int] = {}
        """The element size for each lookahead that follows a line."""
        self._factors = 0

    def predictor(self) -> str | None:
        return next(self._predictors, None)

    def for_line(self, dtype: DType) -> str | None:
        """Costly loops advance it."""
        if ahead := next(self._lookaheads, None):
            self._lines[ahead] = dtype.size
        return ahead

    def for_matrix(self) -> str | None:
        """The loop that reads the matrix advances it."""
        return next(self._lookaheads, None)

    def for_factor(self) -> str:
        """Products advance it. A late load is likelier to be in a loop, so it shares the one of an early load."""
        self._factors += 1
        return f"{NEXT_FACTORS}[{(self._factors - 1) % _LOOKAHEADS}]"

    def pay_at(self, cost: int) -> bool:
        """Whether there are lines to prefetch, and lanes of this cost leave the memory idle."""
        return bool(self._lines) and cost >= COMPUTE_BOUND_COST

    def advance(self, code: Code, lanes: int | str, cost: int = COMPUTE_BOUND_COST) -> None:
        """Prefetches as many lanes as are about to be computed."""
        for ahead, size in self._lines.items() if self.pay_at(cost) else ():
            code.line(f"{ahead}.advance({lanes} * {size});")

    def advancing(self, code: Code, cost: int) -> str:
        """The same as a lambda, which the runtime calls with a count of lanes. A null if it would not pay."""
        if not self.pay_at(cost):
            return "nullptr"
        name = code.fresh("advance")
        with code.lane_variable() as lanes, code.block(f"const auto {name} = [&](i64 {lanes}) AC_INLINED", ";"):
            self.advance(code, lanes)
        return name
