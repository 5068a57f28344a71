"""`@asc.jit`, and launches."""

import enum
import functools
import inspect
import numbers
import re
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs

from ascendcore.diagnostics import Refusal, unknown_name
from ascendcore.dialects.asc.arguments import form_of, in_kernel
from ascendcore.dialects.asc.config import KernelType
from ascendcore.dialects.asc.placement import has_automatic_tensors
from ascendcore.dialects.asc.roles import build_for_cores
from ascendcore.dialects.asc.rules import ASC
from ascendcore.dialects.asc.scalar import at_run_time, is_number
from ascendcore.dialects.asc.types import ConstExpr
from ascendcore.frontend.fingerprints import is_symbolic
from ascendcore.ir import Kernel, Value, dtypes
from ascendcore.ir.rewrite import rewrite
from ascendcore.launcher import Built, Launcher, Reader, static_reader
from ascendcore.ops.instructions import set_flag, wait_flag
from ascendcore.runtime import Grid

__all__ = ["JITFunction", "jit"]
__tracebackhide__ = True

_OPTIONS = """
    always_compile auto_sync auto_sync_log bisheng_options capture_exceptions debug insert_sync ir_multithreading
    kernel_type matmul_cube_only opt_level print_ir_before_all run_passes strip_loc verify_sync
""".split()


def _is_constexpr(parameter: inspect.Parameter) -> bool:
    annotation = parameter.annotation
    if isinstance(annotation, str):
        return bool(re.match(r"(\w+\.)*ConstExpr\b", annotation))
    return ConstExpr in (annotation, typing.get_origin(annotation))


def _across_a_call(thing: object) -> object:
    """A number that goes into or out of a jit function becomes a run-time one."""
    return at_run_time(thing) if is_number(thing) and not isinstance(thing, enum.Enum) else thing


class JITFunction(Launcher):
    dialect_name = "asc"

    def __init__(self, fn: Callable[..., Any], **options: object) -> None:
        super().__init__(fn, ASC)
        self.default_options = options
        self._constexprs = {name for name, each in self.signature.parameters.items() if _is_constexpr(each)}

    def _run(self, arguments: Mapping[str, object], caller: Any) -> object:
        passed = {name: each if name in self._constexprs else _across_a_call(each) for name, each in arguments.items()}
        result = super()._run(passed, caller)
        return [*map(_across_a_call, result)] if isinstance(result, tuple | list) else _across_a_call(result)

    def __getitem__(self, cores: object) -> Callable[..., None]:
        def launch(*args: object, **kwargs: object) -> None:
            self._launch(cores, args, kwargs)

        return launch

    def _grid(self, grid: Any, given: Mapping[str, object]) -> Grid:
        """The stream changes nothing, since every launch ends before it returns."""
        cores: Any = grid[0] if isinstance(grid, tuple) and 1 <= len(grid) <= 2 else grid
        is_integer: bool = isinstance(cores, numbers.Integral)
        if not (is_integer and 0 < cores <= dtypes.int32.max):
            raise Refusal(f"a launch needs a number of cores above 0, not {cores!r}", hint="write kernel[8](...)")
        return cores if is_symbolic(cores) else int(cores), 1, 1

    def _options(self, keywords: dict[str, object]) -> Mapping[str, object]:
        options = self.default_options | keywords
        for name in options.keys() - _OPTIONS:
            raise Refusal(unknown_name("argument or option", name, _OPTIONS))
        if not isinstance(kernel_type := options.get("kernel_type"), KernelType | None):
            raise Refusal(f"kernel_type must be a member of config.KernelType, not {kernel_type!r}")
        return options

    def _reader(self, name: str, kind: type) -> Reader:
        return static_reader(kind, ConstExpr.unwrap) if name in self._constexprs else form_of

    def _in_kernel(self, form: Any, params: Iterator[Value]) -> object:
        return in_kernel(form, params)

    def _build(self, trace: Callable[[], Kernel], options: Mapping[str, object]) -> Built:
        built = build_for_cores(trace, options)
        kernel, options = built.kernel, built.kernel.options
        if has_automatic_tensors(kernel):
            options = {**options, "insert_sync": options.get("insert_sync") is not False}
        kernel = _without_flags(kernel) if options.get("insert_sync") else kernel
        return attrs.evolve(built, kernel=attrs.evolve(kernel, options=options))


def _without_flags(kernel: Kernel) -> Kernel:
    """PyAsc's compiler erases a kernel's own flags before it inserts synchronisation."""
    return rewrite(kernel, lambda op, _: () if op.spec in (set_flag, wait_flag) else None)


def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    return functools.partial(JITFunction, **options) if fn is None else JITFunction(fn, **options)
