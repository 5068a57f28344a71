"""Whether launches go to the vendor's compiler, and the options for that. Every launch asks, so this loads nothing."""

import os
from typing import Any

_VARIABLE = "_ASCENDCORE_COMPILE"  # in the environment, so that it reaches child processes
_is_on = _VARIABLE in os.environ

OPTIONS: dict[str, dict[str, Any]] = {
    "toolchain-python": {
        "metavar": "PATH",
        "type": os.path.abspath,
        "help": "the Python that has Triton-Ascend (default: this one)",
    },
    "toolchain-compiler": {
        "metavar": "PATH",
        "type": os.path.abspath,
        "help": "the bishengir-compile to use (default: the one in that Python's environment, or else on PATH)",
    },
    "toolchain-timeout": {
        "metavar": "SECONDS",
        "type": float,
        "help": "the time that the toolchain may take for one kernel (default: 60)",
    },
}
"""The config keys that are also options, of the verb and of pytest, as arguments for argparse."""


def turn_on() -> None:
    global _is_on
    _is_on, os.environ[_VARIABLE] = True, "1"


def is_on() -> bool:
    return _is_on
