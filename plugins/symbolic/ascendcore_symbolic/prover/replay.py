"""Checks a symbolic run of a launching function against runs with plain ints.

Python cannot intercept `type(n)`, `n is m`, or C code that takes only a real int. Such a test gives the same wrong
answer for every value of the size. So if it decides a branch, one replay shows another path through the bytecode.
If it only feeds a computation, the launches differ, and for that a case is replayed at several witnesses.
"""

import itertools
import math
import operator
import random
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ascendcore.diagnostics import Location
from ascendcore.ir import Kernel, dtypes, format_kernel
from ascendcore.ir.terms import Symbol, Term
from ascendcore_symbolic.algebra import all_of
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.prover.arguments import Arguments
from ascendcore_symbolic.prover.runs import Run, run
from ascendcore_symbolic.scene import tensors_fit, terms_of
from ascendcore_symbolic.sizes import Size, Trial, ranges, term_of, variables
from ascendcore_symbolic.tensors import Tensor

_ALL_UP_TO = 256
_SAMPLES = 16

_texts: weakref.WeakKeyDictionary[Kernel, str] = weakref.WeakKeyDictionary()


def replay(arguments: Arguments, values: Mapping[Symbol, int], torch: Any = None, *, is_traced: bool = True) -> Run:
    """A run with ints for the sizes. Given the module `torch`, each `tensor` becomes a torch tensor on `meta`."""
    trial = Trial(dict(values), is_replay=True)

    def plain(each: Size | Tensor) -> object:
        if isinstance(each, Tensor):
            return each.on_meta(torch) if torch else each
        return bool(trial.value(each.term)) if each.term.dtype is dtypes.bool_ else trial.value(each.term)

    launch: Callable[[], object] = arguments.converted(plain)
    return run(launch, trial, is_traced=is_traced)


def first_difference(arguments: Arguments, case: Run, first: Run, given: Sequence[Term]) -> tuple[Location, str] | None:
    """Where and how a replay differs from the symbolic run `case`. `first` is a replay at the same values."""
    if not case.paths:  # only ascendcore has seen the sizes
        return None
    varying = None
    for values, torch in _replays(arguments, case, given):
        again = replay(arguments, values, torch)
        if _first_other_branch(case, again):  # perhaps only an import, a finaliser or the filling of a cache
            again = replay(arguments, values, torch)
        expected, found = _summary(case, again.trial), _summary(again, again.trial)
        if varying is None:  # an argument such as a random seed differs between any two runs
            varying = {key for key, _ in _summary(first, first.trial).items() - found.items() if "argument" in key}
        is_alike = all(key in varying for key, _ in expected.items() ^ found.items())
        branch = _first_other_branch(case, again)
        if branch or not is_alike:
            what = "takes another path" if branch else "gives another result"
            kinds = "torch tensors" if torch else "plain ints"
            listed = ", ".join(f"{size} = {value}" for size, value in values.items())
            code = case.paths[0][0]
            place = branch or Location(code.co_filename, code.co_firstlineno, code.co_name)
            return place, f"it {what} with {kinds}" + f" ({listed})" * bool(listed)
    return None


def _replays(arguments: Arguments, case: Run, given: Sequence[Term]) -> Iterator[tuple[dict[Symbol, int], Any]]:
    """The arguments of `replay` for each witness. The first has the case's own values."""
    launches = [launch for _, launch in case.launches]
    facts = [*given, *case.trial.facts, *(fact for launch in launches for fact in tensors_fit(launch))]
    passed = [*(each.term for each in arguments.sizes), *(term for launch in launches for term in terms_of(launch))]
    sizes = variables(*facts, *passed)
    box, condition = Intervals((*ranges(sizes), *facts)), all_of(facts)
    axes = [range(box[size][0], box[size][1] + 1) for size in sizes]
    if math.prod(axis.stop - axis.start for axis in axes) <= _ALL_UP_TO:
        points = list(itertools.product(*axes))
    else:
        choose = random.Random(0).randrange
        points = [tuple(axis.stop - 1 for axis in axes)]
        points += (tuple(choose(axis.start, max(axis.stop, axis.start + 1)) for axis in axes) for _ in range(_SAMPLES))
    own, torch = tuple(map(case.trial.value, sizes)), sys.modules.get("torch") if arguments.tensors else None
    for point in dict.fromkeys((own, *points)):
        witness = Trial(dict(zip(sizes, point, strict=True)))
        if witness.value(condition):
            yield witness.values, None
            if torch and all(witness.value(each.span) for each in arguments.tensors):  # empty ones have odd strides
                yield witness.values, torch
                torch = None


def _summary(done: Run, values: Trial) -> dict[tuple[object, ...], object]:
    """All of a run that the verdicts depend on, at these values. No verdict depends on a float argument."""
    found: dict[tuple[object, ...], object] = {("error",): done.error.code if done.error else type(done.raised)}
    for k, (kernel, launch) in enumerate(done.launches):
        found[k, "kernel"] = _texts.get(kernel) or _texts.setdefault(kernel, format_kernel(kernel))
        found[k, "grid"] = tuple(values.value(term_of(extent)) for extent in launch.grid)
        for position, argument in enumerate(launch.arguments):
            if not isinstance(argument, float):
                found[k, "argument", position] = values.value(term_of(argument))
        buffers = launch.buffers[: launch.passed]
        for position, buffer in enumerate(buffers):
            stop = values.value(buffer.owner.span) if isinstance(buffer.owner, Tensor) else buffer.stop
            first = next((other for other in buffers if stop and buffer.overlaps(other)), buffer)
            found[k, "buffer", position] = buffer.start, stop, first.name, buffer.address - first.address
    return found


def _first_other_branch(case: Run, again: Run) -> Location | None:
    """The line at which a call in `again` leaves every path of `case`. A cache may save a replay whole calls."""
    known = set(case.paths)
    for code, steps in again.paths:
        if (code, steps) not in known:
            shared = max((_common_length(steps, other) for each, other in known if each == code), default=0)
            return Location(code.co_filename, (shared and steps[shared - 1][1]) or code.co_firstlineno, code.co_name)
    return None


def _common_length(first: Sequence[object], second: Sequence[object]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, first, second)))
