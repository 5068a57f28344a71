"""Chooses how well to build a kernel, as a tiered JIT compiler does.

The two quick builds have no windows, so they compile much faster than the full one and run much slower. All give the
same bits, except that C++ leaves the sign and payload of a NaN open.
"""

import time

from ascendcore.backend import Executable, Launch, Walker
from ascendcore_codegen import ALWAYS_OPTIMIZE
from ascendcore_codegen.cpp.launcher import Library, is_fully_built
from ascendcore_codegen.cpp.toolchain import Level
from ascendcore_codegen.work import WorkCounter

# In lanes. From these on, a level's longer build pays for itself in one launch.
_WORTH_SOME = 1 << 22
_WORTH_FULL_PER_OP = 1 << 22
_PRODUCTS_PER_LANE = 2

_TRIAL_LAUNCHES = 2  # a test seldom launches a kernel more often, and a loop does
_HOT_LANES_PER_OP = 1 << 16
_HOT_SECONDS = 0.05  # for loops whose trips cannot be counted


class Tiered:
    def __init__(self, walker: Walker, count: WorkCounter | None = None) -> None:
        self._walker = walker
        self._count = count or WorkCounter(walker.source)
        self._quick: Library | None = None
        self._full: Library | None = None
        self._launches, self._lanes, self._seconds = 0, 0, 0.0
        """What the quick builds have been given so far."""

    def __call__(self, launch: Launch) -> None:
        (self._full or self.built_for(launch))(launch)

    def built_for(self, launch: Launch) -> Executable:
        if self._full:
            return self._full
        level = self._level_for(launch)
        if self._quick is None or self._quick.level < level:
            if level is Level.FULL or is_fully_built(self._walker):
                self._full = Library(self._walker, Level.FULL)
                return self._full
            self._quick = Library(self._walker, level, plain=True)
        return self._run_timed

    def _run_timed(self, launch: Launch) -> None:
        assert self._quick
        start = time.thread_time()
        self._quick(launch)
        self._seconds += time.thread_time() - start

    def _level_for(self, launch: Launch) -> Level:
        work, size = self._count(launch), self._count.kernel_size
        lanes = work.lanes + work.products // _PRODUCTS_PER_LANE
        self._launches += 1
        self._lanes += lanes
        adds_up = self._lanes >= _HOT_LANES_PER_OP * size or self._seconds >= _HOT_SECONDS
        is_hot = adds_up and self._launches > _TRIAL_LAUNCHES
        if is_hot or lanes >= _WORTH_FULL_PER_OP * size or launch.settings[ALWAYS_OPTIMIZE]:
            return Level.FULL
        return Level.SOME if lanes >= _WORTH_SOME else Level.NONE
