"""Puts cases to the backend in force."""

import contextlib
import io
import math
from collections.abc import Hashable, Iterator, Sequence

import attrs
import numpy as np

from ascendcore import ops, runtime
from ascendcore.backend import collecting, settings
from ascendcore.backend.buffers import as_buffer
from ascendcore.config import usual_levels
from ascendcore.conformance.case import Array, Case, Memory, Scenario, arrays, difference
from ascendcore.diagnostics import KernelError, Level, Location, Refusal
from ascendcore.discovery.hookspecs import hookimpl
from ascendcore.ir import Kernel, Shape, TileType, Value, dtypes
from ascendcore.ir.builder import Builder, OpenRegion
from ascendcore.plugins import registry

_CASES_PER_KERNEL = 32  # a compiler takes long to start, and longer than its share over one huge function


@attrs.frozen
class Outcome:
    case: str
    ops: frozenset[str]
    """Those that are in its IR."""
    problem: str | None = None
    is_missing: bool = False
    """The backend refused it as `unsupported`."""


class Recorder:
    """A plugin that sees the kernels of a scenario."""

    def __init__(self) -> None:
        self.kernels: list[Kernel] = []

    @hookimpl
    def ascendcore_launching(self, kernel: Kernel) -> None:
        self.kernels.append(kernel)


def try_cases(cases: Sequence[Case]) -> Iterator[Outcome]:
    for grid in dict.fromkeys(case.grid for case in cases):
        alike = [case for case in cases if case.grid == grid]
        for first in range(0, len(alike), _CASES_PER_KERNEL):
            yield from _try_together(alike[first : first + _CASES_PER_KERNEL])


def _try_together(cases: Sequence[Case]) -> list[Outcome]:
    try:
        return _Batch(cases).run()
    except Exception as error:
        if len(cases) == 1:
            return [_stopped(cases[0].name, frozenset(), error)]
        half = len(cases) // 2
        return [*_try_together(cases[:half]), *_try_together(cases[half:])]


def try_scenario(scenario: Scenario, recorder: Recorder) -> Outcome:
    recorder.kernels.clear()
    try:
        with _quietly():
            outputs = arrays(scenario.run())
    except Exception as error:
        used = _ops_in(recorder.kernels)
        is_wanted = isinstance(error, KernelError) and error.code == scenario.fault
        return Outcome(scenario.name, used) if is_wanted else _stopped(scenario.name, used, error)
    problem = _wrong_faults(set(), scenario.fault) or _wrong_values(outputs, scenario.expected, scenario.ulps)
    return Outcome(scenario.name, _ops_in(recorder.kernels), problem)


def _ops_in(kernels: Sequence[Kernel]) -> frozenset[str]:
    """Before lowering and after, since only passes build some ops."""
    binding, every = registry().binding(settings().backend), list(dict.fromkeys(kernels))
    with contextlib.suppress(KernelError):
        every += [binding.lower(kernel).kernel for kernel in every]
    return frozenset(op.name for kernel in every for op in kernel.body.walk())


def _quietly() -> contextlib.AbstractContextManager[object]:
    return contextlib.redirect_stderr(io.StringIO())


def _stopped(name: str, used: frozenset[str], error: Exception) -> Outcome:
    if not isinstance(error, KernelError | Refusal):
        return Outcome(name, used, f"{type(error).__name__}: {error}")
    text = error.diagnostic.text if isinstance(error, KernelError) else error
    return Outcome(name, used, f"error[{error.code}]: {text}", is_missing=error.code == "unsupported")


def _wrong_faults(reported: set[str], wanted: str | None) -> str | None:
    if wanted and wanted not in reported:
        return f"{wanted} was not reported"
    errors = sorted(code for code in reported - {wanted} if usual_levels().get(code) is Level.ERROR)
    return f"{errors[0]} was reported, and there is no such fault" if errors else None


def _wrong_values(outputs: Sequence[Array], expected: Sequence[Array], ulps: float | None) -> str | None:
    if len(outputs) != len(expected):
        return f"expected {len(expected)} outputs, got {len(outputs)}"
    for number, pair in enumerate(zip(outputs, expected, strict=True)):
        if problem := difference(*pair, ulps):
            return f"output {number}: {problem}" if len(outputs) > 1 else problem
    return None


def _offsets(shape: Shape) -> Value:
    return ops.reshape(ops.cast(ops.iota(math.prod(shape)), dtypes.int64), shape)


def _location(case: Case) -> Location:
    return Location(f"<{case.name}>", 1, "conformance")


class _Batch:
    """One kernel that loads the inputs of several cases, builds each, and stores what they give."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = cases
        self._inputs = {case: [_fresh(given) for given in case.inputs] for case in cases}
        # Every bit is flipped, so that a lane which is never stored cannot pass.
        self._outputs = {case: [_flipped(array) for array in case.expected] for case in cases}
        self._loaded: dict[Hashable, Value] = {}
        self._used: dict[Case, frozenset[str]] = {}

    def run(self) -> list[Outcome]:
        memories = [array for case in self._cases for array in (*self._inputs[case], *self._outputs[case])]
        buffers = [buffer for k, array in enumerate(memories) if (buffer := as_buffer(f"array{k}", array))]
        builder = Builder(_location(self._cases[0]))
        with builder.inside(OpenRegion(TileType(dtypes.buffer_of(each.dtype)) for each in buffers)) as body:
            params = iter(body.params)
            for case in self._cases:
                builder.location = _location(case)
                self._build(case, params, body)
        kernel = Kernel("conformance", body.close(), builder.location, builder.names)
        faults = [case.fault for case in self._cases if case.fault]
        with runtime.use(warn=faults), collecting() as findings, _quietly():
            runtime.launch(kernel, self._cases[0].grid, buffers)
        found = [finding.diagnostic for finding in findings]
        return [
            self._judge(case, {each.code for each in found if each.location == _location(case)}) for case in self._cases
        ]

    def _build(self, case: Case, params: Iterator[Value], body: OpenRegion) -> None:
        first = len(body.ops)
        body.computed.clear()  # so that no case borrows an op from the one before
        built = case.build(*(self._operand(given, next(params)) for given in case.inputs))
        results = [built] if isinstance(built, Value) else built or ()
        types = [TileType(dtypes.BY_NAME[array.dtype.name], array.shape) for array in case.expected]
        if [result.type for result in results] != types:
            given, wanted = (", ".join(map(str, each)) for each in ([result.type for result in results], types))
            raise Refusal(f"the case builds ({given}), but expects ({wanted})")
        for result in results:
            ops.store(next(params), _offsets(result.shape), result)
        own = attrs.evolve(body.close(), ops=tuple(body.ops[first:]))
        self._used[case] = frozenset(op.name for op in own.walk())

    def _operand(self, given: Array | np.generic | Memory, buffer: Value) -> Value:
        """Equal inputs are loaded once, since most of a compiler's time goes to loads and stores."""
        if isinstance(given, Memory):
            return buffer
        if (key := (given.dtype, given.shape, given.tobytes())) not in self._loaded:
            self._loaded[key] = ops.load(buffer, _offsets(given.shape))
        return self._loaded[key]

    def _judge(self, case: Case, reported: set[str]) -> Outcome:
        inputs = zip(self._inputs[case], case.inputs, strict=True)
        memories = [(array, given.after) for array, given in inputs if isinstance(given, Memory)]
        outputs = [*self._outputs[case], *(array for array, _ in memories)]
        expected = [*case.expected, *(after for _, after in memories)]
        problem = _wrong_faults(reported, case.fault) or _wrong_values(outputs, expected, case.ulps)
        return Outcome(case.name, self._used[case], problem)


def _fresh(given: Array | np.generic | Memory) -> Array:
    return np.array(given.before if isinstance(given, Memory) else given, order="C")


def _flipped(array: Array) -> Array:
    bits = array if array.dtype == bool else array.view(f"u{array.itemsize}")
    return np.array(~bits, order="C").view(array.dtype)
