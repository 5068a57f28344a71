"""Turns loads and stores with affine addresses into windows, so that their index tiles are never built."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Runs, Value, Values, region
from ascendcore.ir.builder import current
from ascendcore.ir.nodes import Outputs
from ascendcore.ir.rewrite import Replay, rewrite
from ascendcore.ir.terms import Call, Constant, Symbol, Term
from ascendcore.ops.indexing import positions
from ascendcore.ops.memory import pointee
from ascendcore.passes.affine import MAX_DEPTH, AffineAnalysis, Lanes, varies_along


def find_windows(kernel: Kernel, *, is_faithful: bool = False) -> Kernel:
    """With `is_faithful` a window reaches just the lanes that its access does, and its fallback ends in that access."""

    def rule(op: Op, args: Mapping[str, Any]) -> Outputs | None:
        spec = op.spec
        if spec not in (ops.load, ops.store) or args["buffer"].rank:
            return None
        offsets, mask = args["offsets"], args["mask"]
        window = _Window(offsets, mask)
        if not (window.is_worthwhile or is_faithful) and math.prod(offsets.shape[:-1]) > 1:
            window = _Window(offsets, mask, speculates=True)  # libraries keep columns in bounds with `% n`
        if not window.is_worthwhile:
            return None
        if spec is ops.store:
            return _store(window, **args)
        return (_faithful_load if is_faithful else _load)(window, **args)

    return rewrite(kernel, rule)


class _Window:
    """The operands of a window, built from the terms of the analysis."""

    def __init__(self, offsets: Value, mask: Value | None, *, speculates: bool = False) -> None:
        self._shape = offsets.shape
        self.fallback_runs = Runs.ONCE if speculates else Runs.RARELY
        analysis = AffineAnalysis(self._shape, current().definition, speculates=speculates)
        self._form = analysis.form(offsets)
        self._row_rank = 1 + max(varies_along(self._form.base), default=-1)
        self.is_worthwhile = math.prod(self._shape[self._row_rank :]) > 1
        self._box = analysis.box(mask if self.is_worthwhile else None)
        self._value: Callable[[Term], Value] = functools.cache(self._build)

    def operands(self) -> tuple[Value, Values, Values, Values, Value]:
        strides = self._form.strides[self._row_rank :]
        bounds = (tuple(map(self._value, terms)) for terms in (strides, self._box.starts, self._box.stops))
        return self._rows(), next(bounds), next(bounds), next(bounds), self._exact()

    def rest_of_mask(self) -> Value | None:
        rest = [_place(lanes, len(self._shape)) for lanes in self._box.rest]
        return ops.broadcast(ops.all_of(*rest), self._shape) if rest else None

    def is_whole_box(self) -> Value:
        """Whether the mask holds all over the box."""
        return ops.all_of(*(_everywhere(lanes.value) for lanes in self._box.rest))

    def _rows(self) -> Value:
        shape = self._shape[: self._row_rank]
        rows = self._value(self._form.base)
        for axis, stride in enumerate(self._form.strides[: self._row_rank]):
            rows = ops.apply("add", rows, ops.apply("mul", positions(shape, axis), self._value(stride)))
        for lanes in self._box.rest:
            if max(lanes.varies_along) < self._row_rank:
                # A row that is masked off often has a wild address, which would force the fallback.
                rows = ops.where(_place(lanes, self._row_rank), rows, 0)
        return ops.broadcast(rows, shape)

    def _exact(self) -> Value:
        return _everywhere(ops.all_of(*map(self._value, dict.fromkeys((*self._form.guards, *self._box.guards)))))

    def _build(self, term: Term) -> Value:
        match term:
            case Constant(dtype, value):
                return ops.constant(value, dtype)
            case Symbol(key=Lanes() as lanes):
                return _place(lanes, self._row_rank)
            case Call(dtype, "cast", (operand,)):
                return ops.cast(self._value(operand), dtype)
            case Call(_, "select", operands):
                return ops.where(*map(self._value, operands))
            case Call(_, fn, operands):
                return ops.apply(fn, *map(self._value, operands))
        raise AssertionError(term)


def _everywhere(holds: Value) -> Value:
    return ops.reduce("and", ops.reshape(holds, (holds.size,)), 0) if holds.rank else holds


def _place(lanes: Lanes, rank: int) -> Value:
    """The value of `lanes` as a scalar, or as a tile of `rank` with its axes where they lie."""
    extents = {axis: extent for axis, extent in zip(lanes.axes, lanes.value.shape, strict=True) if axis is not None}
    if not extents:
        return ops.reshape(lanes.value, ())
    tile = lanes.value
    if (order := list(extents)) != sorted(extents):
        tile = ops.permute(ops.reshape(tile, tuple(extents.values())), tuple(map(order.index, sorted(order))))
    return ops.reshape(tile, tuple(extents.get(axis, 1) for axis in range(rank)))


_INDEX_ARITHMETIC = (ops.iota, ops.broadcast, ops.reshape, ops.permute, ops.cast, ops.binary, ops.compare)


def _recomputed(*tiles: Value | None) -> list[Any]:
    """Copies of index tiles, computed in the current region, so that the originals can die."""
    builder = current()
    replay, seen = Replay(builder), set()

    def visit(value: Value, depth: int) -> None:
        op = builder.definition(value)
        if value in seen or not (op and depth and value.rank and op.spec in _INDEX_ARITHMETIC):
            return
        seen.add(value)
        if not any(operand.dtype.is_float for operand in op.operands):
            for operand in op.operands:
                visit(operand, depth - 1)
            replay.op(op)

    for tile in filter(None, tiles):
        visit(tile, 2 * MAX_DEPTH)
    return [tile and replay[tile] for tile in tiles]


def _load(
    window: _Window, buffer: Value, offsets: Value, mask: Value | None, other: Value | None, volatile: bool
) -> Value:
    zero = ops.constant(0, pointee(buffer))
    padding = zero if other is None else ops.uniform(other)

    def each_lane() -> Values:
        addresses, live = _recomputed(offsets, mask)
        return (ops.load(buffer, addresses, live, ops.broadcast(padding or zero, offsets.shape)),)

    fallback = region(each_lane, runs=window.fallback_runs)
    loaded = ops.load_window(buffer, *window.operands(), padding or zero, fallback)
    chosen = window.rest_of_mask() if padding else mask
    return loaded if chosen is None else ops.where(chosen, loaded, other or zero)


def _faithful_load(
    window: _Window, buffer: Value, offsets: Value, mask: Value | None, other: Value | None, volatile: bool
) -> Value | None:
    padding = ops.constant(0, pointee(buffer)) if other is None else ops.uniform(other)
    if padding is None or volatile:
        return None

    def each_lane() -> Values:
        addresses, live = _recomputed(offsets, mask)
        return (ops.load(buffer, addresses, live, other and ops.broadcast(padding, offsets.shape)),)

    rows, strides, starts, stops, exact = window.operands()
    exact, fallback = ops.all_of(exact, window.is_whole_box()), region(each_lane, runs=window.fallback_runs)
    return ops.load_window(buffer, rows, strides, starts, stops, exact, padding, fallback)


def _store(window: _Window, buffer: Value, offsets: Value, tile: Value, mask: Value | None) -> Values:
    def each_lane(stored: Value) -> Values:
        addresses, live = _recomputed(offsets, mask)
        ops.store(buffer, addresses, stored, live)
        return ()

    fallback = region(each_lane, tile.type, runs=window.fallback_runs)
    ops.store_window(buffer, *window.operands(), tile, window.rest_of_mask(), fallback)
    return ()
