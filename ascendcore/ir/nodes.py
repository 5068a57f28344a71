"""The IR: typed values in SSA form, ops, and regions for structured control flow."""

import enum
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs

from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.ir.dtypes import DType
from ascendcore.ir.traits import Trait

if TYPE_CHECKING:
    from ascendcore.ir.opspec import OpSpec

Extent: TypeAlias = int
Shape: TypeAlias = tuple[int, ...]


@attrs.frozen
class TileType:
    """A tile of elements. A scalar is a tile of rank 0."""

    dtype: DType
    extents: Shape = ()

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.extents))}]" if self.extents else str(self.dtype)

    @property
    def shape(self) -> Shape:
        return self.extents

    def of(self, dtype: DType) -> "TileType":
        return TileType(dtype, self.extents)


@attrs.frozen(eq=False)
class Value:
    """The result of one op, or a parameter of one region."""

    type: TileType

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def shape(self) -> Shape:
        return self.type.extents

    @property
    def rank(self) -> int:
        return len(self.type.extents)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


Values: TypeAlias = tuple[Value, ...]
Outputs: TypeAlias = Value | Values


def as_values(arg: object) -> Values:
    """The values in an op's argument or outputs: itself, the members of a tuple, or none."""
    if isinstance(arg, tuple):
        return tuple([member for member in arg if isinstance(member, Value)])
    return (arg,) if isinstance(arg, Value) else ()


class Runs(enum.Enum):
    """How often a region runs for each run of its op."""

    ONCE = enum.auto()
    """At most once."""
    REPEATEDLY = enum.auto()
    RARELY = enum.auto()
    """At most once, as a fallback. It recomputes what it needs, so that the usual path does not have to."""


@attrs.frozen(eq=False)
class Region:
    """Ops that run in order. They may also use any value that is defined before the region's own op."""

    params: Values
    ops: tuple["Op", ...]
    results: Values
    runs: Runs = Runs.ONCE

    def walk(self) -> Iterator["Op"]:
        """Every op at any depth, each before those in its regions."""
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()


@attrs.frozen(eq=False, repr=False)
class Op:
    spec: "OpSpec[..., Any]"
    args: Mapping[str, Any]
    """By parameter name: a value, a tuple of values, a region or a compile-time attribute."""
    outputs: Outputs
    location: Location
    _origin: "Op | None" = None
    operands: Values = attrs.field(init=False)
    regions: tuple[Region, ...] = attrs.field(init=False)
    results: Values = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        operands, regions = [], []
        for arg in self.args.values():
            if isinstance(arg, Value):
                operands.append(arg)
            elif isinstance(arg, tuple):
                operands += as_values(arg)
            elif isinstance(arg, Region):
                regions.append(arg)
        object.__setattr__(self, "operands", tuple(operands))
        object.__setattr__(self, "regions", tuple(regions))
        object.__setattr__(self, "results", as_values(self.outputs))

    def __repr__(self) -> str:
        return f"<{self.name} at line {self.location.line}>"

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def origin(self) -> "Op":
        """The op of the front end's kernel that passes and defaults made this one from. There it is the op itself."""
        return self._origin or self

    def has(self, traits: Trait) -> bool:
        """Whether it has any of these traits."""
        return self.spec.traits._value_ & traits._value_ != 0  # the `&` of flags is much slower

    @property
    def carried(self) -> Values:
        """The values that a loop starts with. Other ops have none."""
        return self.args["carried"] if self.has(Trait.LOOP) else ()

    @property
    def is_volatile(self) -> bool:
        """Whether it is an access with which a loop may poll."""
        return self.has(Trait.ACCESS) and bool(self.args.get("volatile"))

    @property
    def result(self) -> Value:
        (only,) = self.results
        return only

    @property
    def is_pure(self) -> bool:
        """Whether the op does nothing but compute its results from its operands."""
        inner = (op.is_pure for region in self.regions for op in region.ops) if self.regions else ()
        return self.spec.effects.none and all(inner)


@attrs.frozen(eq=False)
class Kernel:
    """What each program of a launch runs. The body's parameters are the run-time arguments."""

    name: str
    body: Region
    location: Location
    names: Mapping[Value, str]
    """The variables of the source that held these values."""
    notes: tuple[Diagnostic, ...] = ()
    """The front end's diagnostics that did not stop it. Each launch reports them."""
    options: Mapping[str, object] = attrs.field(factory=dict)
    """Launch keywords for the device's compiler. They change no value."""
    cores: tuple[int, ...] = ()
    """If its programs or their cores wait for each other, the `core_index` of each core of a program."""
    graph: "Kernel | None" = None
    """In a dialect of whole tensors, the tensor graph that this kernel was lowered from."""
