"""One line on a terminal, which says what long work is going on."""

import functools
import os
import shutil
import sys
import threading
import time
from types import TracebackType
from typing import TextIO

_QUIET_SECONDS = 2.0
_TICK_SECONDS = 0.25
_ERASE = "\r\x1b[K"


class _Line:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._work: list[working] = []
        self._since = 0.0
        self._is_shown = self._is_watched = False

    def begin(self, work: "working") -> None:
        with self._lock:
            self._since = self._since if self._work else time.monotonic()
            self._work.append(work)
            if not self._is_watched:
                self._is_watched = True
                threading.Thread(target=self._watch, name="ascendcore-progress", daemon=True).start()

    def end(self, work: "working") -> None:
        with self._lock:
            if work in self._work:  # not so in a forked child, or if it began with no terminal
                self._work.remove(work)
            if not self._work:
                self.erase()

    def erase(self) -> None:
        with self._lock:
            if self._is_shown:
                self._is_shown = False
                _write(_ERASE)

    def _watch(self) -> None:
        while self._is_watched:
            time.sleep(_TICK_SECONDS)
            with self._lock:
                self._is_watched = bool(self._work)
                seconds = time.monotonic() - self._since
                if self._work and seconds > _QUIET_SECONDS and not any(work.is_silent for work in self._work):
                    subject = next((work.subject for work in reversed(self._work) if work.subject), "a kernel")
                    text = f"ascendcore: {self._work[-1].doing} {subject} ({seconds:.0f} s)"
                    self._is_shown = True
                    _write(_ERASE + text[: shutil.get_terminal_size().columns - 1])


def _is_terminal(stream: TextIO) -> bool:
    try:
        return stream.isatty() and os.environ.get("TERM") != "dumb"
    except (AttributeError, ValueError):  # there is no stream, or it is closed
        return False


_was_terminal = functools.lru_cache(maxsize=1)(_is_terminal)
"""Each launch asks, so this spares it a system call."""


def _write(text: str) -> None:
    if _is_terminal(sys.stderr):
        print(text, end="", file=sys.stderr, flush=True)


_line = _Line()
os.register_at_fork(after_in_child=_line.reset)


class working:
    """A `with` block of work, such as `working("compiling", kernel.name)`. The innermost one is shown.

    With no subject, it has that of the work around it. Nothing is shown during work that `is_silent`,
    since that may use the terminal itself. One may be entered many times, also by several threads at once.
    """

    def __init__(self, doing: str, subject: str = "", *, is_silent: bool = False) -> None:
        self.doing, self.subject, self.is_silent = doing, subject, is_silent

    def __enter__(self) -> None:
        if _was_terminal(sys.stderr):
            _line.begin(self)

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if _line._work:
            _line.end(self)


def print_above(text: str) -> None:
    """To standard error, without mixing with the line."""
    with _line._lock:
        _line.erase()
        print(text, file=sys.stderr)
