"""Calls out to Python, for printing and debugging."""

from collections.abc import Callable

from ascendcore.ir import Kind, Values, op
from ascendcore.ops._rules import require_kind


@op(observable=True)
def host_call(function: Callable[..., object], tiles: Values) -> None:
    """Calls `function(program ids, *tiles as NumPy arrays)`. A kernel with one runs its programs one at a time."""
    for tile in tiles:
        require_kind("a call of the host", tile, Kind.DATA)
