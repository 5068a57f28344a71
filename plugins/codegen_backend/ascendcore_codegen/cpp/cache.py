"""Compiled libraries on disk.

A library is built aside and renamed into place, so processes need no lock and a killed one leaves no half of a
file. Its name is the hash of its bytes, so one that was damaged later is never loaded.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import pathlib
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator

import platformdirs

from ascendcore import AscendcoreError
from ascendcore.backend import working
from ascendcore_codegen.cpp import toolchain
from ascendcore_codegen.cpp.includes import RUNTIME, headers
from ascendcore_codegen.cpp.toolchain import Level

MAX_BYTES = 1 << 30
_BUILDS_BETWEEN_EVICTIONS = 256
_IN_USE_SECONDS = 60  # a library that was just found may not be loaded yet
_WORKSHOP = "building"
_ABANDONED_SECONDS = 24 * 3600
_WAY_OUT = "set ASCENDCORE_CACHE_DIR to a folder of your own that can be written"

_builds = itertools.count()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@functools.cache
def _digest_of_runtime(compiler: toolchain.Compiler) -> str:
    return _digest(repr((headers(), compiler)).encode())


def library(key: str, source: Callable[[], str], level: Level) -> pathlib.Path:
    """The compiled `source()`, which `key` must determine. It is built now if it has to be."""
    with _folder(key, level) as folder:
        return _intact(folder) or _build(toolchain.compiler(), source(), folder, level)


def holds(key: str, level: Level) -> bool:
    with _folder(key, level) as folder:
        return _intact(folder) is not None


@contextlib.contextmanager
def _folder(key: str, level: Level) -> Iterator[pathlib.Path]:
    name = _digest(ascii((key, level, _digest_of_runtime(toolchain.compiler()))).encode())
    root = pathlib.Path(os.environ.get("ASCENDCORE_CACHE_DIR") or platformdirs.user_cache_dir("ascendcore")).absolute()
    try:
        yield _private(root) / name
    except OSError as error:
        raise AscendcoreError(f"cannot use the compile cache {root}: {error.strerror}; {_WAY_OUT}") from None


def _intact(folder: pathlib.Path) -> pathlib.Path | None:
    with contextlib.suppress(FileNotFoundError):  # another process may be evicting it
        os.utime(folder)
        return next((path for path in folder.glob("*.so") if _digest(path.read_bytes()) == path.stem), None)
    return None


def _private(root: pathlib.Path) -> pathlib.Path:
    """Whoever can write here can run code as this user."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = root / "cpp"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o022:
        raise AscendcoreError(f"the compile cache {folder} is not private to you; remove it, or {_WAY_OUT}")
    return folder


def _build(compiler: toolchain.Compiler, source: str, folder: pathlib.Path, level: Level) -> pathlib.Path:
    workshop = folder.parent / _WORKSHOP
    workshop.mkdir(mode=0o700, exist_ok=True)
    _sweep(workshop)
    if next(_builds) % _BUILDS_BETWEEN_EVICTIONS == 0:
        _evict(folder.parent)
    with tempfile.TemporaryDirectory(dir=workshop) as temporary:
        text, built = pathlib.Path(temporary, "kernel.cpp"), pathlib.Path(temporary, "kernel.so")
        text.write_text(source, encoding="utf-8")
        with working("compiling"):
            compiler.build(text, RUNTIME, built, level)
        folder.mkdir(mode=0o700, exist_ok=True)
        built.chmod(0o700)
        return built.replace(folder / f"{_digest(built.read_bytes())}.so")


def _sweep(workshop: pathlib.Path) -> None:
    """Removes what killed processes left."""
    for entry in workshop.iterdir():
        with contextlib.suppress(OSError):  # its own process may be removing it
            if time.time() - entry.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(entry)


def _evict(cache: pathlib.Path) -> None:
    """Removes the least recently used libraries, until the rest fit in `MAX_BYTES`."""
    entries = []
    for folder in cache.iterdir():
        with contextlib.suppress(OSError):
            entries.append((folder.stat().st_mtime, sum(path.stat().st_size for path in folder.glob("*.so")), folder))
    total = 0
    for used_at, size, folder in sorted(entries, reverse=True):
        total += size
        if total > MAX_BYTES and folder.name != _WORKSHOP and time.time() - used_at > _IN_USE_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
