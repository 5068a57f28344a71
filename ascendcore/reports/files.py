"""Writes files that several processes update, and that must survive a kill."""

import contextlib
import fcntl
import os
import pathlib
import shutil
from collections.abc import Iterator

from ascendcore.diagnostics import AscendcoreError


def require_writable(path: pathlib.Path) -> None:
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise AscendcoreError(f"cannot write {path}; name a file in a folder that can be written")


def is_replaceable(path: pathlib.Path) -> bool:
    """Not so a pipe, `/dev/stdout`, or a file in a read-only folder."""
    is_plain = (path.is_file() or not path.exists()) and path.parts[1] not in ("dev", "proc")
    return is_plain and os.access(path.resolve().parent, os.W_OK)


def write(path: pathlib.Path, text: str) -> None:
    """Atomically, wherever that is possible."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}") if is_replaceable(path) else path
    try:
        draft.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
        if draft != path:
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        if draft != path:
            draft.unlink(missing_ok=True)
        raise AscendcoreError(f"cannot write {path}: {error.strerror}") from None


@contextlib.contextmanager
def locked(path: pathlib.Path) -> Iterator[None]:
    """The lock is on the folder, since `write` replaces the file."""
    folder = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems cannot lock a folder
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
