"""`@triton.jit`, and launches."""

import functools
import inspect
import operator
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import attrs

from ascendcore import runtime
from ascendcore.diagnostics import Refusal, unknown_name
from ascendcore.dialects.triton import types
from ascendcore.dialects.triton.arguments import Arguments, in_kernel
from ascendcore.dialects.triton.options import LAUNCH_OPTIONS
from ascendcore.dialects.triton.rules import TRITON
from ascendcore.frontend import JitFunction, Trace
from ascendcore.ir import DType, Kernel, TileType, Values, format_kernel

__all__ = ["JITFunction", "jit"]

_MAX_GRID_EXTENT = 2**31 - 1
_MAX_PROGRAMS = 2**40


@attrs.frozen
class CompiledKernel:
    """What a launch returns."""

    _kernel: Kernel

    @property
    def asm(self) -> dict[str, str]:
        return {"ttir": format_kernel(self._kernel)}


def _is_constexpr(parameter: inspect.Parameter) -> bool:
    annotation = parameter.annotation
    return annotation is types.constexpr or (isinstance(annotation, str) and "constexpr" in annotation)


def _declared_type(parameter: inspect.Parameter) -> DType | None:
    annotation = parameter.annotation
    if isinstance(annotation, str):
        annotation = getattr(types, annotation.rpartition(".")[2], None)
    return annotation.ir if type(annotation) is types.dtype else None


class JITFunction(JitFunction):
    def __init__(self, fn: Callable[..., Any]) -> None:
        super().__init__(fn, TRITON)
        parameters = self.signature.parameters
        self.arg_names = list(parameters)
        self._constexprs = {name for name, parameter in parameters.items() if _is_constexpr(parameter)}
        self._declared = {name: _declared_type(parameter) for name, parameter in parameters.items()}
        self._traces: dict[Hashable, Trace] = {}

    def __getitem__(self, grid: object) -> Callable[..., CompiledKernel]:
        return functools.partial(self._launch, grid)

    def _launch(self, grid: object, /, *args: object, **kwargs: object) -> CompiledKernel:
        try:
            options = {name: kwargs.pop(name) for name in list(kwargs) if name not in self._declared}
            given = self._bind(args, kwargs, options)
            extents = _grid_extents(grid(dict(given)) if callable(grid) else grid)
            arguments = Arguments()
            forms = {
                name: arguments.static(name, value)
                if name in self._constexprs
                else arguments.runtime(name, value, self._declared[name])
                for name, value in given.items()
            }
        except Refusal as refusal:
            raise refusal.at(self.location) from None
        key = (*forms.values(), repr(options))
        trace = self._traces.get(key)
        if trace is None or not trace.is_current():
            params = [(name, TileType(dtype)) for name, dtype in arguments.params]
            trace = self._traces[key] = self.trace(params, functools.partial(_in_kernel, forms), options)
        runtime.launch(trace.kernel, extents, arguments.passed)
        return CompiledKernel(trace.kernel)

    def _bind(self, args: tuple[object, ...], kwargs: dict[str, object], options: dict[str, object]) -> dict[str, Any]:
        for name in options.keys() - LAUNCH_OPTIONS:
            raise Refusal(f"{unknown_name('argument', name, self.arg_names)}, and the device's launch options")
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise Refusal(f"bad launch: {error}", hint=f"its parameters are {', '.join(self.arg_names)}") from None
        bound.apply_defaults()
        return bound.arguments


def _in_kernel(forms: Mapping[str, Hashable], params: Values) -> dict[str, object]:
    remaining = iter(params)
    return {name: in_kernel(form, remaining) for name, form in forms.items()}


def _grid_extents(grid: Any) -> tuple[int, int, int]:
    try:
        x, y, z = (*map(operator.index, grid), *(1,) * (3 - len(grid)))
    except (TypeError, ValueError):
        raise Refusal(f"a grid is a tuple of 1 to 3 integers, not {grid!r}", hint="write kernel[(n,)](...)") from None
    if not (grid and min(x, y, z) >= 0 and max(x, y, z) <= _MAX_GRID_EXTENT and x * y * z <= _MAX_PROGRAMS):
        raise Refusal(
            f"a grid has 1 to 3 extents from 0 to {_MAX_GRID_EXTENT}, and at most 2**40 programs, not {grid!r}"
        )
    return x, y, z


def jit(
    fn: Callable[..., Any] | None = None,
    *,
    version: object = None,
    repr: object = None,
    launch_metadata: object = None,
    do_not_specialize: object = None,
    do_not_specialize_on_alignment: object = None,
    debug: object = None,
    noinline: object = None,
) -> Any:
    """The options guide the device's compiler, and change no value."""
    return JITFunction if fn is None else JITFunction(fn)
