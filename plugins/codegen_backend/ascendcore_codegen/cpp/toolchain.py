"""The system's C++ compiler."""

import functools
import os
import pathlib
import platform
import shlex
import subprocess

import attrs

from ascendcore import AscendcoreError

_FLAGS = (
    "-std=c++17",
    "-O3",
    "-fPIC",
    "-pthread",
    "-w",
    "-fno-exceptions",
    # The emitted code relies on these three.
    "-fwrapv",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    # These two change no value, and let square roots and selects vectorise.
    "-fno-math-errno",
    "-fno-trapping-math",
)
_X86 = ("-march=native", "-mprefer-vector-width=512")
_ARM = ("-mcpu=native",)
_THIS_CPU = {"x86_64": _X86, "amd64": _X86, "aarch64": _ARM, "arm64": _ARM}
_WAY_OUT = "install g++ or clang++ and name it in CXX, or choose another backend"
_SHOWN_LINES = 20


@attrs.frozen
class Compiler:
    command: tuple[str, ...]
    identity: str
    """All its predefined macros, which give its exact version and the features of this CPU."""

    def build(self, source: pathlib.Path, include: pathlib.Path, library: pathlib.Path) -> None:
        _run((*self.command, "-shared", "-I", str(include), str(source), "-o", str(library)))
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


def compiler() -> Compiler:
    return _named(os.environ.get("CXX", "").strip() or "c++")


@functools.cache
def _named(name: str) -> Compiler:
    try:
        words = [name] if os.path.isfile(name) else shlex.split(name)
    except ValueError as error:
        raise AscendcoreError(f"CXX is not a command: {error}") from None
    command = (*words, *_FLAGS, *_THIS_CPU.get(platform.machine().lower(), ()))
    return Compiler(command, _run((*command, "-E", "-dM", "-x", "c++", "-")))
