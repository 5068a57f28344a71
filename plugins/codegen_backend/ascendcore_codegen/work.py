"""Counts the work of a launch before it runs, from the kernel as the front end built it."""

import contextlib
import itertools
import math
from collections.abc import Callable, Mapping

import attrs

from ascendcore import ops
from ascendcore.backend import Launch
from ascendcore.ir import Kernel, Op, Region, Trait, Value, terms

_GUESSED_TRIPS = 8
_GUESSED_EXTENT = 256
_PASSES_OVER_ARGUMENTS = 4
_STEPS_PER_SWEEP = 16
_SWEEPS = ops.map_tensors, ops.reduce_tensors, ops.scan_tensor, ops.argsort_tensor, ops.multiply_tensors


@attrs.define
class Work:
    steps: int = 0
    """How many ops the busiest program runs."""
    lanes: int = 0
    """How many lanes all programs compute, counted once for each op."""
    products: int = 0
    """The multiply-adds of all programs' `dot`s."""


class WorkCounter:
    """Follows the integer scalars of a few programs, to find the trips of their loops. Both sides of a branch count.

    If the work depends on data, or hides in an op that sweeps over memory, it is taken to cover the arguments.
    """

    def __init__(self, kernel: Kernel) -> None:
        self._body = kernel.body
        self.kernel_size = sum(1 for _ in kernel.body.walk())
        """In ops, which is what the time to compile it grows with."""
        self._regions: dict[Region, tuple[Work, list[Op]]] = {}
        """For one run of each: the work of its own ops, and the ops that must be followed."""
        self._sweeps_memory = self._varies_by_program = False
        self._last: tuple[object, Work, bool] = None, Work(), False
        self._prepare(kernel.body, set())

    def _prepare(self, region: Region, needed: set[Value]) -> None:
        work, followed = Work(len(region.ops)), []
        for op in reversed(region.ops):
            if op.spec in _SWEEPS:
                needed.update(op.args["extents"])
                followed.append(op)
                continue
            if _is_control(op):
                for inner in op.regions:
                    self._prepare(inner, needed)
                if not op.has(Trait.BRANCH):
                    needed.update(arg for arg in op.args.values() if isinstance(arg, Value))
                followed.append(op)
                continue
            if not needed.isdisjoint(op.results) and not any(value.rank for value in op.operands):
                needed.update(op.operands)
                followed.append(op)
                self._varies_by_program |= op.spec is ops.program_id
            if op.spec is ops.dot:
                work.products += op.result.size * op.args["lhs"].shape[-1]
            elif not op.has(Trait.VIEW) and op.spec is not ops.extract_scalar:
                tiles = (op.args["part"],) if op.spec is ops.insert_slice else (*op.operands, *op.results)
                work.lanes += (size := max((value.size for value in tiles), default=1))
                touches_memory = op.regions or op.spec.effects.reads or op.spec.effects.writes
                self._sweeps_memory |= bool(touches_memory) and size == 1 and not op.has(Trait.ACCESS)
        self._regions[region] = work, followed[::-1]

    def __call__(self, launch: Launch) -> Work:
        key, work, covers_arguments = self._last
        if key != (launch.grid, launch.arguments):  # most launches are like the one before
            _, work, covers_arguments = self._last = (launch.grid, launch.arguments), *self._follow(launch)
        if not covers_arguments:
            return work
        elements = sum(math.prod(buffer.layout[0]) for buffer in launch.buffers[: launch.passed])
        return Work(work.steps, max(work.lanes, elements * _PASSES_OVER_ARGUMENTS), work.products)

    def _follow(self, launch: Launch) -> tuple[Work, bool]:
        params = zip(self._body.params, launch.arguments, strict=True)
        given = {param: int(number) for param, number in params if param.dtype.is_int}
        runs: list[_Run] = []

        def work_of(program: int) -> Work:
            runs.append(run := _Run(self._regions, launch.grid, launch.program_ids(program), given.copy()))
            run.visit(self._body, 1)
            return run.work

        if self._varies_by_program:
            work = _summed(work_of, launch.programs)
        else:
            each = work_of(0)
            work = Work(each.steps, each.lanes * launch.programs, each.products * launch.programs)
        return work, self._sweeps_memory or any(run.has_guessed for run in runs)


def _summed(work_of: Callable[[int], Work], programs: int) -> Work:
    """By the trapezoid rule. Many kernels start a program on each core, and leave most of them idle on small data."""
    samples = {program: work_of(program) for program in {0, programs // 2, programs - 1}}
    while True:
        gaps = list(itertools.pairwise(sorted(samples)))
        lanes = sum(work.lanes for work in samples.values())
        products = sum(work.products for work in samples.values())
        for low, high in gaps:
            lanes += (samples[low].lanes + samples[high].lanes) * (high - low - 1) // 2
            products += (samples[low].products + samples[high].products) * (high - low - 1) // 2
        sizes = {program: work.lanes + work.products for program, work in samples.items()}
        doubts = ((abs(sizes[low] - sizes[high]) * (high - low - 1), (low + high) // 2) for low, high in gaps)
        doubt, middle = max(doubts, default=(0, 0))
        if doubt <= (lanes + products) // 4:  # so no gap is wrong by more than an eighth of the sum
            return Work(max(work.steps for work in samples.values()), lanes, products)
        samples[middle] = work_of(middle)


@attrs.define
class _Run:
    _regions: Mapping[Region, tuple[Work, list[Op]]]
    _grid: tuple[int, int, int]
    _ids: tuple[int, int, int]
    _known: dict[Value, int]
    work: Work = attrs.field(factory=Work)
    has_guessed: bool = False

    def visit(self, region: Region, times: int, together: int = 1) -> None:
        """An interpreter runs `together` trips of a parallel loop in one step."""
        own, followed = self._regions[region]
        self.work.steps += own.steps * times // together
        self.work.lanes += own.lanes * times
        self.work.products += own.products * times
        for op in followed:
            if op.spec in _SWEEPS:
                self._sweep(op, times, together)
            elif _is_control(op):
                trips = 1 if op.has(Trait.BRANCH) else self._trips(op)
                for inner in op.regions if trips else ():
                    self.visit(inner, times * trips, together * min(trips, op.args.get("slots", 1)))
            else:
                with contextlib.suppress(KeyError):  # it depends on data
                    value, dtype = self._value(op), op.results[0].dtype
                    self._known[op.results[0]] = dtype.wrap(value) if dtype.is_int else value

    def _sweep(self, op: Op, times: int, together: int) -> None:
        axes = zip(op.args["extents"], op.args["expected"], strict=True)
        count = math.prod(max(0, self._known.get(extent, likely or _GUESSED_EXTENT)) for extent, likely in axes)
        steps = sum(len(element.ops) for element in op.regions)
        self.work.steps += (_STEPS_PER_SWEEP + steps) * times // together
        if op.spec is ops.multiply_tensors:
            self.work.products += count * times
        else:
            self.work.lanes += count * (steps + 1) * times

    def _trips(self, loop: Op) -> int:
        try:
            start, stop, step = (self._known[loop.args[name]] for name in ("start", "stop", "step"))
        except KeyError:
            self.has_guessed = True
            return _GUESSED_TRIPS
        trips = max(0, -((start - stop) // step)) if step else 1
        self._known[loop.args["body"].params[0]] = start + trips // 2 * step
        return trips

    def _value(self, op: Op) -> int:
        args, known = op.args, self._known
        if op.spec is ops.constant and not op.result.dtype.is_float:
            return int(args["value"])
        if op.spec in (ops.program_id, ops.num_programs):
            return (self._ids if op.spec is ops.program_id else self._grid)[args["axis"]]
        if op.spec in (ops.binary, ops.compare):
            return int({**terms.ARITHMETIC, **terms.COMPARISONS}[args["fn"]](known[args["lhs"]], known[args["rhs"]]))
        if op.spec is ops.select:
            return known[args["if_true" if known[args["condition"]] else "if_false"]]
        if op.spec is ops.cast and not op.result.dtype.is_float:
            return known[args["tile"]]
        raise KeyError(op)


def _is_control(op: Op) -> bool:
    return op.has(Trait.CONTROL) or op.spec is ops.parallel_loop
