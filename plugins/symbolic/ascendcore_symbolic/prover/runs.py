"""Runs a launching function once, and records its launches and the path that it takes."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any, TypeAlias

import attrs

from ascendcore import AscendcoreError, KernelError
from ascendcore.backend import Launch, raising
from ascendcore.diagnostics import Location
from ascendcore.estimate import memory_faults
from ascendcore.ir import Kernel
from ascendcore_symbolic.callers import is_users_frame, location_of
from ascendcore_symbolic.exclusive import poll_interrupt
from ascendcore_symbolic.sizes import Trial
from ascendcore_symbolic.switch import capturing

Path: TypeAlias = tuple[CodeType, tuple[tuple[int, int], ...]]
"""One call of a function of the user's: its code, and the offset and line of each instruction that it ran."""


@attrs.frozen
class Run:
    trial: Trial
    launches: list[tuple[Kernel, Launch]]
    raised: Exception | None
    paths: list[Path]

    @property
    def error(self) -> KernelError | None:
        """The fault for which a launch was refused."""
        return self.raised if isinstance(self.raised, KernelError) else None

    @property
    def places(self) -> list[Location]:
        return [self.error.diagnostic.location] if self.error else [kernel.location for kernel, _ in self.launches]


def run(launch: Callable[[], object], trial: Trial, *, is_traced: bool = True) -> Run:
    poll_interrupt()
    raised, recorder = None, _PathRecorder()
    with trial.running(), capturing() as launches, raising():
        try:
            with recorder.tracing() if is_traced else contextlib.nullcontext():
                launch()
            for kernel, request in launches:
                for fault in memory_faults(kernel, request.settings.chip, request.call, request.settings.toolchain):
                    request.report(fault)
        except Exception as error:
            raised = error
    trial.unfollowed += (
        (location, f"it raises {type(error).__name__}: {error}") for error, location in recorder.errors.items()
    )
    if trial.has_other_thread and recorder.calls:
        code = recorder.calls[0][0]
        location = Location(code.co_filename, code.co_firstlineno, code.co_name)
        trial.unfollowed.append((location, "another thread uses a size or a tensor() while it runs"))
    return Run(trial, launches, raised, [(code, tuple(steps)) for code, steps in recorder.calls])


class _PathRecorder:
    def __init__(self) -> None:
        self.calls: list[tuple[CodeType, list[tuple[int, int]]]] = []
        self.errors: dict[Exception, Location] = {}
        """Those that a size or a `tensor` may have caused where a real value would not."""

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        previous = sys.gettrace()
        sys._getframe().f_trace_opcodes = True  # Python 3.12 sends no opcode events unless a frame has already asked
        sys.settrace(self._enter)
        try:
            yield
        finally:
            sys.settrace(previous)

    def _enter(self, frame: FrameType, event: str, arg: object) -> Any:
        if not is_users_frame(frame):
            return None
        steps: list[tuple[int, int]] = []
        self.calls.append((frame.f_code, steps))

        def step(frame: FrameType, event: str, arg: Any) -> Any:
            if event == "opcode":
                steps.append((frame.f_lasti, frame.f_lineno))
            elif event == "exception" and issubclass(arg[0], TypeError | AscendcoreError) and arg[0] is not KernelError:
                self.errors.setdefault(arg[1], location_of(frame))
            return step

        frame.f_trace, frame.f_trace_opcodes = step, True
        return step
