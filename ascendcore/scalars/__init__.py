"""PyPTO's symbolic scalars: a builder, two printers and a parser for the int64 subset of the core's terms."""

from ascendcore.scalars.building import ScalarError, build, call, compute, flattened, immediate, symbol
from ascendcore.scalars.building import substitute as substitute
from ascendcore.scalars.parsing import MAX_DEPTH as MAX_DEPTH
from ascendcore.scalars.parsing import parse
from ascendcore.scalars.printing import cpp, dump

__all__ = [
    "ScalarError",
    "build",
    "call",
    "compute",
    "cpp",
    "dump",
    "flattened",
    "immediate",
    "parse",
    "symbol",
]
