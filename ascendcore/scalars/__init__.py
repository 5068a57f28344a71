"""PyPTO's symbolic scalars: a builder, two printers and a parser for the int64 subset of the core's terms."""

from ascendcore.scalars.building import ScalarError, build, call, compute, flattened, immediate, substitute, symbol
from ascendcore.scalars.parsing import MAX_DEPTH, parse
from ascendcore.scalars.printing import cpp, dump

__all__ = [
    "MAX_DEPTH",
    "ScalarError",
    "build",
    "call",
    "compute",
    "cpp",
    "dump",
    "flattened",
    "immediate",
    "parse",
    "substitute",
    "symbol",
]
