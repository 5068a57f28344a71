"""Tells the user's Python frames from those of ascendcore, of its plugins' hooks and of the libraries that it uses."""

import functools
import sys
import sysconfig
from types import FrameType

from ascendcore.diagnostics import Location

_OURS = frozenset({"ascendcore", __package__})
_LIBRARIES = frozenset({"attr", "ml_dtypes", "numpy", "pluggy", "sympy", "torch", "z3"})
_HOOK_CALLERS = ("ascendcore.runtime", "ascendcore.plugins.registry")  # they call launch hooks without pluggy
_FORMATTERS = ("__repr__", "__str__", "__format__")


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


@functools.cache
def _standard_folders() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), sysconfig.get_config_var("DESTSHARED") or sys.base_exec_prefix


def _is_standard(package: str) -> bool:
    """A file of the user's may bear the name of a standard module, as `profile.py` does."""
    if package not in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(package), "__file__", None)
    return file is None or file.startswith(_standard_folders())


def is_users(module: object) -> bool:
    package = str(module).partition(".")[0]
    return not (package in _OURS or package in _LIBRARIES or _is_standard(package))


def is_users_frame(frame: FrameType) -> bool:
    """A package may be a plugin and launch kernels too, so its code counts as a plugin's only inside a hook."""
    is_generated = frame.f_code.co_filename.startswith("<attrs generated") or "_tuple_new" in frame.f_globals
    return is_users(_package(frame)) and not is_generated and not _is_in_hook(frame)


def _is_in_hook(frame: FrameType) -> bool:
    while (caller := frame.f_back) and _package(caller) not in _OURS:
        frame = caller
    return caller is not None and (_package(frame) == "pluggy" or caller.f_globals["__name__"] in _HOOK_CALLERS)


def location_of(frame: FrameType) -> Location:
    return Location(frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno, frame.f_code.co_name)


def _asking_frame() -> FrameType | None:
    """The nearest frame of the user's or of ours, above the method that called our caller.

    Text belongs to the code that asked for it, so a `__repr__` of ours in between is skipped.
    """
    frame: FrameType | None = sys._getframe(3)
    while frame and not is_users_frame(frame):
        if _package(frame) in _OURS and not any(name in frame.f_code.co_qualname for name in _FORMATTERS):
            break
        if _package(frame) == "threading":  # what lies above only started the thread
            return None
        frame = frame.f_back
    return frame


def user_caller() -> Location | None:
    """The user's line that called the calling method, directly or through libraries. None if ascendcore called it."""
    frame = _asking_frame()
    return location_of(frame) if frame and _package(frame) not in _OURS else None


def is_called_by_us() -> bool:
    """The same question, in a thread that may hold no frame of the user's."""
    frame = _asking_frame()
    return frame is not None and _package(frame) in _OURS
