"""Control flow. Values that cross the edge of a region become variables, or tiles in scratch."""

import contextlib
import math
from collections.abc import Iterator, Sequence

from ascendcore import ops
from ascendcore.backend import Block, Walker, faults
from ascendcore.ir import Trait, Value, dtypes
from ascendcore_codegen.cpp.forecast import counting
from ascendcore_codegen.cpp.function import Ctx, Function, Site, begin, hook, owned
from ascendcore_codegen.cpp.syntax import Expr, call, prefix, type_name
from ascendcore_codegen.cpp.tiles import Tile

_REGISTER_LANES = range(16, 129, 16)


def _allocate_results(ctx: Ctx) -> list[Tile]:
    function = begin(ctx)
    return [function.allocate(function.name_of(result), result.dtype, result.shape) for result in ctx.op.results]


def _owned_results(ctx: Ctx, tiles: Sequence[Tile]) -> tuple[Tile, ...]:
    return tuple(owned(ctx, result, tile) for result, tile in zip(ctx.op.results, tiles, strict=True))


def assign_together(function: Function, variables: Sequence[Tile], scalars: Sequence[Tile]) -> None:
    """Assigns scalars that may read the variables' old values."""
    fixed = [function.copy(scalar, "next") for scalar in scalars] if len(scalars) > 1 else scalars
    for variable, scalar in zip(variables, fixed, strict=True):
        function.assign(variable, scalar)


@hook
def branch(ctx: Ctx, condition: Tile, then: Block, otherwise: Block) -> tuple[Tile, ...]:
    function, results = begin(ctx), _allocate_results(ctx)

    def write_side(header: str, side: Block) -> None:
        with function.block(header):
            for result, tile in zip(results, side(), strict=True):
                function.assign(result, tile)

    write_side(f"if ({condition.expr})", then)
    if results or otherwise.region.ops:
        write_side("else", otherwise)
    return _owned_results(ctx, results)


def _can_overwrite(walker: Walker, old: Value, new: Value) -> bool:
    """Whether nothing reads `old` but a chain of elementwise ops that ends in `new`, which may then take its place."""
    liveness, pending = walker.liveness, [new]
    while pending:
        if liveness.is_reused(value := pending.pop()):
            continue
        if value is old:
            return True
        op = liveness.definition(value)
        pending += op.operands if op and op.has(Trait.ELEMENTWISE) else ()
    return False


class _Loop:
    """A carried tile is updated in place if it can be. Otherwise a trip fills a spare, and the two are swapped."""

    def __init__(self, ctx: Ctx, initial: Sequence[Tile], body: Block) -> None:
        self._ctx, self._function, self._body = ctx, begin(ctx), body
        self.carried = _allocate_results(ctx)
        for variable, tile in zip(self.carried, initial, strict=True):
            self._function.assign(variable, tile)
        self._spares = {
            tile: self._function.allocate(f"{tile.memory.pointer}_next", tile.dtype, tile.shape)
            for tile, old, new in zip(self.carried, ops.carried_params(body.region), body.region.results, strict=True)
            if tile.shape and not _can_overwrite(ctx.walker, old, new)
        }
        self.in_place = [tile for tile in self.carried if tile.shape and tile not in self._spares]
        self._work_before = self._function.work

    def trip(self, *index: Tile) -> None:
        function, params = self._function, ops.carried_params(self._body.region)
        carried = (owned(self._ctx, param, tile) for param, tile in zip(params, self.carried, strict=True))
        outer, function.innermost_loop = function.innermost_loop, self
        pairs = list(zip(self.carried, self._body(*index, *carried), strict=True))
        function.innermost_loop = outer
        begin(self._ctx)
        moved = [(old, new) for old, new in pairs if old.shape and new.layout != old.layout]
        for old, new in moved:
            function.assign(self._spares.get(old, old), new)
        assign_together(
            function, [old for old, _ in pairs if not old.shape], [new for _, new in pairs if not new.shape]
        )
        for old, _ in moved:
            if spare := self._spares.get(old):
                function.code.line(f"ac::swap({old.memory.pointer}, {spare.memory.pointer});")
        function.code.line(f"if (program.is_cancelled({function.work - self._work_before + 1})) return;")


def _fits_registers(tile: Tile) -> bool:
    return tile.dtype in (dtypes.float32, dtypes.int32) and math.prod(tile.shape) in _REGISTER_LANES


@contextlib.contextmanager
def _in_registers(function: Function, carried: Sequence[Tile], header: str) -> Iterator[None]:
    """The block of a loop, in which small tiles are local arrays that vectors carry to the next trip.

    g++ removes the copies, but would not by itself move a tile out of memory in a loop that has calls.
    """
    code, tiles = function.code, [] if function.is_rare else filter(_fits_registers, carried)
    held = [(code.fresh("held"), tile.memory.pointer, type_name(tile.dtype), math.prod(tile.shape)) for tile in tiles]
    for name, pointer, element, size in held:
        code.line(f"ac::Registers<{element}, {size}> {name}({pointer});")
    with function.block(header):
        for name, pointer, element, size in held:
            lanes = code.fresh(f"{name}_lanes")
            code.line(f"alignas(64) {element} {lanes}[{size}], *const {pointer} = {lanes};")
            code.line(f"{name}.store({pointer});")
        yield
        for name, pointer, *_ in held:
            code.line(f"{name}.load({pointer});")
    for name, pointer, *_ in held:
        code.line(f"{name}.store({pointer});")


@hook
def for_loop(ctx: Ctx, start: Tile, stop: Tile, step: Tile, carried: tuple[Tile, ...], body: Block) -> tuple[Tile, ...]:
    function, loop, element = begin(ctx), _Loop(ctx, carried, body), type_name(start.dtype)
    bounds = call(f"ac::range<{element}>", start.expr, stop.expr, step.expr)
    name = function.code.fresh(function.name_of(body.region.params[0], "index"))
    with _in_registers(function, loop.in_place, f"for (const {element} {name} : {bounds})"):
        loop.trip(counting(Tile.scalar(start.dtype, Expr(name)), step.expr, loop))
    return _owned_results(ctx, loop.carried)


@hook
def while_loop(ctx: Ctx, carried: tuple[Tile, ...], condition: Block, body: Block) -> tuple[Tile, ...]:
    function, loop = begin(ctx), _Loop(ctx, carried, body)
    with function.block("while (true)"):
        (holds,) = condition(*loop.carried)
        begin(ctx).code.line(f"if ({prefix('!', holds.expr)}) break;")
        loop.trip()
    return _owned_results(ctx, loop.carried)


@contextlib.contextmanager
def _unless_all(function: Function, condition: Tile) -> Iterator[None]:
    """A loop that can stop at a lane is not vectorised, so one that cannot comes first."""
    if math.prod(condition.shape) == 1:
        yield
        return
    name = function.code.fresh("any_false")
    function.code.line(f"u32 {name} = 0;")
    with function.each_lane(condition.shape, independent=True) as index:
        function.code.line(f"{name} |= {prefix('!', condition.read(index))};")
    with function.rarely(f"if (AC_UNLIKELY({name}))"):
        yield


@hook
def check(ctx: Ctx, condition: Tile, code: str, values: tuple[Tile, ...]) -> None:
    function, op = begin(ctx), ctx.op
    site = Site(code, len(values), lambda _, numbers: faults.failed_check(op, numbers))
    with (
        _unless_all(function, condition),
        function.each_lane(condition.shape) as index,
        function.block(f"if (AC_UNLIKELY({prefix('!', condition.at(index))}))"),
    ):
        function.fail(site, *(value.at(index) for value in values))
