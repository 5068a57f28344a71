"""The state of the symbolic execution of a kernel, and the steps that it records.

The value of a tile is one term, in which `lane(k)` is the position on axis `k`. Axes of extent 1 do not appear.
The same term serves every program, core and trip, which are symbols too.
"""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

import attrs

from ascendcore.backend import Context, Walker, implements
from ascendcore.diagnostics import Diagnostic, Refusal
from ascendcore.ir import DType, Op, Shape, Trait, Value
from ascendcore.ir.terms import Symbol, Term
from ascendcore_symbolic.algebra import (
    CORE,
    Source,
    coordinates,
    exact,
    floor_quotient,
    is_lane,
    lane,
    lineage,
    operands,
    plus,
    postorder,
    program,
    sources,
    substitution,
    times,
    trip,
    unknown,
    within,
)
from ascendcore_symbolic.exclusive import poll_interrupt
from ascendcore_symbolic.scene import Scene, SymbolicBuffer
from ascendcore_symbolic.solver import Clock

Terms: TypeAlias = tuple[Term, ...]
_T = TypeVar("_T")

MAX_DRY_RUNS = 2000
CUBE, VECTOR = "cube", "vector"

hook = implements("symbolic")


@attrs.frozen(eq=False)
class Step:
    """One op, for all programs, trips and lanes that execute it."""

    op: Op
    shape: Shape
    facts: Terms
    """The path condition."""
    loops: tuple[Op, ...]
    core: str
    registers: Mapping[Hashable, Term]
    order: int

    def may_precede(self, other: "Step") -> bool:
        return self.order <= other.order or bool(self.loops and self.loops[:1] == other.loops[:1])


@attrs.frozen(eq=False)
class Access(Step):
    memory: SymbolicBuffer | None
    """None if the buffer is not known."""
    buffer: Term
    offset: Term
    mask: Term
    stored: Term | None
    operand: str
    """The op's parameter that holds the buffer."""

    @property
    def kind(self) -> str:
        """`load`, `store`, or the name of an atomic op."""
        return self.op.name if self.reads and self.writes else "load" if self.reads else "store"

    @property
    def element(self) -> DType:
        element: DType = self.op.args[self.operand].dtype.pointee
        return element

    @property
    def own_offsets(self) -> tuple[Term, Term]:
        """The first and last element that a lane touches, of the type that the memory was passed with."""
        size = self.element.size
        if self.memory is None or self.memory.dtype.size == size:
            return self.offset, self.offset
        byte = plus(times(self.offset, size), self.memory.origin(self.element) - self.memory.buffer.address)
        return floor_quotient(byte, self.memory.dtype.size), floor_quotient(
            plus(byte, size - 1), self.memory.dtype.size
        )

    @property
    def subject(self) -> str:
        return f"{self.kind} {self.memory.name if self.memory else 'memory'}"

    @property
    def live(self) -> Terms:
        return *self.facts, self.mask

    @property
    def reads(self) -> bool:
        return self.operand in self.op.spec.effects.reads

    @property
    def writes(self) -> bool:
        return self.operand in self.op.spec.effects.writes


@attrs.frozen(eq=False)
class Check(Step):
    condition: Term
    code: str
    values: Terms
    explain: Callable[..., Diagnostic]
    """Gives the fault, from a number for each of `values`."""


@attrs.frozen(eq=False)
class Carry(Step):
    """The values of the loop-carried `param`: the initial one, and the one after a trip."""

    param: Value
    values: Terms


@attrs.frozen(eq=False)
class Sync(Step):
    waits_for_later: Term
    """Whether it waits for something that comes after it in the source."""


@attrs.frozen(eq=False)
class View(Step):
    extents: Terms
    offsets: Terms
    valid: Terms


@attrs.frozen(eq=False)
class Loop(Step):
    bounds: Terms
    """The start, stop and step of a `for`."""
    trips: Term


def lanes(shape: Shape) -> list[Symbol]:
    return [lane(axis) for axis, extent in enumerate(shape) if extent != 1]


def position(shape: Shape, axis: int) -> Term:
    return exact(0) if shape[axis] == 1 else lane(axis)


class Tracer:
    def __init__(
        self, walker: Walker, scene: Scene, clock: Clock, vector_cores: int, registers: Mapping[Hashable, Term]
    ) -> None:
        self.scene = scene
        self.walker, self.kernel = walker, walker.kernel
        self.vector_cores = vector_cores
        self.steps: list[Step] = []
        self.memories = list(scene.memories)
        self.origins: dict[Term, Op] = {}
        """The op that computed each term that may wrap."""
        self.loops: tuple[Op, ...] = ()
        self.core: str | None = None
        self.registers = dict(registers)
        """How many barriers and events of each kind the core has passed, and the cells of its stack."""
        places = (within(program(axis), 0, extent) for axis, extent in enumerate(scene.grid))
        self._facts: Terms = (*places, within(CORE, 0, vector_cores))
        self._made: dict[Hashable, Any] = {}
        self._dry_runs = 0
        self.clock = clock
        self.hands_over = False
        """A value may pass between the cube and the vector cores, which orders them."""

    @property
    def trips(self) -> list[Symbol]:
        return [*map(trip, range(len(self.loops)))]

    def facts(self, shape: Shape) -> Terms:
        """What holds in the lanes of a tile here."""
        return *(within(lane(axis), 0, extent) for axis, extent in enumerate(shape)), *self._facts

    def record(self, kind: Callable[..., Step], op: Op, shape: Shape = (), *fields: object) -> None:
        poll_interrupt()
        place = self.facts(shape), self.loops, self.core or VECTOR, self.registers, len(self.steps)
        self.steps.append(kind(op, shape, *place, *fields))

    @contextlib.contextmanager
    def assuming(self, *facts: Term, loop: Op | None = None) -> Iterator[None]:
        outer = self._facts, self.loops
        self._facts, self.loops = (*self._facts, *facts), (*self.loops, loop) if loop else self.loops
        yield
        self._facts, self.loops = outer

    @contextlib.contextmanager
    def dry_run(self, loop: Op) -> Iterator[None]:
        """Traces a part of `loop` only for its results. The steps that it records are dropped."""
        self._dry_runs += 1
        if self._dry_runs > MAX_DRY_RUNS:
            text = "loops that carry values are nested too deeply here to be followed over symbols"
            raise Refusal(text, code="unsupported", hint="compute offsets from the loop indices").at(loop.location)
        recorded, registers = len(self.steps), self.registers
        with self.assuming(loop=loop):
            yield
        del self.steps[recorded:]
        self.registers = registers

    def replace(self, term: Term, replacements: Mapping[Term, Term]) -> Term:
        new = substitution([term], {symbol: value for symbol, value in replacements.items() if symbol != value})
        for old in new.keys() & self.origins.keys():
            self.origins.setdefault(new[old], self.origins[old])
        return new[term]

    def computed(self, term: Term, op: Op) -> Term:
        self.origins.setdefault(term, op)
        return term

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """Memoises `make`, so that equal keys give the same unknown."""
        if key not in self._made:
            self._made[key] = make()
        made: _T = self._made[key]
        return made


Ctx: TypeAlias = Context[Tracer]


def fresh(
    ctx: Ctx,
    dtype: DType,
    inputs: Iterable[Term],
    along: Iterable[Symbol],
    meaning: str = "",
    carried: Value | None = None,
) -> Term:
    """A new unknown. It varies with the coordinates `along`, and between programs and trips only if `inputs` do."""
    inputs, name = tuple(inputs), ctx.op.name.partition("_")[0]
    hidden = lineage(*inputs)
    is_data = any(source.is_data for source in hidden)
    meaning = meaning or (
        "a sum over the trips of the loop"
        if ctx.op.has(Trait.LOOP)
        else f"the result of the {ctx.op.name.removesuffix('_with')}"
    )
    name = ctx.state.kernel.names.get(carried, name) if carried else name
    source = Source(f"{name}@{ctx.location.line}", meaning, ctx.location, is_data, carried=carried, inputs=hidden)
    return unknown(source, dtype, *_fixed_parts(inputs, trip(len(ctx.state.loops))), *along)


def _fixed_parts(terms: Terms, now: Symbol) -> list[Term]:
    """The largest subterms that depend on coordinates, but not on a lane or `now`. They determine the whole tiles."""

    def is_fixed(term: Term) -> bool:
        return not sources(term) and not any(is_lane(symbol) or symbol == now for symbol in term.symbols())

    parts = postorder(terms, into=lambda term: () if is_fixed(term) else operands(term))
    return [part for part in parts if is_fixed(part) and coordinates(part)]


def fresh_result(ctx: Ctx, *inputs: Term) -> Term:
    """The same unknown wherever this op is applied to these inputs."""
    op = ctx.op
    key = op.spec, inputs, *(each.type if isinstance(each, Value) else each for each in op.args.values())
    return ctx.state.once(key, lambda: fresh(ctx, op.result.dtype, inputs, lanes(op.result.shape)))
