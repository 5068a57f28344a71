"""What fusion knows of a tensor: an expression for its elements, whose leaves are strided memory."""

import functools
from collections.abc import Iterator
from typing import Self, TypeAlias

import attrs

from ascendcore import ops
from ascendcore.ir import DType, Region, Runs, Shape, TileType, Value, Values, dtypes, inline, region
from ascendcore.ops.graph import Steps, temporary
from ascendcore.ops.memory import pointee
from ascendcore.ops.strided import offset_at


def index(number: int) -> Value:
    return ops.constant(number, dtypes.int64)


def product(factors: Values) -> Value:
    return functools.reduce(functools.partial(ops.apply, "mul"), factors, index(1))


def row_major(shape: Values) -> Values:
    return tuple(product(shape[axis + 1 :]) for axis in range(len(shape)))


def expected(shape: Values) -> Shape:
    """With 0 for a dynamic axis."""
    return tuple(int(ops.known(extent) or 0) for extent in shape)


@attrs.frozen
class Strided:
    """The element at `p` is `buffer[base + strides @ p]`. With no buffer it is that offset itself."""

    buffer: Value | None
    base: Value
    strides: Values
    root: Value | None = None
    """The tensor that owns the memory, if anything writes to it."""

    @classmethod
    def allocated(cls, dtype: DType, shape: Values, root: Value | None = None) -> Self:
        buffer, base = temporary(dtype, product(shape))
        return cls(buffer, base, row_major(shape), root)

    @property
    def layout(self) -> Values:
        return self.base, *self.strides

    @property
    def operand(self) -> tuple[Value, Values]:
        assert self.buffer
        return self.buffer, self.layout

    def at(self, position: Values) -> tuple[Value, Value]:
        """The buffer and the offset of one element."""
        return self.operand[0], offset_at(self.layout, position)

    def shifted(self, origin: Values) -> Self:
        return attrs.evolve(self, base=offset_at(self.layout, origin))

    def sliced(self, origin: Values, steps: Steps) -> "Strided":
        def stride(column: Shape) -> Value:
            moves = [ops.apply("mul", each, step) for each, step in zip(self.strides, column, strict=True) if step]
            return functools.reduce(functools.partial(ops.apply, "add"), moves or [index(0)])

        return attrs.evolve(self.shifted(origin), strides=tuple(map(stride, zip(*steps, strict=True))))

    def is_row_major(self, shape: Values) -> bool:
        axes = zip(shape, self.strides, row_major(shape), strict=True)
        return all(ours is packed or ops.known(extent) == 1 for extent, ours, packed in axes)


@attrs.frozen(eq=False)
class Computed:
    """The element at `p` is `element(*inputs at p)`."""

    element: Region
    inputs: tuple["Expression", ...]
    gathered: frozenset[Value]
    """The roots that `element` itself loads from, at positions that it computes."""

    def sliced(self, origin: Values, steps: Steps) -> "Computed":
        return attrs.evolve(self, inputs=tuple(each.sliced(origin, steps) for each in self.inputs))


Expression: TypeAlias = Strided | Computed


def nodes(expression: Expression) -> Iterator[Expression]:
    yield expression
    for each in expression.inputs if isinstance(expression, Computed) else ():
        yield from nodes(each)


def loads(expression: Expression) -> list[Strided]:
    return list(dict.fromkeys(each for each in nodes(expression) if isinstance(each, Strided) and each.buffer))


def cost(expression: Expression) -> int:
    """The scalar ops for one element."""
    return sum(len(each.element.ops) for each in nodes(expression) if isinstance(each, Computed))


def reads(expression: Expression, root: Value, *, except_at: Strided | None = None) -> bool:
    return any(
        root in each.gathered if isinstance(each, Computed) else each.root is root and each != except_at
        for each in nodes(expression)
    )


def as_operands(expression: Expression, rank: int) -> tuple[Values, Values, Region]:
    """The `sources`, `layouts` and `element` of `map_tensors`."""
    leaves = loads(expression)

    def element(*params: Value) -> Values:
        loaded = dict(zip(leaves, params[rank:], strict=True))

        def value(node: Expression) -> Value:
            if isinstance(node, Computed):
                return inline(node.element, *map(value, node.inputs))[0]
            return loaded[node] if node.buffer else offset_at(node.layout, params[:rank])

        return (value(expression),)

    sources = tuple(leaf.operand[0] for leaf in leaves)
    types = (*[TileType(dtypes.int64)] * rank, *(TileType(pointee(source)) for source in sources))
    layouts = tuple(value for leaf in leaves for value in leaf.layout)
    return sources, layouts, region(element, *types, runs=Runs.REPEATEDLY)
