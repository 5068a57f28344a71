"""`@asc.jit`, and launches."""

import enum
import functools
import inspect
import numbers
import re
import typing
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import attrs

from ascendcore import runtime
from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.dialects.asc.arguments import Arguments, in_kernel
from ascendcore.dialects.asc.config import KernelType
from ascendcore.dialects.asc.core import fresh_core
from ascendcore.dialects.asc.placement import has_automatic_tensors, place_automatic_tensors
from ascendcore.dialects.asc.rules import ASC
from ascendcore.dialects.asc.scalar import at_run_time, is_number
from ascendcore.dialects.asc.types import ConstExpr
from ascendcore.dialects.static import is_symbolic
from ascendcore.frames import at_the_kernels_line
from ascendcore.frontend import JitFunction, Trace
from ascendcore.ir import Kernel, TileType, Values, dtypes
from ascendcore.ir.builder import current
from ascendcore.ir.rewrite import rewrite
from ascendcore.ops.instructions import set_flag, wait_flag

__all__ = ["JITFunction", "jit"]
__tracebackhide__ = True

_OPTIONS = """
    always_compile auto_sync auto_sync_log bisheng_options capture_exceptions debug insert_sync ir_multithreading
    kernel_type matmul_cube_only opt_level print_ir_before_all run_passes strip_loc verify_sync
""".split()
_VECTOR_KERNELS = (None, KernelType.AIV_ONLY, KernelType.MIX_AIV_HARD_SYNC, KernelType.MIX_AIV_1_0)


def _is_constexpr(parameter: inspect.Parameter) -> bool:
    annotation = parameter.annotation
    if isinstance(annotation, str):
        return bool(re.match(r"(\w+\.)*ConstExpr\b", annotation))
    return ConstExpr in (annotation, typing.get_origin(annotation))


def _across_a_call(thing: object) -> object:
    """A number that goes into or out of a jit function becomes a run-time one."""
    return at_run_time(thing) if is_number(thing) and not isinstance(thing, enum.Enum) else thing


class JITFunction(JitFunction):
    def __init__(self, fn: Callable[..., Any], **options: object) -> None:
        super().__init__(fn, ASC)
        self.default_options = options
        self._constexprs = {name for name, each in self.signature.parameters.items() if _is_constexpr(each)}
        self._traces: dict[Hashable, Trace] = {}

    def _run(self, arguments: Mapping[str, object], caller: Any) -> object:
        passed = {name: each if name in self._constexprs else _across_a_call(each) for name, each in arguments.items()}
        result = super()._run(passed, caller)
        if caller is None:
            require(result is None, "a kernel cannot return a value", "store it in an argument")
        return [*map(_across_a_call, result)] if isinstance(result, tuple | list) else _across_a_call(result)

    def __getitem__(self, cores: object) -> Callable[..., None]:
        """The stream changes nothing, since every launch ends before it returns."""
        return functools.partial(self._launch, cores[0] if isinstance(cores, tuple) and 1 <= len(cores) <= 2 else cores)

    def _launch(self, cores: Any, /, *args: object, **kwargs: object) -> None:
        with at_the_kernels_line():
            try:
                is_integer: bool = isinstance(cores, numbers.Integral)
                is_count = is_integer and 0 < cores <= dtypes.int32.max
                require(is_count, f"a launch needs a number of cores above 0, not {cores!r}", "write kernel[8](...)")
                options = {name: kwargs.pop(name) for name in list(kwargs) if name not in self.signature.parameters}
                arguments = Arguments()
                trace = self._specialize(self._bind(args, kwargs), self.default_options | options, arguments)
            except Refusal as refusal:
                raise refusal.at(self.location) from None
            runtime.launch(
                trace.kernel, (cores if is_symbolic(cores) else int(cores), 1, 1), arguments.passed, arguments.listed
            )

    def _bind(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> Mapping[str, object]:
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            names = ", ".join(self.signature.parameters)
            raise Refusal(f"bad launch: {error}", hint=f"its parameters are {names}") from None
        return bound.arguments

    def _specialize(self, given: Mapping[str, object], options: Mapping[str, object], arguments: Arguments) -> Trace:
        forms = {
            name: (arguments.static if name in self._constexprs else arguments.runtime)(name, value)
            for name, value in given.items()
        }
        key = (*forms.values(), repr(options), *arguments.strided)
        if (trace := self._traces.get(key)) is None or not trace.is_current():
            _check_options(options)
            params = [(name, TileType(dtype)) for name, dtype in arguments.params]
            with fresh_core():
                trace = self.trace(params, functools.partial(_in_kernel, forms, arguments.strided), options)
            if has_automatic_tensors(trace.kernel):
                synced = {**options, "insert_sync": options.get("insert_sync") is not False}
                trace = attrs.evolve(trace, kernel=attrs.evolve(place_automatic_tensors(trace.kernel), options=synced))
            if trace.kernel.options.get("insert_sync"):
                trace = attrs.evolve(trace, kernel=_without_flags(trace.kernel))
            self._traces[key] = trace
        return trace


def _without_flags(kernel: Kernel) -> Kernel:
    """PyAsc's compiler erases a kernel's own flags before it inserts synchronisation."""
    return rewrite(kernel, lambda op, _: () if op.spec in (set_flag, wait_flag) else None)


def _check_options(options: Mapping[str, object]) -> None:
    for name in options.keys() - set(_OPTIONS):
        raise Refusal(unknown_name("argument or option", name, _OPTIONS))
    if options.get("kernel_type") not in _VECTOR_KERNELS or options.get("matmul_cube_only"):
        raise Refusal("PyAsc kernels that use the cube cores are not built", code="unsupported")


def _in_kernel(forms: Mapping[str, Hashable], strided: Sequence[str], params: Values) -> dict[str, object]:
    for name in strided:
        text = f"{name!r} is not contiguous: here the kernel sees its storage, but PyAsc hands the device a dense copy"
        current().note("device-differs", text, "pass a contiguous array")
    remaining = iter(params)
    return {name: in_kernel(form, remaining) for name, form in forms.items()}


def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    return functools.partial(JITFunction, **options) if fn is None else JITFunction(fn, **options)
