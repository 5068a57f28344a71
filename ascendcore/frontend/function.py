"""Functions that are read by the front end and never run by Python."""

import functools
import inspect
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ascendcore.diagnostics import AscendcoreError, Location, require
from ascendcore.frontend.cells import Path
from ascendcore.frontend.dialect import Dialect
from ascendcore.frontend.expressions import Inlined
from ascendcore.frontend.op_calls import adapter
from ascendcore.frontend.plain import PlainPython
from ascendcore.frontend.source import Source
from ascendcore.frontend.statements import Statements, bind_call
from ascendcore.ir import Kernel, TileType, Value
from ascendcore.ir.builder import Builder, OpenRegion, collector_paused, current, is_building


class JitFunction(Inlined):
    """Calling one inside a kernel inlines it. A dialect's subclass adds the way to launch it."""

    def __init__(self, fn: Callable[..., Any], dialect: Dialect) -> None:
        plain = inspect.unwrap(fn)
        if not isinstance(plain, types.FunctionType):
            raise AscendcoreError(f"jit needs a Python function, not {fn!r}")
        functools.update_wrapper(self, fn, updated=())
        self.fn = fn
        self.signature = inspect.signature(plain)
        self._dialect = dialect
        self._source = Source(plain)

    def __repr__(self) -> str:
        return f"<jit function {self._source.name}>"

    @property
    def location(self) -> Location:
        return self._source.location

    def __call__(self, *args: object, **kwargs: object) -> Any:
        if not is_building():
            name = self._source.name
            raise AscendcoreError(f"{name} is a jit function: launch it as {name}[grid](...), or call it from a kernel")
        return self._run(bind_call(self._source.name, self.signature, args, kwargs), current().location)

    @collector_paused()
    def trace(
        self, params: Sequence[tuple[str, TileType]], arguments: Callable[[Iterator[Value]], Mapping[str, object]]
    ) -> Kernel:
        """Build the kernel. `arguments` makes the function's arguments from the values of the run-time `params`."""
        builder = Builder(self.location)
        builder.adapter = functools.partial(adapter, self._dialect)
        with builder.inside(OpenRegion(type for _, type in params)) as body, Path().taken():
            for value, (name, _) in zip(body.params, params, strict=True):
                builder.name(value, name)
            result = self._run(arguments(iter(body.params)), caller=None)
        require(
            result is None or self._dialect.ignores_result, "a kernel cannot return a value", "store it in an argument"
        )
        notes = tuple(dict.fromkeys(builder.notes))
        return Kernel(self._source.name, body.close(), builder.location, builder.names, notes)

    def _run(self, arguments: Mapping[str, object], caller: Location | None) -> object:
        frame = PlainPython if self._dialect.is_plain_python else Statements
        return frame(self._source, self._dialect, caller).run_function(dict(arguments))
