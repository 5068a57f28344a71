"""Loads a compiled kernel, and launches it through `runtime/launcher.cpp`."""

import ctypes
import functools
import os
import struct
from typing import Any

from ascendcore import AscendcoreError, ops
from ascendcore.backend import Core, Launch, Walker, run_cores
from ascendcore.ir import Kind
from ascendcore_codegen.cpp import cache
from ascendcore_codegen.cpp.translation import RUNTIME, translate

_FAULTED, _OUT_OF_MEMORY = 1, 2
_WORK_WORTH_A_THREAD = 1 << 16
_BUFFER = struct.Struct("@PqqiB??x")

_Host = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_int, ctypes.c_int64, ctypes.c_void_p)


class _Launch(ctypes.Structure):
    _fields_ = (
        ("kernel", ctypes.c_void_p),
        ("grid", ctypes.c_int64 * 3),
        ("first_program", ctypes.c_int64),
        ("end_program", ctypes.c_int64),
        ("threads", ctypes.c_int64),
        ("scratch_bytes", ctypes.c_int64),
        ("arguments", ctypes.c_char_p),
        ("buffers", ctypes.c_char_p),
        ("buffer_count", ctypes.c_int64),
        ("faults", ctypes.POINTER(ctypes.c_int64)),
        ("fault_width", ctypes.c_int64),
        ("core", ctypes.c_int64),
        ("host", _Host),
    )


def _address(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


def _load(source: str, symbol: str) -> Any:
    path = cache.library(source)
    try:
        # As a PyDLL, it is called with the interpreter's lock held, and may leave an exception to be raised.
        return getattr(ctypes.PyDLL(str(path)), symbol)
    except OSError as error:
        raise AscendcoreError(f"cannot load compiled code: {error}; try another CXX or ASCENDCORE_CACHE_DIR") from None


@functools.cache
def _launcher() -> Any:
    launch = _load((RUNTIME / "launcher.cpp").read_text(encoding="utf-8"), "ascendcore_launch")
    api = ctypes.pythonapi
    python = (ctypes.c_void_p * 3)(
        *map(_address, (api.PyEval_SaveThread, api.PyEval_RestoreThread, api.PyErr_CheckSignals))
    )
    return lambda request: launch(ctypes.byref(request), python)


def _cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Compiled:
    def __init__(self, walker: Walker) -> None:
        self._translation = translation = translate(walker)
        self._kernel = _address(_load(translation.source, translation.symbol))
        self._walker = walker
        kinds = [param.dtype.kind for param in walker.kernel.body.params]
        self._arguments = struct.Struct("".join({Kind.FLOAT: "d", Kind.UNSIGNED: "Q"}.get(kind, "q") for kind in kinds))
        self._fault_width = 2 + max((site.values for site in translation.sites), default=0)
        self._has_loops = any(op.spec in (ops.for_loop, ops.while_loop) for op in walker.kernel.body.walk())
        self._swaps = any(op.spec is ops.atomic_cas or op.args.get("fn") == "xchg" for op in walker.kernel.body.walk())

    def __call__(self, launch: Launch) -> None:
        stable = launch.stable(self._walker.written_params)
        request = _Launch(
            kernel=self._kernel,
            grid=launch.grid,
            buffer_count=len(launch.buffers),
            scratch_bytes=self._translation.scratch_bytes,
            arguments=self._arguments.pack(*launch.arguments),
            buffers=b"".join(
                _BUFFER.pack(
                    buffer.address,
                    buffer.start,
                    buffer.stop,
                    number,
                    buffer.dtype.size,
                    buffer.writable,
                    stable[number],
                )
                for number, buffer in enumerate(launch.buffers)
            ),
        )
        if self._walker.kernel.cores:
            run_cores(self._walker.kernel, launch, functools.partial(self._run_core, launch, request))
        else:
            request.end_program, request.threads = launch.programs, self._threads(launch)
            self._run(launch, request)

    def _run_core(self, launch: Launch, common: _Launch, core: Core) -> None:
        raised: list[BaseException] = []

        def serve(number: int, value: int, address: int) -> bool:
            try:
                core.stop_if_cancelled()
                if number >= 0:
                    self._translation.requests[number](core, value, address)
            except BaseException as error:  # it cannot pass through C++, so the kernel returns first
                raised.append(error)
            return bool(raised)

        request = _Launch.from_buffer_copy(common)
        request.first_program, request.end_program, request.threads = core.program, core.program + 1, 1
        request.core, request.host = core.index, _Host(serve)
        self._run(launch, request)
        if raised:
            raise raised[0]

    def _run(self, launch: Launch, request: _Launch) -> None:
        sites, width = self._translation.sites, self._fault_width
        faults = (ctypes.c_int64 * (width * len(sites)))()
        faults[0::width] = [launch.is_error(site.code) for site in sites]
        faults[1::width] = [-1] * len(sites)
        request.faults, request.fault_width = faults, width
        outcome = _launcher()(request)
        if outcome == _OUT_OF_MEMORY:
            size = request.scratch_bytes
            raise AscendcoreError(f"out of memory for {size} bytes of tiles in each thread; set `threads` lower")
        if outcome == _FAULTED:
            self._report(launch, [faults[k * width : (k + 1) * width] for k in range(len(sites))])

    def _threads(self, launch: Launch) -> int:
        if self._swaps:  # these atomics do not commute, so threads would leave other values in each run
            return 1
        if not self._has_loops and launch.programs * self._translation.work < _WORK_WORTH_A_THREAD:
            return 1
        return min(launch.programs, launch.settings.threads or _cpus())

    def _report(self, launch: Launch, rows: list[list[int]]) -> None:
        """Warnings first, since the first error ends the launch."""
        reached = [(row, site) for row, site in zip(rows, self._translation.sites, strict=True) if row[1] >= 0]
        for (_, program, *values), site in sorted(reached, key=lambda fault: fault[0][:2]):
            launch.report(site.explain(launch, values[: site.values]), program)
