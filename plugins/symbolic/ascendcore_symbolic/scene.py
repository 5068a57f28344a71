"""The symbolic inputs of a kernel: its grid, arguments and buffers as terms, with the assumptions about them."""

from collections.abc import Container, Iterator, Sequence
from typing import Self

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.backend import Buffer, Launch, Walker
from ascendcore.ir import DType, Kernel, Number, dtypes
from ascendcore.ir.terms import Constant, Symbol, Term
from ascendcore_symbolic.algebra import EXACT, Source, at_most, cast, equal, exact, floor_quotient, plus, times, unknown
from ascendcore_symbolic.contents import Contents
from ascendcore_symbolic.sizes import ranges, term_of, variables
from ascendcore_symbolic.tensors import Tensor

MAX_TABLE_BYTES = 8192
_ADDRESS_BYTES = 8


@attrs.frozen(eq=False)
class SymbolicBuffer:
    """A `Buffer` whose end may be a symbol."""

    buffer: Buffer
    stop: Term
    storage: object
    """Equal for memories that may overlap."""
    is_stable: bool = False
    """The kernel does not write it, so equal offsets give equal values."""
    is_on_chip: bool = False
    is_table: bool = False
    """It holds addresses, so its contents are a part of the launch's shape, and not data."""
    values: tuple[Term, Term] | None = None
    """The least and the greatest element that the user allows."""
    contents: Contents | None = None
    """Its elements, if the proof is only about this launch's."""

    @property
    def name(self) -> str:
        return self.buffer.name

    @property
    def dtype(self) -> DType:
        return self.buffer.dtype

    @property
    def is_readable(self) -> bool:
        """Whether a proof may use its actual elements."""
        return self.is_stable and Contents.are_available(self.buffer)

    def extent(self, element: DType) -> tuple[Term, Term]:
        """The `start` and `stop` of `Buffer.retyped`."""
        lead = self.buffer.address % element.size
        stop = floor_quotient(plus(times(self.stop, self.dtype.size), lead), element.size)
        return exact(self.buffer.retyped(element).start), self.stop if element.size == self.dtype.size else stop

    def origin(self, element: DType) -> int:
        """The address of offset 0."""
        return self.buffer.retyped(element).address

    def table(self, element: DType) -> dict[int, Term]:
        """A table's elements by offset."""
        if not (self.is_table and element.is_int):
            return {}
        buffer = self.buffer.retyped(element)
        return {k: Constant(element, value) for k, value in enumerate(buffer.storage().tolist(), buffer.start)}


@attrs.frozen
class Scene:
    grid: tuple[Term, ...]
    arguments: tuple[Term, ...]
    memories: tuple[SymbolicBuffer, ...]
    """A buffer's value is its position here."""
    facts: tuple[Term, ...] = ()
    sizes: tuple[Symbol, ...] = ()
    """The symbolic sizes. A concrete launch has none."""

    @classmethod
    def of(cls, walker: Walker, launch: Launch, facts: Sequence[Term] = ()) -> Self:
        """The launch's integers may be sizes. `facts` are the assumptions about them."""
        grid, memories = tuple(map(term_of, launch.grid)), tuple(_memories(walker, launch))
        params = zip(_names(walker.kernel), walker.kernel.body.params, launch.arguments, strict=True)
        arguments = tuple(_argument(name, param.dtype, value) for name, param, value in params)
        sizes = variables(*terms_of(launch), *facts)
        return cls(grid, arguments, memories, (*ranges(sizes), *facts, *tensors_fit(launch)), sizes)

    def with_contents(self, names: Container[str]) -> Self:
        """This scene, with the actual elements of those of the named buffers that are readable."""
        memories = tuple(
            attrs.evolve(each, contents=Contents(each.buffer)) if each.name in names and each.is_readable else each
            for each in self.memories
        )
        return attrs.evolve(self, memories=memories)

    @property
    def given(self) -> dict[str, Contents]:
        """The contents that it has, by the name of their buffer."""
        return {each.name: each.contents for each in self.memories if each.contents}

    @classmethod
    def named(cls, walker: Walker, launch: Launch) -> Self:
        """Makes each integer a named symbol that is assumed equal to its value, so that expressions show the name."""
        plain = cls.of(walker, launch)
        grid = tuple(Symbol(EXACT, f"grid[{axis}]") for axis in range(3))
        params = zip(_names(walker.kernel), walker.kernel.body.params, plain.arguments, strict=True)
        arguments = tuple(
            Symbol(term.dtype, name) if _is_integer(param.dtype) else term for name, param, term in params
        )
        pairs = zip((*grid, *arguments), (*plain.grid, *plain.arguments), strict=True)
        return cls(
            grid, arguments, plain.memories, tuple(equal(name, term) for name, term in pairs if name is not term)
        )


def terms_of(launch: Launch) -> Iterator[Term]:
    """The terms of a launch that may contain sizes."""
    yield from (term_of(each) for each in (*launch.grid, *launch.arguments) if not isinstance(each, float))
    for tensor in (buffer.owner for buffer in launch.buffers if isinstance(buffer.owner, Tensor)):
        yield from (tensor.span, *(tensor.limits or ()))


def tensors_fit(launch: Launch) -> list[Term]:
    """The assumptions that each `tensor` fits in the address range that it was given."""
    return [at_most(buffer.owner.span, buffer.stop) for buffer in launch.buffers if isinstance(buffer.owner, Tensor)]


def _is_integer(dtype: DType) -> bool:
    return not (dtype.pointee or dtype.is_float)


def _names(kernel: Kernel) -> list[str]:
    """A unique name for each parameter."""
    names = [kernel.names.get(param, "argument") for param in kernel.body.params]
    return [name if names.count(name) == 1 else f"{name}#{k}" for k, name in enumerate(names)]


def handle(position: int) -> Term:
    return Constant(dtypes.int32, position)


def _argument(name: str, dtype: DType, value: Number) -> Term:
    if dtype.pointee:
        return handle(int(value))
    return (
        unknown(Source(name, f"the float argument {name!r}"), dtype) if dtype.is_float else cast(term_of(value), dtype)
    )


def _storages(buffers: Sequence[Buffer]) -> list[int]:
    """Groups buffers that overlap, directly or through others. Gives the representative of each buffer's group."""
    groups, end, first = [0] * len(buffers), None, 0
    for k in sorted(range(len(buffers)), key=lambda k: buffers[k].bytes.start):
        span = buffers[k].bytes
        if end is None or span.start >= end:
            first, end = k, span.stop
        groups[k], end = first, max(end, span.stop)
    return groups


def _holds_addresses(buffer: Buffer, others: Sequence[Buffer]) -> bool:
    if not (buffer.has_memory and buffer.dtype.is_int and _ADDRESS_BYTES <= len(buffer.bytes) <= MAX_TABLE_BYTES):
        return False
    words = buffer.retyped(dtypes.int64).storage()
    return any(np.any((words >= other.bytes.start) & (words < other.bytes.stop)) for other in others)


def _memories(walker: Walker, launch: Launch) -> Iterator[SymbolicBuffer]:
    buffers, stable = launch.buffers, launch.stable(walker.written_params)
    follows_addresses = any(op.spec is ops.find_buffer for op in walker.kernel.body.walk())
    for k, (buffer, storage) in enumerate(zip(buffers, _storages(buffers), strict=True)):
        if isinstance(tensor := buffer.owner, Tensor):
            yield SymbolicBuffer(buffer, tensor.span, storage, stable[k], values=tensor.limits)
        else:
            is_table = follows_addresses and k < launch.passed and _holds_addresses(buffer, buffers)
            yield SymbolicBuffer(buffer, exact(buffer.stop), storage, stable[k], is_table=is_table)
