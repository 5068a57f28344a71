"""Builds IR. Ops are checked, folded, shared and hoisted out of loops as they are added."""

import contextlib
import contextvars
import gc
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ascendcore.diagnostics import Diagnostic, Location, Refusal, require
from ascendcore.ir.keys import exact_key
from ascendcore.ir.nodes import Kernel, Op, Outputs, Region, Runs, TileType, Value
from ascendcore.ir.traits import Trait

if TYPE_CHECKING:
    from ascendcore.ir.opspec import OpSpec

MAX_OPS = 200_000
MAX_NESTING = 64

_current: contextvars.ContextVar["Builder | None"] = contextvars.ContextVar("builder", default=None)


class OpenRegion:
    """A region that is still being built."""

    def __init__(self, param_types: Iterable[TileType] = (), runs: Runs = Runs.ONCE) -> None:
        self.params = tuple(map(Value, param_types))
        self.runs = runs
        self.ops: list[Op] = []
        self.defined = set(self.params)
        self.computed: dict[Hashable, Outputs] = {}

    def close(self, results: Iterable[Value] = ()) -> Region:
        return Region(self.params, tuple(self.ops), tuple(results), self.runs)


class Builder:
    def __init__(self, location: Location, rewritten: Kernel | None = None) -> None:
        self.location = location
        """The line that new ops belong to."""
        self.names = dict(rewritten.names if rewritten else {})
        self._is_rewrite = rewritten is not None
        self._origin: Op | None = None
        self.notes: list[Diagnostic] = []
        self.requests = 0
        """How many ops have been asked for, those that were folded or shared included."""
        self.trips = itertools.count(1)
        """Counts the trips of all compile-time loops."""
        self.adapter: Callable[[OpSpec[..., Any], Iterable[object]], Callable[..., Any] | None] | None = None
        """Given an op and the arguments of a call, it may give a function to call in the op's place."""
        self._size = 0
        self._definitions: dict[Value, Op] = {}
        self._numbers = itertools.count()
        self._open: list[OpenRegion] = []

    @contextlib.contextmanager
    def inside(self, region: OpenRegion) -> Iterator[OpenRegion]:
        """Make this the current builder, and add ops to `region`."""
        if len(self._open) > MAX_NESTING:
            text = f"run-time control flow, early returns included, is nested more than {MAX_NESTING} deep"
            raise Refusal(text, code="unsupported", hint="use a run-time loop, or a mask")
        token = _current.set(self)
        self._open.append(region)
        try:
            yield region
        finally:
            self._open.pop()
            _current.reset(token)

    @property
    def open_region(self) -> OpenRegion:
        """The region that takes new ops."""
        return self._open[-1]

    def is_open(self, region: OpenRegion) -> bool:
        """Whether it is the current region or encloses it."""
        return region in self._open

    @contextlib.contextmanager
    def back_in(self, region: OpenRegion) -> Iterator[None]:
        """Add ops to an enclosing region. They come before the control flow that is still being built."""
        require(self.is_open(region), "a value is used outside the `if` or loop that made it")
        every, self._open = self._open, self._open[: self._open.index(region) + 1]
        try:
            yield
        finally:
            self._open = every

    def in_place_of(self, op: Op, build: Callable[[], None]) -> None:
        """Calls `build`, whose ops get the line and the origin of `op`."""
        outer = self.location, self._origin
        self.location, self._origin = op.location, op.origin if self._is_rewrite else None
        try:
            build()
        except Refusal as refusal:
            raise refusal.at(op.location) from None
        finally:
            self.location, self._origin = outer

    def definition(self, value: Value) -> Op | None:
        """The op that gives `value`, unless it is a parameter."""
        return self._definitions.get(value)

    def is_visible(self, value: Value) -> bool:
        for region in reversed(self._open):  # noqa: SIM110 - `any` would double the cost, which every operand pays
            if value in region.defined:
                return True
        return False

    def parameter(self, type: TileType, name: str) -> Value:
        """Gives the kernel one more parameter."""
        value, body = Value(type), self._open[0]
        body.params += (value,)
        body.defined.add(value)
        self.name(value, name)
        return value

    def name(self, value: Value, name: str | None) -> None:
        if name is not None:
            self.names.setdefault(value, name)

    @property
    def loop_depth(self) -> int:
        return sum(region.runs is Runs.REPEATEDLY for region in self._open)

    def unique_number(self) -> int:
        return next(self._numbers)

    def note(self, code: str, text: str, hint: str = "") -> None:
        self.notes.append(Diagnostic(code, text, self.location, hint))

    def emit(self, spec: "OpSpec[..., Any]", args: Mapping[str, Any]) -> Outputs:
        self.requests += 1
        key = (spec, *map(exact_key, args.values())) if spec.effects.none else None
        if key and (earlier := self._recall(key)) is not None:
            return earlier
        types = spec.type_rule(**args) or ()
        if not isinstance(types, TileType):
            _require_types(spec, types)
        folded: Outputs | None = spec.fold_rule(**args) if spec.fold_rule else None
        if folded is not None:
            return folded
        if self._size >= MAX_OPS:
            raise Refusal(
                f"the kernel unrolls to more than {MAX_OPS} ops", code="unsupported", hint="use a run-time loop"
            )
        outputs = Value(types) if isinstance(types, TileType) else tuple(map(Value, types))
        op = Op(spec, args, outputs, self.location, self._origin)
        for operand in op.operands:
            if not self.is_visible(operand):
                raise Refusal("a value is used outside the `if` or loop that made it")
        home = self._open[-1]
        if key and not op.regions:
            home = self._outermost_home(op)
            home.computed[key] = outputs
        self._size += 1
        home.ops.append(op)
        home.defined.update(op.results)
        for result in op.results:
            self._definitions[result] = op
        return outputs

    def _recall(self, key: Hashable) -> Outputs | None:
        sees_tiles = True
        for region in reversed(self._open):
            outputs = region.computed.get(key)
            if outputs is not None and (sees_tiles or _are_scalars(outputs)):
                return outputs
            sees_tiles &= region.runs is not Runs.RARELY
        return None

    def _outermost_home(self, op: Op) -> OpenRegion:
        operands = op.operands
        if not operands and _are_scalars(op.outputs):
            return self._open[0]
        depth = -1
        while (region := self._open[depth]).runs is Runs.REPEATEDLY and region.defined.isdisjoint(operands):
            depth -= 1
        return region


def _require_types(spec: "OpSpec[..., Any]", types: object) -> None:
    needs_one = spec.traits & (Trait.ELEMENTWISE | Trait.VIEW)
    if needs_one or not (isinstance(types, tuple | list) and all(isinstance(each, TileType) for each in types)):
        wanted = (
            f"a TileType, as its trait {needs_one.name} says" if needs_one else "a TileType, a tuple of them or None"
        )
        text = f"the type rule of the op {spec.name!r} must return {wanted}, not {types!r}"
        raise Refusal(text, hint="the type of an operand is its `.type`")


def _are_scalars(outputs: Outputs) -> bool:
    return not (outputs.rank if isinstance(outputs, Value) else any(value.rank for value in outputs))


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """IR is many small objects with no cycles. Each full collection that they set off also walks all of torch's."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def is_building() -> bool:
    return _current.get() is not None


def current() -> Builder:
    builder = _current.get()
    if builder is None:
        raise Refusal("this function builds part of a kernel, so it can only be called inside a jit function")
    return builder


def region(build: Callable[..., Sequence[Value]], *param_types: TileType, runs: Runs = Runs.ONCE) -> Region:
    """The region that `build` makes from its parameters."""
    with current().inside(OpenRegion(param_types, runs)) as opened:
        return opened.close(build(*opened.params))
