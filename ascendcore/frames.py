"""Python frames that stand at a kernel's line, so that tracebacks and debuggers show it."""

import ast
from collections.abc import Callable
from typing import Any

from ascendcore.diagnostics import AscendcoreError, KernelError, Location

__tracebackhide__ = True


def run_at(location: Location, source: str, scope: dict[str, Any]) -> None:
    """Run `source`, whose last line poses as the one at `location`."""
    tree = ast.parse(source)
    for node in ast.walk(tree):  # or a traceback would underline the wrong columns
        vars(node).update(col_offset=-1, end_col_offset=-1)
    code = compile(tree, location.file, "exec")
    exec(code.replace(co_name=location.function, co_firstlineno=location.line - source.count("\n")), scope)


class at_the_kernels_line:
    """Gives an error from inside a traceback that ends at the kernel's line, with none of our frames."""

    def __init__(self, on_error: Callable[[KernelError], None] | None = None) -> None:
        self._on_error = on_error

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, AscendcoreError):
            error.with_traceback(None)
        if isinstance(error, KernelError):
            if self._on_error:
                self._on_error(error)
            run_at(error.diagnostic.location, "raise error", {"error": error})
