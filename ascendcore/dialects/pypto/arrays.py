"""What a tensor holds: either memory, or a formula that gives one element and is written out where it is needed.

So a chain of elementwise operations, views and transposes becomes one `each_element`, with no memory in between.
"""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Location
from ascendcore.dialects.pypto import sizes
from ascendcore.dialects.pypto.options import vector_tiling
from ascendcore.dialects.pypto.scope import scope
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.dialects.pypto.symbolic import Size, lowered
from ascendcore.ir import DType, Region, Runs, TileType, Value, Values, dtypes, region
from ascendcore.ir.builder import current

Guard: TypeAlias = Value | None
"""Where this bool is false the element is not wanted, and may not exist."""

ElementRule: TypeAlias = Callable[[Values, Guard], Value]

_MAX_COST = 48


@attrs.frozen(eq=False)
class StridedMemory:
    buffer: Value
    base: Size
    strides: Sizes

    def offset(self, position: Values) -> Value:
        steps = (ops.apply("mul", *pair) for pair in zip(position, sizes.in_ir(self.strides), strict=True))
        return functools.reduce(functools.partial(ops.apply, "add"), steps, lowered(self.base))

    def __call__(self, position: Values, guard: Guard) -> Value:
        return ops.load(self.buffer, self.offset(position), guard)


@attrs.frozen(eq=False)
class _Formula:
    rule: ElementRule
    location: Location

    def __call__(self, position: Values, guard: Guard) -> Value:
        builder = current()
        outer, builder.location = builder.location, self.location
        element = self.rule(position, guard)
        builder.location = outer
        return element


@attrs.frozen(eq=False)
class Array:
    dtype: DType
    shape: Sizes
    valid: Sizes
    """Only the positions below these hold data, and `element` is asked for no other."""
    element: ElementRule
    reads: frozenset[Hashable] = frozenset()
    """The homes that `element` loads from."""
    cost: int = 1

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_full(self) -> bool:
        return sizes.all_same(self.valid, self.shape)

    @property
    def memory(self) -> StridedMemory | None:
        return self.element if isinstance(self.element, StridedMemory) else None

    @property
    def is_packed(self) -> bool:
        """Whether it lies in memory in row-major order, with no gaps."""
        axes = zip(self.shape, self.memory.strides if self.memory else (), sizes.row_major(self.shape), strict=False)
        return bool(self.memory) and all(sizes.is_one(extent) or sizes.same(a, b) for extent, a, b in axes)


def allocate(dtype: DType, shape: Sizes, valid: Sizes | None = None) -> Array:
    memory = StridedMemory(*scope().allocate(dtype, sizes.product(shape)), sizes.row_major(shape))
    return Array(dtype, shape, valid or shape, memory)


def scalar_code(rank: int, build: Callable[[Values], Sequence[Value]]) -> Region:
    return region(lambda *position: build(position), *[TileType(dtypes.int64)] * rank, runs=Runs.REPEATEDLY)


def formula(shape: Sizes, valid: Sizes, rule: ElementRule, *operands: Array) -> Array:
    """The rule is tried at once, so that a fault in it is found on its own line, whether it is used or not."""
    element = _Formula(rule, current().location)
    (sample,) = scalar_code(len(shape), lambda position: [element(position, None)]).results
    reads = frozenset[Hashable]().union(*(operand.reads for operand in operands))
    array = Array(sample.dtype, shape, valid, element, reads, 1 + sum(operand.cost for operand in operands))
    return copied(array) if array.cost > _MAX_COST else array


def each(source: Array, action: Callable[[Values], object]) -> None:
    """Builds `action` for each valid position of `source`."""

    def body(position: Values) -> Values:
        action(position)
        return ()

    ops.each_element(
        sizes.in_ir(source.valid), sizes.expected(source.shape), scalar_code(source.rank, body), vector_tiling()
    )


def write(source: Array, target: StridedMemory) -> None:
    each(source, lambda position: ops.store(target.buffer, target.offset(position), source.element(position, None)))


def memory_of(array: Array) -> StridedMemory:
    assert array.memory
    return array.memory


def copied(source: Array) -> Array:
    """In packed memory of its own."""
    copy = allocate(source.dtype, source.shape, source.valid)
    write(source, memory_of(copy))
    return copy


def packed(array: Array) -> Array:
    return array if array.is_packed else copied(array)


def shifted(memory: StridedMemory, offsets: Sizes) -> StridedMemory:
    steps = (sizes.product(pair) for pair in zip(offsets, memory.strides, strict=True) if not sizes.same(pair[0], 0))
    return attrs.evolve(memory, base=sum(steps, memory.base))


def rearranged(
    source: Array, shape: Sizes, valid: Sizes, axes: Sequence[int | None], offsets: Sizes | None = None
) -> Array:
    """Axis `k` of `source` starts at `offsets[k]` and runs along `axes[k]` of the result, or stays there for None."""
    starts = offsets or (0,) * source.rank
    if memory := source.memory:
        strides = dict(zip(axes, memory.strides, strict=True))
        moved = attrs.evolve(shifted(memory, starts), strides=tuple(strides.get(k, 0) for k in range(len(shape))))
        return Array(source.dtype, shape, valid, moved, source.reads)

    def rule(position: Values, guard: Guard) -> Value:
        pairs = zip(sizes.in_ir(starts), axes, strict=True)
        there = (start if axis is None else ops.apply("add", start, position[axis]) for start, axis in pairs)
        return source.element(tuple(there), guard)

    return formula(shape, valid, rule, source)


def guarded(guard: Guard, *conditions: Value) -> Value:
    return ops.all_of(*conditions, *([guard] if guard else []))
