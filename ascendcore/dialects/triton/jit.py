"""`@triton.jit`, and launches."""

import abc
import functools
import hashlib
import inspect
import operator
import types as python_types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from ascendcore import config
from ascendcore.backend import Call
from ascendcore.diagnostics import Refusal, unknown_name
from ascendcore.dialects.triton import refusals, types
from ascendcore.dialects.triton.arguments import constexpr_reader, in_kernel, reader
from ascendcore.dialects.triton.options import LAUNCH_OPTIONS
from ascendcore.dialects.triton.rules import TRITON
from ascendcore.frontend.fingerprints import is_symbolic
from ascendcore.ir import DType, Kernel, Value, format_kernel
from ascendcore.launcher import Built, Launcher, Reader
from ascendcore.plugins import registry
from ascendcore.runtime import Grid

__all__ = ["CompiledKernel", "JITFunction", "KernelInterface", "constexpr_function", "jit"]
__tracebackhide__ = True

_MAX_GRID_EXTENT = 2**31 - 1
_MAX_PROGRAMS = 2**40


class KernelInterface(abc.ABC):
    """What can be launched as `kernel[grid](...)`: a jit function, or a wrapper of one."""

    arg_names: list[str]

    @abc.abstractmethod
    def run(self, *args: Any, grid: object, warmup: bool, **kwargs: Any) -> Any:
        """With `warmup`, only compile."""

    def __getitem__(self, grid: object) -> Callable[..., Any]:
        return functools.partial(self.run, grid=grid, warmup=False)

    def warmup(self, *args: Any, grid: object, **kwargs: Any) -> Any:
        """A dtype may stand for a tensor."""
        compiled = self.run(*args, grid=grid, warmup=True, **kwargs)
        if isinstance(compiled, CompiledKernel):  # a tuner gives a list, and has told the plugins of its configs
            registry().hook.ascendcore_warming(kernel=compiled._kernel, call=compiled._call, settings=config.settings())
        return compiled


@attrs.frozen
class KernelParam:
    num: int
    name: str
    default: object
    is_constexpr: bool
    do_not_specialize: bool
    declared: DType | None

    @classmethod
    def of(cls, num: int, parameter: inspect.Parameter, unspecialized: Sequence[object]) -> "KernelParam":
        annotation = parameter.annotation
        if isinstance(annotation, str):
            annotation = getattr(types, annotation.rpartition(".")[2], None)
        declared = annotation.ir if type(annotation) is types.dtype else None
        is_listed = num in unspecialized or parameter.name in unspecialized
        return cls(num, parameter.name, parameter.default, annotation is types.constexpr, is_listed, declared)

    @property
    def has_default(self) -> bool:
        return self.default is not inspect.Parameter.empty


@attrs.define(eq=False)
class CompiledKernel:
    """What a launch or a warm-up returns. Launching it again needs no constexpr arguments."""

    _kernel: Kernel
    _call: Call
    n_regs = n_spills = 0

    @property
    def name(self) -> str:
        return self._kernel.name

    @property
    def asm(self) -> dict[str, str]:
        return {"ttir": format_kernel(self._kernel)}

    @property
    def metadata(self) -> object:
        return python_types.SimpleNamespace(**{"name": self.name, "shared": 1, "num_warps": 4, **self._kernel.options})

    def _init_handles(self) -> None:
        """Triton's tutorials call this to load the binary."""

    def __getitem__(self, grid: object) -> Callable[..., "CompiledKernel"]:
        function: JITFunction = self._call.function
        constants = {each.name: self._call.arguments[each.name] for each in function.params if each.is_constexpr}
        every, others = function.arg_names, [name for name in function.arg_names if name not in constants]

        def launch(*args: object, stream: object = None) -> CompiledKernel:
            given = dict(zip(every if len(args) == len(every) else others, args, strict=False))
            return function.run(grid=grid, warmup=False, **{**constants, **given})

        return launch


class JITFunction(Launcher, KernelInterface):
    dialect_name = "triton"

    def __init__(
        self, fn: Callable[..., Any], do_not_specialize: Sequence[object] | None = None, **options: object
    ) -> None:
        """The options guide the device's compiler. No argument is specialised here, listed or not."""
        super().__init__(fn, TRITON)
        self.__globals__ = self._source.globals
        self.options = {"do_not_specialize": do_not_specialize, **options}
        parameters = self.signature.parameters.values()
        self.params = [KernelParam.of(num, each, do_not_specialize or ()) for num, each in enumerate(parameters)]
        self.arg_names = [param.name for param in self.params]
        self._params = dict(zip(self.arg_names, self.params, strict=True))

    @property
    def src(self) -> str:
        """Libraries paste it into the kernels that they generate."""
        return self._source.text

    @functools.cached_property
    def cache_key(self) -> str:
        return hashlib.sha256(f"{self.location}\n{self.src}".encode(errors="surrogateescape")).hexdigest()

    def run(self, /, *args: Any, grid: object, warmup: bool, **kwargs: Any) -> CompiledKernel:
        return CompiledKernel(*self._launch(grid, args, kwargs, is_warmup=warmup))

    def _options(self, keywords: dict[str, object]) -> Mapping[str, object]:
        for name in keywords:
            if name not in LAUNCH_OPTIONS:
                raise Refusal(f"{unknown_name('argument', name, self.arg_names)}, and the device's launch options")
        return keywords

    def _build(self, trace: Callable[[], Kernel], options: Mapping[str, object], /) -> Built:
        return super()._build(lambda: refusals.with_refusals(trace()), options)

    def _reader(self, name: str, kind: type) -> Reader:
        param = self._params[name]
        return constexpr_reader(kind) if param.is_constexpr else reader(kind, param.declared)

    def _in_kernel(self, form: Any, params: Iterator[Value]) -> object:
        return in_kernel(form, params)

    def _grid(self, grid: Any, given: Mapping[str, object]) -> Grid:
        return grid_extents(grid(dict(given)) if callable(grid) else grid)


def grid_extents(grid: Any) -> Grid:
    try:
        x, y, z = (*grid, 1, 1, 1)[: max(3, len(grid))]
        if not (type(x) is type(y) is type(z) is int):
            x, y, z = (each if is_symbolic(each) else operator.index(each) for each in (x, y, z))
    except (TypeError, ValueError):
        raise Refusal(f"a grid is a tuple of 1 to 3 integers, not {grid!r}", hint="write kernel[(n,)](...)") from None
    fits = 0 <= x <= _MAX_GRID_EXTENT and 0 <= y <= _MAX_GRID_EXTENT and 0 <= z <= _MAX_GRID_EXTENT
    if not (grid and fits and x * y * z <= _MAX_PROGRAMS):
        limits = f"extents from 0 to {_MAX_GRID_EXTENT}, and at most 2**40 programs"
        raise Refusal(f"a grid has 1 to 3 {limits}, not {grid!r}")
    return x, y, z


def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    return functools.partial(JITFunction, **options) if fn is None else JITFunction(fn, **options)


def constexpr_function(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Any plain function already runs at compile time. The device wants this mark on it."""
    vars(fn)["is_constexpr_function"] = True
    return fn
