"""`@pypto.frontend.jit`, and launches."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ascendcore.diagnostics import AscendcoreError, Refusal, unknown_name
from ascendcore.dialects.pypto import building, options
from ascendcore.dialects.pypto.arguments import TensorForm, form_of
from ascendcore.dialects.pypto.errors import as_pyptos
from ascendcore.dialects.pypto.rules import PYPTO
from ascendcore.dialects.pypto.scope import Scope, scope
from ascendcore.dialects.pypto.tensor import Tensor
from ascendcore.ir import Kernel, Value
from ascendcore.ir.builder import current, is_building
from ascendcore.launcher import Built, Launcher, Reader
from ascendcore.runtime import Grid

__all__ = ["jit"]
__tracebackhide__ = True

_KEYWORDS = (*options.OPTION_GROUPS, "new_ir", "create_new_logical_tensor")


class JitKernel(Launcher):
    """Calling it launches it. Arguments that are not tensors are compiled in."""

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
        with as_pyptos():
            self._launch(None, args, kwargs)
        return None

    def _grid(self, grid: None, given: Mapping[str, object]) -> Grid:
        return 1, 1, 1

    def _options(self, keywords: dict[str, object]) -> Mapping[str, object]:
        """Those that the host has set. The decorator's never change."""
        for name in keywords:
            raise Refusal(f"bad launch: {unknown_name('argument', name, self.signature.parameters)}")
        return options.in_force()

    def _reader(self, name: str, kind: type) -> Reader:
        return functools.partial(form_of, annotation=self._annotations.get(name))

    def _in_kernel(self, form: TensorForm, params: Iterator[Value]) -> object:
        scope().body = current().open_region
        tensor = Tensor(name=form.name)
        tensor.bind(form.array(params), is_argument=True)
        return tensor

    def _build(self, trace: Callable[[], Kernel], _: Mapping[str, object], /) -> Built:
        with building.building(state := Scope(), self._settings):
            graph = building.described(trace(), state)
        return building.lowered(graph)


def jit(func: Callable[..., Any] | None = None, **settings: Any) -> Any:
    return functools.partial(JitKernel, **settings) if func is None else JitKernel(func, **settings)
