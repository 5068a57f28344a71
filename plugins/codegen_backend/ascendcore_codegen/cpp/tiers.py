"""Light launches get a quick build, with no windows and no optimisation. It gives the same bits."""

import time

from ascendcore.backend import Launch, Walker
from ascendcore_codegen import ALWAYS_OPTIMIZE
from ascendcore_codegen.cpp.launcher import Library
from ascendcore_codegen.work import WorkCounter

_LIGHT_WORK = 1 << 22  # about as long as `_PATIENCE_SECONDS`, without optimisation
_PATIENCE_SECONDS = 0.05
_PRODUCTS_PER_LANE = 2


class Tiered:
    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._count = WorkCounter(walker.source)
        self._quick: Library | None = None
        self._optimized: Library | None = None
        self._seconds = 0.0
        """The time spent so far in the quick build."""

    def __call__(self, launch: Launch) -> None:
        if self._optimized is None and self._is_light(launch):
            self._quick = self._quick or Library(self._walker, optimized=False, plain=True)
            start = time.thread_time()
            self._quick(launch)
            self._seconds += time.thread_time() - start
        else:
            self._optimized = self._optimized or Library(self._walker, optimized=True)
            self._optimized(launch)

    def _is_light(self, launch: Launch) -> bool:
        if launch.settings[ALWAYS_OPTIMIZE] or self._seconds > _PATIENCE_SECONDS:
            return False
        work = self._count(launch)
        return work.lanes + work.products // _PRODUCTS_PER_LANE < _LIGHT_WORK
