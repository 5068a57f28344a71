"""Satisfiability queries, with time limits."""

import contextlib
import copy
import functools
import itertools
import time
import weakref
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

import z3

from ascendcore.ir.terms import Term
from ascendcore_symbolic.encoding import Encoding
from ascendcore_symbolic.exclusive import poll_interrupt
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.products import Formula

SECONDS_PER_QUESTION = 5.0
SECONDS_PER_LAUNCH = 30.0
_FIRST_TRY = 0.15
_LINEAR_SHARE = 3
_MAX_SLOWDOWN = 16.0


class OutOfTime(Exception):
    pass


class Clock:
    """The time that is left for one launch. It counts CPU time, so that a busy machine gives the same answers."""

    def __init__(self, seconds: float = SECONDS_PER_LAUNCH) -> None:
        self._start, self._start_by_wall = time.thread_time(), time.monotonic()
        self._end = self._start + seconds
        self._each = seconds * SECONDS_PER_QUESTION / SECONDS_PER_LAUNCH

    def part(self, seconds: float) -> "Clock":
        """A clock that runs out after `seconds`, or with this one."""
        part = copy.copy(self)
        part._end = min(self._end, time.thread_time() + seconds)
        return part

    @property
    def has_run_out(self) -> bool:
        poll_interrupt()
        return time.thread_time() >= self._end

    def check(self) -> None:
        if self.has_run_out:
            raise OutOfTime

    def tries(self) -> Iterator[float]:
        """Growing timeouts for restarts of one query. On nonlinear queries z3 either answers quickly or not at all."""
        end = min(self._end, time.thread_time() + self._each)
        for attempt in itertools.count():
            if (left := end - time.thread_time()) <= 0:
                return
            yield min(left + _FIRST_TRY, _FIRST_TRY * 1.5**attempt) * self._slowdown()

    def _slowdown(self) -> float:
        """z3's timeouts go by the wall clock, so they are stretched by as much as this thread has had to wait."""
        ratio = (time.monotonic() - self._start_by_wall + _FIRST_TRY) / (time.thread_time() - self._start + _FIRST_TRY)
        return min(max(ratio, 1.0), _MAX_SLOWDOWN)


class Problem:
    """A satisfiability query. Use it only under `exclusive`. Its methods raise `OutOfTime` rather than guess."""

    def __init__(self, facts: Sequence[Term], clock: Clock, fitting: Container[Term] = ()) -> None:
        self.facts = facts
        self.intervals = Intervals(facts, fitting)
        self._clock = clock
        self._model: Any = None

    def is_possible(self) -> bool:
        """Whether the facts are satisfiable. If so, `value` reads the model."""
        return not self.intervals.is_impossible and self._solve()

    def is_excluded(self) -> bool:
        """Whether the facts were proved unsatisfiable in time. It never raises `OutOfTime`."""
        with contextlib.suppress(OutOfTime):
            return not self.is_possible()
        return False

    def value(self, term: Term) -> int:
        """The value in the last model. `term` must be a symbol, a subterm of the facts, or a minimised term."""
        return int(self._model.eval(self._encoding.number(term), model_completion=True).as_long())

    def minimise(self, term: Term) -> int:
        """Keep only the solutions in which `term` is least. There must be one."""
        low = self.intervals[term][0]
        if self.intervals.value(term) is not None:
            return low
        count = len(self._encoding.constraints)
        number = self._encoding.number(term)
        if self._model is None or len(self._encoding.constraints) > count:
            self._solve()
        # The least is often an end of the interval, or close to one.
        for step in itertools.count():
            if (best := self.value(term)) == low:
                break
            middle = (low + best - 1) // 2
            probe = best - 1 if step == 1 else min(middle, low + 16**step // 16)
            if not self._solve(number <= probe):
                low = probe + 1
        self._encoding.constraints.append(number == low)
        return low

    @contextlib.contextmanager
    def for_at_most(self, seconds: float) -> Iterator[None]:
        outer, self._clock = self._clock, self._clock.part(seconds)
        yield
        self._clock = outer

    def shrink(self, terms: Iterable[Term]) -> bool:
        """Minimise each in turn. Gives whether there was time for all."""
        with contextlib.suppress(OutOfTime):
            for term in terms:
                self.minimise(term)
            return True
        return False

    @functools.cached_property
    def _encoding(self) -> Encoding:
        encoding = Encoding(self.intervals)
        # It is a reference cycle. The garbage collector would free its z3 objects later, in any thread.
        weakref.finalize(self, vars(encoding).clear)
        encoding.constraints += [encoding[fact] for fact in self.facts]
        return encoding

    @functools.cached_property
    def _lemmas(self) -> list[Formula]:
        return self._encoding.products.lemmas()

    def _solve(self, *more: Formula) -> bool:
        while (model := self._find_model(*more)) is not None:
            if not (lemmas := self._encoding.lookups.refinements(model)):
                self._model = model
                return True
            self._encoding.constraints += lemmas
        return False

    def _find_model(self, *more: Formula) -> Any:
        """None if there is none."""
        self._clock.check()
        linear = z3.And(*self._lemmas, *self._encoding.constraints, *more)
        products = self._encoding.products
        whole = z3.And(linear, *products.definitions) if products.definitions else linear
        is_open = whole is not linear  # the linear relaxation is quick, and usually enough
        for attempt, seconds in enumerate(self._clock.tries()):
            if is_open:
                answer, solver = _check(linear, attempt, seconds * _LINEAR_SHARE)
                is_open = answer == z3.unknown
                if answer == z3.unsat:
                    return None
                for guess in () if is_open else products.guesses(solver.model()):
                    answer, guessed = _check(z3.And(whole, *guess), attempt, seconds)
                    if answer == z3.sat:
                        return guessed.model()
            answer, solver = _check(whole, attempt, seconds)
            if answer != z3.unknown:
                return solver.model() if answer == z3.sat else None
        raise OutOfTime


def _check(formula: Formula, attempt: int, seconds: float) -> tuple[Any, Any]:
    poll_interrupt()
    solver = z3.Solver() if attempt % 3 == 2 else z3.SimpleSolver()
    solver.set(timeout=max(1, int(seconds * 1000)), random_seed=attempt, ctrl_c=False)
    solver.add(z3.simplify(formula, som=attempt % 2 == 0))
    return solver.check(), solver
