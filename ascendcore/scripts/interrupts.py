"""Python prints and drops an exception in a finaliser or in a weak reference's callback. Ctrl-C must not be lost so."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator

_SECONDS_TO_LEAVE_THE_CALLBACK = 0.01


@contextlib.contextmanager
def keeping_interrupts() -> Iterator[None]:
    """A KeyboardInterrupt that is dropped inside comes again shortly, or at the end of the block."""
    previous, timers = sys.unraisablehook, list[threading.Timer]()

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if not isinstance(dropped.exc_value, KeyboardInterrupt):
            previous(dropped)
            return
        target = threading.main_thread().ident
        timers.append(threading.Timer(_SECONDS_TO_LEAVE_THE_CALLBACK, signal.pthread_kill, (target, signal.SIGINT)))
        timers[-1].start()

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = previous
        for timer in timers:
            timer.join()
