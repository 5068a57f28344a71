"""Two ops that bracket a default, so that the walker can call hook wrappers around it. They have no hooks."""

from ascendcore.ir import Op, TileType, Values, op


@op(observable=True)
def begin_default(of: Op, operands: Values) -> None:
    """The ops from here to the matching `end_default` are the default of an op with these operands."""


@op(observable=True)
def end_default(results: Values) -> tuple[TileType, ...]:
    """Gives what the wrappers make of the default's results."""
    return tuple(result.type for result in results)


MARKERS = (begin_default, end_default)
