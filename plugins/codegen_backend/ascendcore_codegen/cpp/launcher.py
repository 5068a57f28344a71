"""Loads a compiled kernel, and launches it through `runtime/launcher.cpp`."""

import ctypes
import functools
import os
import struct
from collections.abc import Callable
from typing import Any

from ascendcore import AscendcoreError
from ascendcore.backend import Core, Launch, Walker, run_cores
from ascendcore.ir import Kind
from ascendcore_codegen.cpp import cache
from ascendcore_codegen.cpp.includes import RUNTIME
from ascendcore_codegen.cpp.manifest import Manifest
from ascendcore_codegen.cpp.toolchain import Level
from ascendcore_codegen.cpp.translation import Translation, translate

_FAULTED, _OUT_OF_MEMORY = 1, 2
_WORK_WORTH_A_THREAD = 1 << 16
_WORK_WORTH_CONTENTION = 1 << 23  # threads that update the same rows take cache lines from each other
_LAUNCH, _BUFFER = "@P3q9q", "PqqiB???"  # as launcher.cpp and program.hpp lay them out
_ARGUMENTS = {Kind.FLOAT: "d", Kind.UNSIGNED: "Q"}

_Host = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_int, ctypes.c_int64, ctypes.c_void_p)


def _address(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


def _load(key: str, source: Callable[[], str], level: Level) -> ctypes.PyDLL:
    path = cache.library(key, source, level)
    try:
        # As a PyDLL, it is called with the interpreter's lock held, and may leave an exception to be raised.
        return ctypes.PyDLL(str(path))
    except OSError as error:
        raise AscendcoreError(f"cannot load compiled code: {error}; try another CXX or ASCENDCORE_CACHE_DIR") from None


@functools.cache
def _launcher() -> Any:
    source = (RUNTIME / "launcher.cpp").read_text(encoding="utf-8")
    launch = _load(source, lambda: source, Level.FULL).ascendcore_launch
    api = ctypes.pythonapi
    python = (ctypes.c_void_p * 3)(
        *map(_address, (api.PyEval_SaveThread, api.PyEval_RestoreThread, api.PyErr_CheckSignals))
    )
    return functools.partial(launch, python)


def _cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_fully_built(walker: Walker) -> bool:
    return walker.digest is not None and cache.holds(walker.digest, Level.FULL)


class Library:
    """One build of a kernel. A tiny launch is all overhead, so whatever can be is worked out here, once."""

    def __init__(self, walker: Walker, level: Level, *, plain: bool = False) -> None:
        """A `plain` one accesses memory lane by lane. That is far less C++ to compile."""
        self._walker, self._plain = walker.without("drift", "windows") if plain else walker, plain
        self.level = level
        key = walker.digest or self._source()
        library = _load(f"plain {key}" if plain else key, self._source, level)
        self._manifest = manifest = Manifest.read(library)
        self._symbol = _address(library[manifest.symbol])
        layout = _LAUNCH + "".join(_ARGUMENTS.get(param.dtype.kind, "q") for param in walker.source.body.params)
        self._packer = functools.lru_cache(1)(lambda buffers: struct.Struct(layout + _BUFFER * buffers).pack)
        self._codes = tuple(set(manifest.codes))
        lines = {op.location for op in walker.source.body.walk()}
        self._ignoring = [[line for line in lines if line.ignores(code)][:1] for code in self._codes]
        """If one line ignores a code, no site of that code stops the kernel. An error is then raised at the end."""
        self._blank_faults: tuple[object, bytes] = None, b""
        """With the error policy that they were made under."""
        self._faults_type = ctypes.c_int64 * (manifest.fault_width * len(manifest.codes))

    @functools.cached_property
    def _translation(self) -> Translation:
        """A cached library needs it only to explain a fault, or to serve a request."""
        return translate(self._walker, plain=self._plain)

    def _source(self) -> str:
        return self._translation.source + Manifest.of(self._walker, self._translation).as_cpp()

    def __call__(self, launch: Launch) -> None:
        if self._manifest.has_cores:
            run_cores(self._walker.kernel, launch, functools.partial(self._run_core, launch))
        else:
            programs = launch.programs
            self._run(launch, 0, programs, self._threads(launch, programs))

    def _run_core(self, launch: Launch, core: Core) -> None:
        raised: list[BaseException] = []

        def serve(number: int, value: int, address: int) -> bool:
            try:
                core.stop_if_cancelled()
                if number >= 0:
                    self._translation.requests[number](core, value, address)
            except BaseException as error:  # it cannot pass through C++, so the kernel returns first
                raised.append(error)
            return bool(raised)

        self._run(launch, core.program, core.program + 1, 1, core.index, _Host(serve))
        if raised:
            raise raised[0]

    def _run(self, launch: Launch, first: int, end: int, threads: int, core: int = 0, host: object = None) -> None:
        manifest, buffers, passed = self._manifest, launch.buffers, launch.passed
        width, size, unused = manifest.fault_width, manifest.scratch_bytes, manifest.unused
        fields = [
            self._symbol, *launch.grid, first, end, threads, size, width, core,
            len(launch.arguments), len(buffers), passed, *launch.arguments,
        ]  # fmt: skip
        for k, each in enumerate(buffers):
            unwritten, unread = unused[k] if k < passed else (True, True)
            fields += each.address, each.start, each.stop, k, each.dtype.size, each.writable, unwritten, unread
        faults = self._no_faults(launch)
        outcome = _launcher()(self._packer(len(buffers))(*fields), faults, host)
        if outcome == _OUT_OF_MEMORY:
            raise AscendcoreError(f"out of memory for {size} bytes of tiles in each thread; set `threads` lower")
        if outcome == _FAULTED:
            self._report(launch, [faults[k : k + width] for k in range(0, len(faults), width)])

    def _no_faults(self, launch: Launch) -> "ctypes.Array[ctypes.c_int64]":
        """A fresh row for each site, which says whether it stops the launch."""
        made_under, blank = self._blank_faults
        if made_under != (policy := launch.error_policy):
            codes = zip(self._codes, self._ignoring, strict=True)
            stops = {code: launch.is_error(code, *lines) for code, lines in codes}
            row = struct.Struct(f"qq{8 * (self._manifest.fault_width - 2)}x")
            blank = b"".join(row.pack(stops[code], -1) for code in self._manifest.codes)
            if policy == launch.error_policy:  # another thread may have changed it
                self._blank_faults = policy, blank
        return self._faults_type.from_buffer_copy(blank)

    def _threads(self, launch: Launch, programs: int) -> int:
        if self._manifest.swaps:
            return 1
        if self._manifest.forks:
            return launch.settings.threads or _cpus()
        if programs == 1:
            return 1
        enough = _WORK_WORTH_CONTENTION if self._manifest.has_wide_atomics else _WORK_WORTH_A_THREAD
        if not self._manifest.has_loops and programs * self._manifest.work < enough:
            return 1
        return min(programs, launch.settings.threads or _cpus())

    def _report(self, launch: Launch, rows: list[list[int]]) -> None:
        """Warnings first, since the first error ends the launch."""
        reached = [(row, site) for row, site in zip(rows, self._translation.sites, strict=True) if row[1] >= 0]
        for (_, program, *values), site in sorted(reached, key=lambda fault: fault[0][:2]):
            launch.report(site.explain(launch, values[: site.values]), program)
