"""What a kernel is traced against: the grid and the arguments as terms, and what is known about them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import attrs

from ascendcore.backend import Buffer, Launch
from ascendcore.ir import DType, Kernel, Value, dtypes
from ascendcore.ir.terms import Constant, Symbol, Term
from ascendcore_symbolic.algebra import EXACT, Source, at_most, equal, exact, floor_quotient, plus, times, unknown

MAX_TABLE_ENTRIES = 4096


@attrs.frozen(eq=False)
class Memory:
    """A `Buffer` whose end may be a symbol."""

    name: str
    dtype: DType
    address: int
    start: int
    stop: Term
    storage: object
    """Equal for memories that may overlap."""
    is_stable: bool = False
    """The kernel leaves it alone, so equal offsets give equal values."""
    is_on_chip: bool = False
    table: tuple[int, ...] | None = None
    """Its elements from `start` on, if they are addresses and sizes, and so a part of the launch's shape."""
    values: range | None = None
    """What the user promises that its elements lie in."""

    def extent(self, element: DType) -> tuple[Term, Term]:
        """The `start` and `stop` of `Buffer.retyped`."""
        if element.size == self.dtype.size:
            return exact(self.start), self.stop
        lead = self.address % element.size
        start = -(-(self.start * self.dtype.size + lead) // element.size)
        return exact(start), floor_quotient(plus(times(self.stop, self.dtype.size), lead), element.size)

    def origin(self, element: DType) -> int:
        """The address of offset 0."""
        return self.address - self.address % element.size


@attrs.frozen
class Scene:
    grid: tuple[Term, ...]
    arguments: tuple[Term, ...]
    memories: tuple[Memory, ...]
    """A buffer's value is its position here."""
    facts: tuple[Term, ...]
    sizes: tuple[Symbol, ...] = ()
    """The symbols that range over many values. One launch has none."""

    @classmethod
    def of(cls, kernel: Kernel, launch: Launch, written_params: frozenset[int]) -> Self:
        """Each integer is a symbol that the facts pin to its value, so that it shows in expressions."""
        grid = tuple(Symbol(EXACT, f"grid[{axis}]") for axis in range(3))
        arguments = tuple(map(_argument, parameter_names(kernel), kernel.body.params, launch.arguments))
        pairs = zip((*grid, *arguments), (*launch.grid, *launch.arguments), strict=True)
        facts = tuple(equal(term, int(value)) for term, value in pairs if isinstance(term, Symbol))
        return cls(grid, arguments, tuple(_memories(launch, launch.stable(written_params))), facts)

    def pinned(self, values: Mapping[Symbol, int]) -> Self:
        return attrs.evolve(self, facts=(*self.facts, *(equal(*pair) for pair in values.items())))

    @property
    def programs(self) -> Term:
        return times(times(self.grid[0], self.grid[1]), self.grid[2])

    @property
    def has_programs(self) -> tuple[Term, ...]:
        return tuple(at_most(1, extent) for extent in self.grid)


def parameter_names(kernel: Kernel) -> list[str]:
    """No two are the same."""
    names = [kernel.names.get(param, "argument") for param in kernel.body.params]
    return [name if names.count(name) == 1 else f"{name}#{k}" for k, name in enumerate(names)]


def handle(position: int) -> Term:
    return Constant(dtypes.int32, position)


def _argument(name: str, param: Value, value: float) -> Term:
    dtype = param.dtype
    if dtype.pointee:
        return handle(int(value))
    return unknown(Source(name, f"the float argument {name!r}"), dtype) if dtype.is_float else Symbol(dtype, name)


def storages(buffers: Sequence[Buffer]) -> list[int]:
    """For each buffer, the position of one that stands for all that it overlaps, directly or through others."""
    groups, end, first = [0] * len(buffers), None, 0
    for k in sorted(range(len(buffers)), key=lambda k: buffers[k].bytes.start):
        span = buffers[k].bytes
        if end is None or span.start >= end:
            first, end = k, span.stop
        groups[k], end = first, max(end, span.stop)
    return groups


def _memories(launch: Launch, stable: list[bool]) -> Iterator[Memory]:
    for buffer, storage, is_stable in zip(launch.buffers, storages(launch.buffers), stable, strict=True):
        yield Memory(buffer.name, buffer.dtype, buffer.address, buffer.start, exact(buffer.stop), storage, is_stable)
