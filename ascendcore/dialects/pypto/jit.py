"""`@pypto.frontend.jit`, and launches."""

import functools
import inspect
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ascendcore import runtime, scalars
from ascendcore.backend import Buffer, StandIn
from ascendcore.backend.buffers import as_buffer
from ascendcore.diagnostics import AscendcoreError, Refusal, require, unknown_name
from ascendcore.dialects.pypto import options
from ascendcore.dialects.pypto.arguments import Arguments, TensorForm
from ascendcore.dialects.pypto.rules import PYPTO
from ascendcore.dialects.pypto.scope import SCOPE, Scope, arena_name
from ascendcore.dialects.pypto.symbolic import Size
from ascendcore.dialects.static import as_constant
from ascendcore.frames import at_the_kernels_line
from ascendcore.frontend import JitFunction, Trace
from ascendcore.ir import DType, Kernel, Number, Values
from ascendcore.ir.builder import is_building

__all__ = ["jit"]
__tracebackhide__ = True

_KEYWORDS = (*options.OPTION_GROUPS, "new_ir", "create_new_logical_tensor")


@attrs.frozen
class _Compiled:
    kernel: Kernel
    trace: Trace
    temporaries: Mapping[DType, Size]

    def temporary_buffers(self, passed: Sequence[Number | Buffer]) -> list[Buffer]:
        """The kernel's last arguments."""
        values: dict[object, Any] = dict(zip(self.kernel.body.params, passed, strict=False))
        unreal = next((each.owner for each in passed if isinstance(each, Buffer) and not each.has_memory), None)
        return [_zeros(dtype, _evaluated(size, values), unreal) for dtype, size in self.temporaries.items()]


def _evaluated(size: Size, values: Mapping[object, int]) -> int:
    return size if isinstance(size, int) else scalars.compute(size.term, lambda axis: values[axis.key.value])  # type: ignore[attr-defined]


def _zeros(dtype: DType, count: int, unreal: object) -> Buffer:
    """If an argument is `unreal`, so is this."""
    torch = sys.modules.get("torch")
    try:
        if isinstance(unreal, StandIn):
            array: object = unreal.new_empty(count, dtype.name)
        elif torch and unreal is not None:
            array = torch.empty(count, dtype=getattr(torch, dtype.name), device="meta")
        else:
            array = np.zeros(count, dtype.numpy)
    except (MemoryError, ValueError):
        text = f"there is no memory for the {count * dtype.size} bytes of this launch's temporary tensors"
        raise Refusal(text, code="unsupported", hint="work on views, in a pypto.loop") from None
    buffer = as_buffer(arena_name(dtype), array)
    assert buffer
    return buffer


class JitKernel(JitFunction):
    """Calling it launches it, as one program. Arguments that are not tensors are compiled in."""

    def __init__(self, fn: Callable[..., Any], **settings: Any) -> None:
        super().__init__(fn, PYPTO)
        for name in settings.keys() - _KEYWORDS:
            raise AscendcoreError(f"jit has an {unknown_name('keyword', name, _KEYWORDS)}")
        self._settings = {group: settings[group] for group in options.OPTION_GROUPS if group in settings}
        self._compiled: dict[Hashable, _Compiled] = {}

    @functools.cached_property
    def _annotations(self) -> dict[str, Any]:
        try:
            return inspect.get_annotations(self.fn, eval_str=True)
        except NameError as error:
            raise Refusal(f"an annotation is text that cannot be evaluated: {error}") from None

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        if is_building():
            return super().__call__(*args, **kwargs)
        with at_the_kernels_line():
            try:
                compiled, passed = self._specialize(self._bind(args, kwargs))
                passed += compiled.temporary_buffers(passed) if compiled.temporaries else ()
            except Refusal as refusal:
                raise refusal.at(self.location) from None
            runtime.launch(compiled.kernel, (1, 1, 1), passed)
        return None

    def _bind(self, args: tuple[object, ...], kwargs: dict[str, object]) -> dict[str, Any]:
        if not kwargs and len(args) == len(self.signature.parameters):
            return dict(zip(self.signature.parameters, args, strict=True))
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            hint = f"its parameters are {', '.join(self.signature.parameters)}"
            raise Refusal(f"bad launch: {error}", hint=hint) from None
        bound.apply_defaults()
        return bound.arguments

    def _specialize(self, given: Mapping[str, object]) -> tuple[_Compiled, list[Number | Buffer]]:
        arguments = Arguments()
        for name, value in given.items():
            arguments.add(name, value, self._annotations.get(name))
        compiled = self._compiled.get(key := tuple(arguments.forms))
        if compiled is None or not compiled.trace.is_current():
            compiled = self._compiled[key] = self._compile(given, [f for f in key if isinstance(f, TensorForm)])
        return compiled, arguments.passed

    def _compile(self, given: Mapping[str, object], tensors: Sequence[TensorForm]) -> _Compiled:
        def in_kernel(params: Values) -> dict[str, object]:
            remaining = iter(params)
            return {
                **{name: as_constant(each) for name, each in given.items()},
                **{form.name: form.in_kernel(remaining) for form in tensors},
            }

        params, changing = [param for form in tensors for param in form.params()], set[Hashable]()
        while True:
            token = SCOPE.set(scope := Scope(changing))
            try:
                with options.options(**self._settings):
                    trace = self.trace(params, in_kernel, {})
                    codegen = options.get_group("codegen_options")
            finally:
                SCOPE.reset(token)
            require(not trace.returns_something, "a kernel cannot return a value", "move it into an argument")
            if scope.is_settled:
                kernel = attrs.evolve(trace.kernel, options=codegen | {"dynamic": bool(scope.has_loops or scope.axes)})
                return _Compiled(kernel, trace, {dtype: arena.size for dtype, arena in scope.arenas.items()})
            changing = changing | scope.written


def jit(func: Callable[..., Any] | None = None, **settings: Any) -> Any:
    return functools.partial(JitKernel, **settings) if func is None else JitKernel(func, **settings)
