"""`@triton.jit`, and launches."""

import abc
import functools
import hashlib
import inspect
import operator
import types as python_types
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import attrs

from ascendcore import runtime
from ascendcore.backend import Buffer
from ascendcore.diagnostics import Refusal, unknown_name
from ascendcore.dialects.static import is_symbolic
from ascendcore.dialects.triton import types
from ascendcore.dialects.triton.arguments import Arguments, in_kernel
from ascendcore.dialects.triton.options import LAUNCH_OPTIONS
from ascendcore.dialects.triton.rules import TRITON
from ascendcore.frames import at_the_kernels_line
from ascendcore.frontend import JitFunction, Trace
from ascendcore.ir import DType, Kernel, Number, TileType, Values, format_kernel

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
        return self.run(*args, grid=grid, warmup=True, **kwargs)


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


@attrs.frozen
class CompiledKernel:
    """What a launch or a warm-up returns. Launching it again needs no constexpr arguments."""

    _kernel: Kernel
    _function: "JITFunction"
    _constants: Mapping[str, object]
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
        def launch(*args: object, stream: object = None) -> CompiledKernel:
            every = self._function.arg_names
            names = every if len(args) == len(every) else [name for name in every if name not in self._constants]
            return self._function.run(
                grid=grid, warmup=False, **{**self._constants, **dict(zip(names, args, strict=False))}
            )

        return launch


class JITFunction(JitFunction, KernelInterface):
    def __init__(self, fn: Callable[..., Any], do_not_specialize: Sequence[object] | None = None, **_: object) -> None:
        """The options guide the device's compiler. No argument is specialised here, listed or not."""
        super().__init__(fn, TRITON)
        self.__globals__ = self._source.globals
        parameters = self.signature.parameters.values()
        self.params = [KernelParam.of(num, each, do_not_specialize or ()) for num, each in enumerate(parameters)]
        self.arg_names = [param.name for param in self.params]
        self._names = frozenset(self.arg_names)
        self._is_plain = all(each.kind is each.POSITIONAL_OR_KEYWORD for each in parameters)
        self._traces: dict[Hashable, Trace] = {}

    @property
    def src(self) -> str:
        """Libraries paste it into the kernels that they generate."""
        return self._source.text

    @functools.cached_property
    def cache_key(self) -> str:
        return hashlib.sha256(f"{self.location}\n{self.src}".encode()).hexdigest()

    def run(self, /, *args: Any, grid: object, warmup: bool, **kwargs: Any) -> CompiledKernel:
        with at_the_kernels_line():
            try:
                options = {name: kwargs.pop(name) for name in list(kwargs) if name not in self._names}
                given = self._bind(args, kwargs, options)
                kernel, passed = self._specialize(given, options, warmup=warmup)
                extents = (0, 0, 0) if warmup else grid_extents(grid(dict(given)) if callable(grid) else grid)
            except Refusal as refusal:
                raise refusal.at(self.location) from None
            if not warmup:
                runtime.launch(kernel, extents, passed)
        return CompiledKernel(kernel, self, {each.name: given[each.name] for each in self.params if each.is_constexpr})

    def _bind(self, args: tuple[object, ...], kwargs: dict[str, object], options: dict[str, object]) -> dict[str, Any]:
        for name in options:
            if name not in LAUNCH_OPTIONS:
                raise Refusal(f"{unknown_name('argument', name, self.arg_names)}, and the device's launch options")
        given = dict(zip(self.arg_names, args, strict=False)) | kwargs
        if self._is_plain and len(given) == len(self.arg_names) == len(args) + len(kwargs):
            return given  # `inspect` would take longer than a small launch
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise Refusal(f"bad launch: {error}", hint=f"its parameters are {', '.join(self.arg_names)}") from None
        bound.apply_defaults()
        return bound.arguments

    def _specialize(
        self, given: Mapping[str, object], options: Mapping[str, object], *, warmup: bool
    ) -> tuple[Kernel, list[Number | Buffer]]:
        arguments = Arguments(dtypes_are_tensors=warmup)
        forms = {
            param.name: arguments.static(param.name, given[param.name])
            if param.is_constexpr
            else arguments.runtime(param.name, given[param.name], param.declared)
            for param in self.params
        }
        key = (*forms.values(), repr(options))
        trace = self._traces.get(key)
        if trace is None or not trace.is_current():
            params = [(name, TileType(dtype)) for name, dtype in arguments.params]
            trace = self._traces[key] = self.trace(params, functools.partial(_in_kernel, forms), options)
        return trace.kernel, arguments.passed


def _in_kernel(forms: Mapping[str, Hashable], params: Values) -> dict[str, object]:
    remaining = iter(params)
    return {name: in_kernel(form, remaining) for name, form in forms.items()}


def grid_extents(grid: Any) -> tuple[int, int, int]:
    try:
        extents: list[int] = [each if type(each) is int or is_symbolic(each) else operator.index(each) for each in grid]
        x, y, z = extents + [1] * (3 - len(grid))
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
    """Any plain function already runs at compile time."""
    return fn
