"""Tells the user's Python frames from those of ascendcore and of the libraries that it uses."""

import functools
import importlib.metadata
import sys
from types import FrameType

from ascendcore.diagnostics import Location

_LIBRARIES = sys.stdlib_module_names | {"attr", "ml_dtypes", "numpy", "pluggy", "sympy", "torch", "z3"}
_FORMATTERS = ("__repr__", "__str__", "__format__")


@functools.cache
def _our_packages() -> set[str]:
    plugins = importlib.metadata.entry_points(group="ascendcore")
    return {"ascendcore", __package__, *(plugin.module.partition(".")[0] for plugin in plugins)}


def _is_ours(module: object) -> bool:
    return str(module).partition(".")[0] in _our_packages()


def is_users(module: object) -> bool:
    return not _is_ours(module) and str(module).partition(".")[0] not in _LIBRARIES


def location_of(frame: FrameType) -> Location:
    return Location(frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno, frame.f_code.co_name)


def user_caller() -> Location | None:
    """The user's line that called the calling method, directly or through libraries. None if ascendcore called it.

    Text belongs to the code that asked for it, so a `__repr__` in between is skipped.
    """
    frame: FrameType | None = sys._getframe(2)
    while frame and not is_users(module := frame.f_globals.get("__name__")):
        if _is_ours(module) and not any(name in frame.f_code.co_qualname for name in _FORMATTERS):
            return None
        frame = frame.f_back
    return location_of(frame) if frame else None
