"""`@pypto.frontend.jit`, and launches."""

import functools
import inspect
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ascendcore import scalars
from ascendcore.backend import Buffer, StandIn
from ascendcore.backend.buffers import as_buffer
from ascendcore.diagnostics import AscendcoreError, Refusal, unknown_name
from ascendcore.dialects.pypto import options
from ascendcore.dialects.pypto.arguments import TensorForm, form_of
from ascendcore.dialects.pypto.rules import PYPTO
from ascendcore.dialects.pypto.scope import SCOPE, Scope, arena_name
from ascendcore.dialects.pypto.symbolic import Size
from ascendcore.ir import DType, Kernel, Number, Value, Values
from ascendcore.ir.builder import is_building
from ascendcore.launcher import Arguments, Built, Launcher
from ascendcore.runtime import Grid

__all__ = ["jit"]
__tracebackhide__ = True

_KEYWORDS = (*options.OPTION_GROUPS, "new_ir", "create_new_logical_tensor")


def _temporaries(params: Values, sizes: Mapping[DType, Size], passed: Sequence[Number | Buffer]) -> list[Buffer]:
    values: dict[object, Any] = dict(zip(params, passed, strict=False))
    model = next((each.owner for each in passed if isinstance(each, Buffer) and not each.has_memory), None)
    return [_zeros(dtype, _evaluated(size, values), model) for dtype, size in sizes.items()]


def _evaluated(size: Size, values: Mapping[object, int]) -> int:
    return size if isinstance(size, int) else scalars.compute(size.term, lambda axis: values[axis.key.value])  # type: ignore[attr-defined]


def _zeros(dtype: DType, count: int, model: object) -> Buffer:
    """`model` is an argument that has no memory, if there is one. The result is then of its kind, and has none."""
    torch = sys.modules.get("torch")
    try:
        if isinstance(model, StandIn):
            array: object = model.new_empty(count, dtype.name)
        elif torch and model is not None:
            array = torch.empty(count, dtype=getattr(torch, dtype.name), device="meta")
        else:
            array = np.zeros(count, dtype.numpy)
    except (MemoryError, ValueError):
        text = f"there is no memory for the {count * dtype.size} bytes of this launch's temporary tensors"
        raise Refusal(text, code="unsupported", hint="work on views, in a pypto.loop") from None
    buffer = as_buffer(arena_name(dtype), array)
    assert buffer
    buffer.is_temporary = True
    return buffer


class JitKernel(Launcher):
    """Calling it launches it, as one program. Arguments that are not tensors are compiled in."""

    dialect_name = "pypto"

    def __init__(self, fn: Callable[..., Any], **settings: Any) -> None:
        super().__init__(fn, PYPTO)
        for name in settings.keys() - _KEYWORDS:
            raise AscendcoreError(f"jit has an {unknown_name('keyword', name, _KEYWORDS)}")
        self._settings = {group: settings[group] for group in options.OPTION_GROUPS if group in settings}

    @functools.cached_property
    def _annotations(self) -> dict[str, Any]:
        try:
            return inspect.get_annotations(self.fn, eval_str=True)
        except NameError as error:
            raise Refusal(f"an annotation is text that cannot be evaluated: {error}") from None

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        if is_building():
            return super().__call__(*args, **kwargs)
        self._launch(None, args, kwargs)
        return None

    def _grid(self, grid: None, given: Mapping[str, object]) -> Grid:
        return 1, 1, 1

    def _options(self, keywords: dict[str, object]) -> Mapping[str, object]:
        """Those that the host has set. The decorator's never change."""
        for name in keywords:
            raise Refusal(f"bad launch: {unknown_name('argument', name, self.signature.parameters)}")
        return options.in_force()

    def _form(self, name: str, value: object, arguments: Arguments) -> Hashable:
        return form_of(name, value, self._annotations.get(name), arguments)

    def _in_kernel(self, form: TensorForm, params: Iterator[Value]) -> object:
        return form.in_kernel(params)

    def _build(self, trace: Callable[[], Kernel], _: Mapping[str, object], /) -> Built:
        changing = set[Hashable]()
        while True:
            token = SCOPE.set(scope := Scope(changing))
            try:
                with options.options(**self._settings):
                    kernel, codegen = trace(), options.get_group("codegen_options")
            finally:
                SCOPE.reset(token)
            if scope.is_settled:
                sizes = {dtype: arena.size for dtype, arena in scope.arenas.items()}
                kernel = attrs.evolve(kernel, options=codegen | {"dynamic": bool(scope.has_loops or scope.axes)})
                return Built(kernel, functools.partial(_temporaries, kernel.body.params, sizes) if sizes else None)
            changing = changing | scope.written


def jit(func: Callable[..., Any] | None = None, **settings: Any) -> Any:
    return functools.partial(JitKernel, **settings) if func is None else JitKernel(func, **settings)
