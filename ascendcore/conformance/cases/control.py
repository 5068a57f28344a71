import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case, Memory
from ascendcore.conformance.cases import Cases, index
from ascendcore.ir import Runs, Value, Values, dtypes, region

_TILE = np.arange(5)


def _swap_or_mark(condition: Value, a: Value, b: Value, mark: Value) -> Values:
    def then() -> Values:
        ops.store(mark, index(0), index(1))
        return ops.apply("add", a, 1), b

    return ops.branch(condition, region(then), region(lambda: [b, ops.apply("mul", a, 2)]))


def branch() -> Cases:
    for holds, expected in ((True, [_TILE + 1, -_TILE]), (False, [-_TILE, _TILE * 2])):
        mark = Memory(np.array([0]), np.array([int(holds)]))
        yield Case(str(holds), _swap_or_mark, [np.bool_(holds), _TILE, -_TILE, mark], expected)


def _trace(start: Value, stop: Value, step: Value, tile: Value) -> Values:
    """Fibonacci's recurrence plus the index, so that every trip and their order show."""

    def trip(i: Value, a: Value, b: Value) -> Values:
        return b, ops.apply("add", ops.apply("add", a, b), ops.cast(i, dtypes.int64))

    body = region(trip, start.type, tile.type, tile.type, runs=Runs.REPEATEDLY)
    return ops.for_loop(start, stop, step, (tile, tile), body)


def for_loop() -> Cases:
    top = 2**31 - 1
    for bounds in ((0, 7, 1), (2, 11, 3), (5, -4, -2), (3, 3, 1), (4, 0, 1), (0, 5, 0), (top - 5, top, 4)):
        a = b = _TILE
        for i in range(*bounds) if bounds[2] else ():
            a, b = b, a + b + i
        yield Case(f"range{bounds}", _trace, [*np.array(bounds, np.int32), _TILE], [a, b])


def _euclid(a: Value, b: Value) -> Values:
    more = region(lambda _, y: [ops.apply("ne", y, 0)], a.type, b.type, runs=Runs.REPEATEDLY)
    body = region(lambda x, y: [y, ops.apply("rem", x, y)], a.type, b.type, runs=Runs.REPEATEDLY)
    return ops.while_loop((a, b), more, body)[:1]


def _divisor_by_program(out: Value) -> None:
    program = ops.cast(ops.program_id(0), dtypes.int64)
    ops.store(out, program, *_euclid(index(84), program))


def while_loop() -> Cases:
    for a, b in ((1071, 462), (9, 0), (5, 5)):
        yield Case(f"gcd of {a} and {b}", _euclid, [np.int64(a), np.int64(b)], np.gcd(a, b))
    out = Memory(np.zeros(40, np.int64), np.gcd(84, np.arange(40)))
    yield Case("programs make different trips", _divisor_by_program, [out], grid=(40, 1, 1))


def _below_five(tile: Value) -> Value:
    ops.check(ops.apply("lt", tile, 5), "bad-operand", "{} is too large", (tile,))
    return tile


def check() -> Cases:
    yield Case("holds", _below_five, [_TILE], _TILE)
    yield Case("fails in one lane", _below_five, [_TILE + 1], _TILE + 1, fault="bad-operand")
    yield Case("fails for a scalar", _below_five, [np.int64(9)], np.int64(9), fault="bad-operand")
