"""The affine analysis: an integer tile as `base + sum(stride * lane)`, and a mask as a range on each axis.

Sums and products are exact in wrapping arithmetic. A wider cast or a comparison is affine only if no lane wrapped,
so each result comes with the guards under which it is true.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator

import attrs

from ascendcore import ops
from ascendcore.ir import Op, Shape, Value, dtypes
from ascendcore.ir.terms import ARITHMETIC, Constant, Symbol, Term

MAX_DEPTH = 48
"""How many ops deep the analysis looks. Anything deeper is opaque."""

_ZERO = Constant(dtypes.int64, 0)
_SAFE_BASE, _SAFE_STRIDE = 2**61, 2**32  # within these, int64 sums over one tile cannot wrap


@attrs.frozen
class Lanes:
    """A value, placed in the analysed tile: its axis `k` runs along `axes[k]`, or has extent 1 if that is None."""

    value: Value
    axes: tuple[int | None, ...]

    @classmethod
    def whole(cls, value: Value) -> "Lanes":
        return cls(value, tuple(axis if extent > 1 else None for axis, extent in enumerate(value.shape)))

    @property
    def varies_along(self) -> frozenset[int]:
        return frozenset(axis for axis in self.axes if axis is not None)


def varies_along(term: Term) -> frozenset[int]:
    """The axes along which the opaque tiles in `term` run."""
    keys = (symbol.key for symbol in term.symbols())
    return frozenset().union(*(key.varies_along for key in keys if isinstance(key, Lanes)))


@attrs.frozen
class Affine:
    """The symbols of these terms are `Lanes`. Only the base and the guards may differ between lanes."""

    base: Term
    strides: tuple[Term, ...]
    guards: tuple[Term, ...] = ()

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.base, *self.strides

    @property
    def is_flat(self) -> bool:
        return all(stride.is_constant(0) for stride in self.strides)

    def map(self, change: Callable[[Term], Term], guards: tuple[Term, ...] = ()) -> "Affine":
        return Affine(change(self.base), tuple(map(change, self.strides)), self.guards + guards)

    def combine(self, fn: str, other: "Affine") -> "Affine":
        strides = tuple(a.apply(fn, b) for a, b in zip(self.strides, other.strides, strict=True))
        return Affine(self.base.apply(fn, other.base), strides, tuple(dict.fromkeys(self.guards + other.guards)))


@attrs.define
class Box:
    """A mask: the lanes with `starts <= lane < stops` on each axis, in which all of `rest` also hold."""

    starts: list[Term]
    stops: list[Term]
    guards: list[Term] = attrs.field(factory=list)
    rest: list[Lanes] = attrs.field(factory=list)


class AffineAnalysis:
    """Analyses the tiles of one shape. `definition` finds the op that gives a value.

    If it `speculates`, a remainder along the last axis is affine too, under a guard that may well fail.
    """

    def __init__(self, shape: Shape, definition: Callable[[Value], Op | None], *, speculates: bool = False) -> None:
        self._speculates = speculates
        self._shape = shape
        self._definition = definition
        self._forms: dict[Lanes, Affine] = {}

    def form(self, tile: Value) -> Affine:
        return self._form(Lanes.whole(tile), MAX_DEPTH)

    def box(self, mask: Value | None) -> Box:
        box = Box([_ZERO] * len(self._shape), [Constant(dtypes.int64, extent) for extent in self._shape])
        conjuncts = list(self._conjuncts(Lanes.whole(mask))) if mask else []
        if mask and len(conjuncts) > MAX_DEPTH:
            return attrs.evolve(box, rest=[Lanes.whole(mask)])
        for conjunct in conjuncts:
            if not conjunct.varies_along:
                box.stops[0] = self._opaque(conjunct).base.select(box.stops[0], _ZERO)
            elif not self._narrow(box, conjunct):
                box.rest.append(conjunct)
        return box

    def _source(self, lanes: Lanes) -> tuple[Lanes, Op | None]:
        """Looks through the ops that only rearrange axes."""
        while op := self._definition(lanes.value):
            if op.spec not in (ops.broadcast, ops.reshape, ops.permute):
                break
            tile: Value = op.args["tile"]
            if op.spec is ops.permute:
                axes = [lanes.axes[op.args["order"].index(axis)] for axis in range(tile.rank)]
            elif op.spec is ops.broadcast:
                kept = lanes.axes[len(lanes.axes) - tile.rank :]
                axes = [axis if extent > 1 else None for axis, extent in zip(kept, tile.shape, strict=True)]
            elif [n for n in tile.shape if n > 1] == [n for n in lanes.value.shape if n > 1]:
                wide = (axis for axis in lanes.axes if axis is not None)
                axes = [next(wide) if extent > 1 else None for extent in tile.shape]
            else:
                break
            lanes = Lanes(tile, tuple(axes))
        return lanes, op

    def _opaque(self, lanes: Lanes) -> Affine:
        dtype, op = lanes.value.dtype, self._definition(lanes.value)
        base = Constant(dtype, int(op.args["value"])) if op and op.spec is ops.constant else Symbol(dtype, lanes)
        return Affine(base, (Constant(dtype, 0),) * len(self._shape))

    def _form(self, lanes: Lanes, depth: int) -> Affine:
        lanes, op = self._source(lanes)
        if lanes not in self._forms:
            form = self._derive(op, lanes, depth - 1) if op and depth and lanes.value.rank else None
            self._forms[lanes] = self._opaque(lanes) if form is None or form.is_flat else form
        return self._forms[lanes]

    def _derive(self, op: Op, lanes: Lanes, depth: int) -> Affine | None:
        def operand(name: str) -> Affine:
            return self._form(Lanes(op.args[name], lanes.axes), depth)

        dtype = lanes.value.dtype
        if op.spec is ops.iota:
            strides = (Constant(dtype, int(axis in lanes.axes)) for axis in range(len(self._shape)))
            return Affine(Constant(dtype, 0), tuple(strides))
        if op.spec is ops.cast and op.args["tile"].dtype.is_int:
            form = operand("tile")
            form = self._unwrapped(form) if dtype.bits > form.base.dtype.bits else form
            return form.map(lambda term: term.cast(dtype))
        if op.spec is not ops.binary:
            return None
        fn, lhs, rhs = op.args["fn"], operand("lhs"), operand("rhs")
        if fn in ("add", "sub"):
            return None if _folding_wraps(fn, lhs.terms, rhs.terms) else lhs.combine(fn, rhs)
        if fn == "mul" and lhs.is_flat:
            lhs, rhs = rhs, lhs
        if not rhs.is_flat or varies_along(rhs.base):
            return None
        if fn == "rem" and self._speculates and len(self._shape) - 1 in lanes.axes:
            return self._within_one_period(lhs, rhs.base)
        if fn in ("mul", "shl"):
            factor = rhs.base if fn == "mul" else Constant(dtype, 1).apply("shl", rhs.base)
            wraps = _folding_wraps("mul", lhs.terms, itertools.repeat(factor))
            return None if wraps else lhs.map(lambda term: term * factor)
        return None

    def _within_one_period(self, form: Affine, modulus: Term) -> Affine | None:
        """`form % modulus`, with the guards under which the remainder does not start again inside the tile."""
        steps = [stride.value for stride in form.strides if isinstance(stride, Constant) and stride.value >= 0]
        if len(steps) < len(self._shape) or varies_along(form.base):
            return None
        reach = sum(step * (extent - 1) for step, extent in zip(steps, self._shape, strict=True))
        if reach >= (modulus.value if isinstance(modulus, Constant) else modulus.dtype.max):
            return None
        base, first = form.base, form.base.apply("rem", modulus)
        is_natural = base.apply("ge", 0), base.apply("le", base.dtype.max - reach)
        fits = modulus.apply("gt", reach), first.apply("lt", modulus - reach)
        return Affine(first, form.strides, form.guards + is_natural + fits)

    def _unwrapped(self, form: Affine) -> Affine:
        """`form` in int64, with the guards under which its lanes are those same numbers."""
        dtype = form.base.dtype
        signed = dtypes.integer(dtype.bits, signed=True)
        base = form.base.cast(dtypes.int64)
        strides = tuple(stride.cast(signed).cast(dtypes.int64) for stride in form.strides)
        if dtype.bits == 64:
            guards: tuple[Term, ...] = sum(
                (_bounded(stride, _SAFE_STRIDE) for stride in strides), _bounded(base, _SAFE_BASE)
            )
            return Affine(base, strides, form.guards + guards)
        below: Term = _ZERO
        above: Term = _ZERO
        for stride, extent in zip(strides, self._shape, strict=True):
            below += (stride * (extent - 1)).apply("min", 0)
            above += (stride * (extent - 1)).apply("max", 0)
        limits = (("ge", dtype.min, below), ("le", dtype.max, above))
        guards = tuple(base.apply(fn, -reach + limit) for fn, limit, reach in limits if not reach.is_constant(0))
        return Affine(base, strides, form.guards + guards)

    def _conjuncts(self, mask: Lanes) -> Iterator[Lanes]:
        pending, seen = [mask], set()
        while pending:
            lanes, op = self._source(pending.pop())
            if lanes in seen:
                continue
            seen.add(lanes)
            if op and op.spec is ops.binary and op.args["fn"] == "and" and lanes.varies_along:
                pending += (Lanes(op.args[side], lanes.axes) for side in ("rhs", "lhs"))
            else:
                yield lanes

    def _narrow(self, box: Box, conjunct: Lanes) -> bool:
        """Cuts `box` down to the lanes where `conjunct` holds, if those are a range on one axis."""
        op = self._definition(conjunct.value)
        if not (op and op.spec is ops.compare and op.args["fn"] in _AS_LESS_THAN):
            return False
        if not op.args["lhs"].dtype.is_int or op.args["lhs"].dtype is dtypes.uint64:
            return False
        lesser, greater, slack = _AS_LESS_THAN[op.args["fn"]]
        sides = (self._form(Lanes(op.args[side], conjunct.axes), MAX_DEPTH) for side in (lesser, greater))
        low, high = map(self._unwrapped, sides)
        gap = high.combine("sub", low)
        moving = [(axis, stride) for axis, stride in enumerate(gap.strides) if not stride.is_constant(0)]
        if len(moving) != 1 or varies_along(gap.base) or not isinstance(moving[0][1], Constant):
            return False
        # The mask is `room + stride * lane > 0`.
        room, axis, stride = gap.base + slack, moving[0][0], moving[0][1].value

        def lanes_in(distance: Term) -> Term:
            reach = self._shape[axis] * abs(stride)
            return (distance.apply("max", 0).apply("min", reach) + (abs(stride) - 1)).apply("div", abs(stride))

        if stride < 0:
            stop, is_first = lanes_in(room), box.stops[axis].is_constant(self._shape[axis])
            box.stops[axis] = stop if is_first else box.stops[axis].apply("min", stop)
        else:
            box.starts[axis] = box.starts[axis].apply("max", lanes_in(-room + 1))
        box.guards += gap.guards
        return True


_AS_LESS_THAN = {"lt": ("lhs", "rhs", 0), "le": ("lhs", "rhs", 1), "gt": ("rhs", "lhs", 0), "ge": ("rhs", "lhs", 1)}
"""Each ordering as `lesser < greater + slack`."""


def _folding_wraps(fn: str, lefts: Iterable[Term], rights: Iterable[Term]) -> bool:
    """Whether some pair are constants whose result wraps. No op would be left for a check to blame."""
    pairs = ((a, b) for a, b in zip(lefts, rights, strict=False) if isinstance(a, Constant) and isinstance(b, Constant))
    return any(not a.dtype.min <= ARITHMETIC[fn](a.value, b.value) <= a.dtype.max for a, b in pairs)


def _bounded(term: Term, limit: int) -> tuple[Term, ...]:
    return term.apply("gt", -limit), term.apply("lt", limit)
