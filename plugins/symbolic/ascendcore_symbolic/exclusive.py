"""Makes the prover safe against other threads, `fork` and Ctrl-C. It imports nothing heavy."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator

_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock  # noqa: PLW0603
    _lock = threading.RLock()


# A fork waits for the lock. Otherwise the child would inherit z3, or an import, halfway through another thread's call.
os.register_at_fork(before=lambda: _lock.acquire(), after_in_parent=lambda: _lock.release(), after_in_child=_renew_lock)  # noqa: PLW0108


class _Interrupt(threading.local):
    is_pending = False
    is_deferred = False


_interrupt = _Interrupt()


def _on_sigint(*_: object) -> None:
    is_repeated, _interrupt.is_pending = _interrupt.is_pending, True
    if is_repeated or not _interrupt.is_deferred:
        raise KeyboardInterrupt


def poll_interrupt() -> None:
    """Raises `KeyboardInterrupt` if Ctrl-C was deferred, or was raised where Python discards exceptions."""
    if _interrupt.is_pending:
        raise KeyboardInterrupt


@contextlib.contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Inside, Ctrl-C is not lost in a finaliser or in a weak reference's callback. A user's own handler is kept."""
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield
        return
    try:
        signal.signal(signal.SIGINT, _on_sigint)
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        is_pending, _interrupt.is_pending = _interrupt.is_pending, False
        if is_pending and not isinstance(sys.exception(), KeyboardInterrupt):
            raise KeyboardInterrupt from None


@contextlib.contextmanager
def exclusive() -> Iterator[None]:
    """Hold this around all use of z3, whose objects share one context. Never run the user's code inside.

    Ctrl-C is deferred to the next `poll_interrupt`, since ctypes would turn it into an `ArgumentError`.
    As a decorator it also covers the freeing of the function's z3 objects.
    """
    with keeping_interrupts(), _lock:
        was_deferred = _interrupt.is_deferred
        try:
            _interrupt.is_deferred = True
            yield
        finally:
            _interrupt.is_deferred = was_deferred
    poll_interrupt()
