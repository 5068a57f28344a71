"""What a kernel gathers while it is built: its temporary memory, and which of its tensors change."""

import contextvars
from collections.abc import Hashable

import attrs

from ascendcore.diagnostics import Refusal
from ascendcore.dialects.pypto.symbolic import Bound, Size, SymbolicScalar, combine, keys, size
from ascendcore.ir import DType, TileType, Value, dtypes
from ascendcore.ir.builder import current


@attrs.define
class Arena:
    """The temporaries of one type, side by side in a buffer that each launch allocates."""

    buffer: Value
    size: Size = 0


@attrs.define
class Scope:
    """A tensor's *home* names its memory: the position of an argument, or the line that made any other tensor.

    Results are computed only where they are used, which is wrong if their operands change in between. Whether a home
    changes is not known until later, so the kernel is built again, with more in `changing`, until it `is_settled`.
    """

    changing: set[Hashable]
    """Tensors with these homes have memory of their own, and what is computed from them is stored at once."""
    written: set[Hashable] = attrs.field(factory=set)
    assumed_constant: set[Hashable] = attrs.field(factory=set)
    axes: set[Value] = attrs.field(factory=set)
    """The parameters that hold the extents of dynamic axes."""
    named_axes: dict[str, SymbolicScalar] = attrs.field(factory=dict)
    arenas: dict[DType, Arena] = attrs.field(factory=dict)
    has_loops: bool = False

    @property
    def is_settled(self) -> bool:
        return self.written.isdisjoint(self.assumed_constant)

    def require_known_at_launch(self, extent: Size, code: str) -> None:
        if not all(isinstance(key, Bound) and key.value in self.axes for key in keys(extent)):
            hint = "use pypto.view with a constant shape, and give this extent in its valid_shape"
            raise Refusal(
                f"a shape can depend on dynamic axes alone, so {extent} cannot be in one", code=code, hint=hint
            )

    def allocate(self, dtype: DType, count: Size) -> tuple[Value, Size]:
        """A buffer, and the offset in it of `count` elements."""
        if dtype not in self.arenas:
            self.arenas[dtype] = Arena(current().parameter(TileType(dtypes.buffer_of(dtype)), arena_name(dtype)))
        arena = self.arenas[dtype]
        base, arena.size = arena.size, size(arena.size + combine("max", count, 0))
        return arena.buffer, base


def arena_name(dtype: DType) -> str:
    return f"{dtype} temporaries"


SCOPE: contextvars.ContextVar[Scope] = contextvars.ContextVar("scope")


def scope() -> Scope:
    if (found := SCOPE.get(None)) is None:
        raise Refusal("this function builds part of a kernel, so it can only be called inside a pypto.frontend.jit")
    return found
