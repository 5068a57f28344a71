"""The config keys that choose a toolchain."""

import os

from ascendcore.backend import Setting, Settings

_MAX_SECONDS = 24 * 3600


def _seconds(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= _MAX_SECONDS:
        raise ValueError(f"expected a number of seconds above 0 and up to {_MAX_SECONDS}, not {value!r}")
    return value


PYTHON = Setting("toolchain_python", "")
COMPILER = Setting("toolchain_compiler", "")
TIMEOUT = Setting("toolchain_timeout", 60.0, _seconds)
KEYS = (PYTHON, COMPILER, TIMEOUT)


def path_of(key: Setting[str], settings: Settings) -> str:
    """A path in a config file is relative to that file. Links stay, since a virtual environment's Python is one."""
    if not settings[key]:
        return ""
    origin = settings.origins[key.key]
    folder = os.path.dirname(origin) if os.path.isabs(origin) else ""
    return os.path.abspath(os.path.join(folder, os.path.expanduser(settings[key])))
