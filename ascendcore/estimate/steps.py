"""A kernel as the memory planner gets it: a list of steps that read and write tiles."""

import enum
import math
from collections.abc import Iterable
from fractions import Fraction

import attrs

from ascendcore.diagnostics import Location
from ascendcore.estimate.tiles import Padding, Tile
from ascendcore.ir import DType, Shape, Value, dtypes

BROADCASTING = frozenset("add sub mul div max min and or".split())
"""The instructions that broadcast an operand as they read it."""
IN_PLACE = BROADCASTING | {*"not abs exp ln sqrt rsqrt rec relu shl shr cast cmp sel mod pow mulext copy".split()}
"""Those whose result may overwrite an operand."""
_NOT_IN_PLACE_WITH_SCRATCH = ("sel", "cast", "pow")


class Role(enum.Enum):
    COMPUTE = enum.auto()
    LOAD = enum.auto()
    STORE = enum.auto()
    KEEP = enum.auto()
    """It has some other effect, so it stays even if nothing reads its result."""
    ENTER = enum.auto()
    """It gives a loop's carried tile its first value."""
    YIELD = enum.auto()
    """It gives that tile its next value."""


@attrs.define(eq=False)
class Step:
    time: int
    """That of its op. The steps of one time run in the order in which they were added."""
    reads: tuple[Tile, ...]
    result: Tile | None = None
    role: Role = Role.COMPUTE
    instruction: str = ""
    scratch: tuple[Tile, ...] = ()
    padding: Padding = Padding.TILE
    """What it needs of the tiles that it touches."""
    is_movable: bool = False
    """Whether it depends on nothing but `reads`."""
    array: Value | None = None
    """The argument that it copies from or to."""
    is_indivisible: bool = False
    """Whether it keeps the compiler from halving the kernel between two vector cores."""

    @property
    def may_overwrite(self) -> bool:
        return self.instruction in IN_PLACE and not (self.scratch and self.instruction in _NOT_IN_PLACE_WITH_SCRATCH)


@attrs.define(eq=False)
class Span:
    """The times of a loop or a branch. What is inside comes after `start`, and up to `stop`."""

    start: int
    stop: int
    repeats: bool
    is_counted: bool

    def __contains__(self, time: int) -> bool:
        return self.start < time <= self.stop


@attrs.define
class Program:
    location: Location
    operation: str = ""
    name: str = ""
    time: int = 0
    """Those four are of the op that is being lowered. The name is that of its result."""
    steps: list[Step] = attrs.field(factory=list)
    spans: list[Span] = attrs.field(factory=list)
    """Each comes before those inside it."""

    def tile(self, dtype: DType, shape: Shape, space: str = "UB") -> Tile:
        return Tile(self.name, dtype, shape, self.location, space)

    def scratch(self, lanes: int, dtype: DType = dtypes.uint8, like: Shape = ()) -> tuple[Tile, ...]:
        share = Fraction(lanes, math.prod(like))
        return (Tile(self.operation, dtype, like, self.location, is_scratch=True, share=share),) if lanes else ()

    def add(self, reads: Iterable[Tile], result: Tile | None = None, role: Role = Role.COMPUTE) -> Step:
        self.steps.append(step := Step(self.time, tuple(dict.fromkeys(reads)), result, role))
        return step

    def compute(
        self, instruction: str, reads: Iterable[Tile], dtype: DType, shape: Shape,
        scratch: tuple[Tile, ...] = (), padding: Padding = Padding.TILE,
    ) -> Tile:  # fmt: skip
        step = self.add(reads, result := self.tile(dtype, shape))
        step.instruction, step.scratch, step.padding = instruction, scratch, padding
        return result
