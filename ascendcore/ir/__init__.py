"""The intermediate representation that every dialect builds and every backend reads."""

from ascendcore.ir import dtypes, terms
from ascendcore.ir.builder import is_building, region
from ascendcore.ir.dtypes import DType, Kind, Number
from ascendcore.ir.nodes import Extent, Kernel, Op, Region, Runs, Shape, TileType, Value, Values
from ascendcore.ir.opspec import Effects, OpSpec, op
from ascendcore.ir.printer import format_kernel
from ascendcore.ir.rewrite import inline
from ascendcore.ir.traits import Trait

__all__ = [
    "DType",
    "Effects",
    "Extent",
    "Kernel",
    "Kind",
    "Number",
    "Op",
    "OpSpec",
    "Region",
    "Runs",
    "Shape",
    "TileType",
    "Trait",
    "Value",
    "Values",
    "dtypes",
    "format_kernel",
    "inline",
    "is_building",
    "op",
    "region",
    "terms",
]
