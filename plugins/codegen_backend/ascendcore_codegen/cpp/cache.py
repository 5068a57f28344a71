"""Compiled libraries on disk.

A library is built aside and renamed into place, so processes need no lock and a killed one leaves no half of a
file. Its name is the hash of its bytes, so one that was damaged later is never loaded.
"""

import contextlib
import hashlib
import os
import pathlib
import shutil
import stat
import tempfile
import time

import platformdirs

from ascendcore import AscendcoreError
from ascendcore_codegen.cpp import toolchain
from ascendcore_codegen.cpp.translation import RUNTIME, headers

_ABANDONED_SECONDS = 24 * 3600
_WAY_OUT = "set ASCENDCORE_CACHE_DIR to a folder of your own that can be written"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def library(source: str) -> pathlib.Path:
    """The compiled `source`, built now if it has to be."""
    compiler = toolchain.compiler()
    key = _digest(repr((source, headers(), compiler.command, compiler.identity)).encode())
    root = pathlib.Path(os.environ.get("ASCENDCORE_CACHE_DIR") or platformdirs.user_cache_dir("ascendcore")).absolute()
    try:
        folder = _private(root) / key
        intact = (path for path in folder.glob("*.so") if _digest(path.read_bytes()) == path.stem)
        return next(intact, None) or _build(compiler, source, folder)
    except OSError as error:
        raise AscendcoreError(f"cannot use the compile cache {root}: {error.strerror}; {_WAY_OUT}") from None


def _private(root: pathlib.Path) -> pathlib.Path:
    """Whoever can write here can run code as this user."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = root / "cpp"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o022:
        raise AscendcoreError(f"the compile cache {folder} is not private to you; remove it, or {_WAY_OUT}")
    return folder


def _build(compiler: toolchain.Compiler, source: str, folder: pathlib.Path) -> pathlib.Path:
    workshop = folder.parent / "building"
    workshop.mkdir(mode=0o700, exist_ok=True)
    _sweep(workshop)
    with tempfile.TemporaryDirectory(dir=workshop) as temporary:
        text, built = pathlib.Path(temporary, "kernel.cpp"), pathlib.Path(temporary, "kernel.so")
        text.write_text(source, encoding="utf-8")
        compiler.build(text, RUNTIME, built)
        folder.mkdir(mode=0o700, exist_ok=True)
        built.chmod(0o700)
        return built.replace(folder / f"{_digest(built.read_bytes())}.so")


def _sweep(workshop: pathlib.Path) -> None:
    """Removes what killed processes left."""
    for entry in workshop.iterdir():
        with contextlib.suppress(OSError):  # its own process may be removing it
            if time.time() - entry.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(entry)
