"""The system's C++ compiler."""

import enum
import functools
import os
import pathlib
import platform
import shlex
import shutil
import subprocess

import attrs

from ascendcore import AscendcoreError

_FLAGS = (
    "-std=c++17",
    "-pipe",
    "-fPIC",
    "-pthread",
    "-w",
    "-fno-exceptions",
    # The emitted code relies on these three.
    "-fwrapv",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    # Tuned for AMD, g++ would leave some sums of `dot` unfused. clang++ ignores it.
    "--param=avoid-fma-max-bits=0",
    # Or loops over tiles would become calls of memset, which stall after streamed stores.
    "-fno-builtin",
    # These two change no value, and let square roots and selects vectorise.
    "-fno-math-errno",
    "-fno-trapping-math",
)
# Reading the symbols of libstdc++ and libc takes longer than the rest of the link. This process has libc loaded.
_LEAN_LINK = ("-nostdlib", "-lm", "-lgcc")
_X86 = ("-march=native", "-mprefer-vector-width=512")
_ARM = ("-mcpu=native",)
_THIS_CPU = {"x86_64": _X86, "amd64": _X86, "aarch64": _ARM, "arm64": _ARM}
_WAY_OUT = "install g++ or clang++ and name it in CXX, or choose another backend"
_SHOWN_LINES = 20


class Level(enum.IntEnum):
    """Of optimisation."""

    NONE = 0
    SOME = 1
    FULL = 2


_LEVELS = {Level.NONE: "-O0", Level.SOME: "-Og", Level.FULL: "-O3"}


@attrs.frozen
class Compiler:
    command: tuple[str, ...]
    identity: str
    """All its predefined macros, which give its exact version and the features of this CPU."""
    quick_flags: tuple[str, ...]

    def build(self, source: pathlib.Path, include: pathlib.Path, library: pathlib.Path, level: Level) -> None:
        flags = (_LEVELS[level], *(self.quick_flags if level < Level.FULL else ()))
        _run((*self.command, "-shared", "-I", str(include), str(source), "-o", str(library), *flags))
        if not library.exists():
            raise AscendcoreError(f"the C++ compiler {self.command[0]!r} wrote no library; {_WAY_OUT}")


def _run(command: tuple[str, ...]) -> str:
    try:
        done = subprocess.run(command, input="", capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise AscendcoreError(f"cannot run the C++ compiler {command[0]!r}: {error.strerror}; {_WAY_OUT}") from None
    if done.returncode:
        output = "".join(f"\n  {line}" for line in done.stderr.splitlines()[:_SHOWN_LINES])
        raise AscendcoreError(
            f"the C++ compiler {command[0]!r} failed with status {done.returncode}; {_WAY_OUT}{output}"
        )
    return done.stdout


def _chosen() -> str:
    return os.environ.get("CXX", "").strip() or "c++"


def _words(name: str) -> list[str]:
    try:
        return [name] if os.path.isfile(name) else shlex.split(name)
    except ValueError as error:
        raise AscendcoreError(f"CXX is not a command: {error}") from None


def is_installed() -> bool:
    return _is_on_path(_chosen())


@functools.cache
def _is_on_path(name: str) -> bool:
    return shutil.which(_words(name)[0]) is not None


def compiler() -> Compiler:
    return _named(_chosen())


@functools.cache
def _named(name: str) -> Compiler:
    words = _words(name)
    command = (*words, *_FLAGS, *_THIS_CPU.get(platform.machine().lower(), ()))
    macros = _run((*command, "-E", "-dM", "-x", "c++", "-"))
    # The user's flags may need libraries, as a sanitizer does. Other toolchains may have no libgcc.
    is_usual = "__gnu_linux__" in macros and "__clang__" not in macros and not any(word[:1] == "-" for word in words)
    return Compiler(command, macros, ("-fno-asynchronous-unwind-tables", *(_LEAN_LINK if is_usual else ())))
