"""This backend's values. Most are lazy: they give the C++ for one lane, and a loop appears only where one is needed."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import attrs

from ascendcore.ir import DType, Kind, Number, Shape
from ascendcore_codegen.cpp.syntax import Expr, call, linear

Index: TypeAlias = tuple[Expr, ...]


@attrs.frozen
class Layout:
    """Where the lanes of a tile lie in memory. A stride is a number or a C++ expression."""

    pointer: str
    strides: tuple[int | str, ...]

    def offset(self, index: Index) -> Expr:
        return linear(*zip(index, self.strides, strict=True))

    def at(self, index: Index) -> Expr:
        return Expr(f"{self.pointer}[{self.offset(index)}]")


def packed_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@attrs.frozen
class Forecast:
    loop: object
    after: Callable[[int], Expr]
    """The expression for a scalar that many trips of `loop` later."""
    size: int = 1
    is_indirect: bool = False
    """Whether it goes through a load, so that earlier trips say nothing about it."""


@attrs.frozen(eq=False)
class Tile:
    dtype: DType
    shape: Shape
    at: Callable[[Index], Expr]
    """The expression for one lane. It may declare names, so call it just before the statement that uses it."""
    cost: int = 0
    """Roughly the instructions that one lane takes."""
    depth: int = 0
    layout: Layout | None = None
    is_private: bool = False
    """Nothing but its one reader can see its memory, so that reader may overwrite it."""
    constant: Number | None = None
    unrounded: "Tile | None" = None
    """The float32 tile that a lazy one of float16 rounds, which a store can do faster."""
    repeats_along: frozenset[int] = frozenset()
    """Axes along which it is known not to vary."""
    unwidened: "Tile | None" = None
    """The bfloat16 tile that a lazy one of float32 widens, which a product can multiply faster."""
    forecast: Forecast | None = None

    @classmethod
    def scalar(cls, dtype: DType, expr: Expr) -> "Tile":
        return cls(dtype, (), lambda _: expr)

    @classmethod
    def stored(cls, dtype: DType, shape: Shape, layout: Layout) -> "Tile":
        return cls(dtype, shape, layout.at, layout=layout)

    @property
    def expr(self) -> Expr:
        """The expression for a scalar."""
        return self.at(())

    @property
    def memory(self) -> Layout:
        assert self.layout is not None
        return self.layout

    @property
    def is_packed(self) -> bool:
        return self.layout is not None and self.layout.strides == packed_strides(self.shape)

    def read(self, index: Index) -> Expr:
        """`at`, for a lane that is only read."""
        return call("ac::is_set", self.at(index)) if self.layout and self.dtype.kind is Kind.BOOL else self.at(index)

    def reindexed(self, shape: Shape, source: Callable[[Index], Index]) -> "Tile":
        """The tile of `shape` whose lane at `index` is this one's at `source(index)`."""
        return Tile(self.dtype, shape, lambda index: self.read(source(index)), self.cost, self.depth + 1)


def lanes_at(tiles: Sequence[Tile], index: Index) -> list[Tile]:
    """One lane of each, as a scalar. Like `Tile.at`, it may declare names."""
    return [Tile.scalar(tile.dtype, tile.at(index)) for tile in tiles]
