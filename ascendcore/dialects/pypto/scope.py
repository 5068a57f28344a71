"""The state of the kernel that is being built."""

import contextvars
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import attrs

from ascendcore.diagnostics import Refusal
from ascendcore.dialects.pypto.copies import Memories
from ascendcore.dialects.pypto.symbolic import Bound, Size, SymbolicScalar, keys
from ascendcore.frontend import RuntimeRange
from ascendcore.ir import Value
from ascendcore.ir.builder import OpenRegion, current
from ascendcore.passes.device import Limitation


class Recorder(Protocol):
    """Builds control flow while Python itself runs the kernel, as it does in `with pypto.function(...)`."""

    def locate(self) -> None:
        """Gives new ops the line that Python is running."""

    def trips(self, loop: RuntimeRange) -> Iterator[object]: ...

    def block(self, index: object) -> Iterator[object]: ...

    def decide(self, condition: Value) -> bool: ...


@attrs.define
class Scope:
    recorder: Recorder | None = None
    body: OpenRegion | None = None
    """The kernel's outermost region."""
    axes: set[Value] = attrs.field(factory=set)
    """The parameters that hold the extents of dynamic axes."""
    named_axes: dict[str, SymbolicScalar] = attrs.field(factory=dict)
    held: set[Value] = attrs.field(factory=set)
    """The graph's tensors that a `Tensor` stands for."""
    unrounded: dict[Value, tuple[OpenRegion, Any]] = attrs.field(factory=dict)
    """For a narrow tensor that is still as `widening` made it: where that was, and the float32 array that it rounds."""
    checked: dict[tuple[Value, str], OpenRegion] = attrs.field(factory=dict)
    """Where each condition was last checked, for each code."""
    memories: Memories = attrs.field(factory=Memories)
    on_exit: list[Callable[[], None]] = attrs.field(factory=list)
    has_loops: bool = False

    def require_known_at_launch(self, extent: Size, code: str) -> None:
        if not all(isinstance(key, Bound) and key.value in self.axes for key in keys(extent)):
            hint = "use pypto.view with a constant shape, and give this extent in its valid_shape"
            raise Refusal(
                f"a shape can depend on dynamic axes alone, so {extent} cannot be in one", code=code, hint=hint
            )


SCOPE: contextvars.ContextVar[Scope] = contextvars.ContextVar("scope")


def scope() -> Scope:
    if (found := SCOPE.get(None)) is None:
        text = "this function builds part of a kernel, so it needs a pypto.frontend.jit or `with pypto.function(...)`"
        raise Refusal(text)
    if found.recorder:
        found.recorder.locate()
    return found


def device_refuses(text: str, hint: str = "") -> None:
    """Notes a setting that changes no value here, and that PyPTO's compiler rejects."""
    current().notes.append(Limitation("device-differs", text, current().location, hint))
