"""The ops of a kernel in source order, and which of them can run after which."""

from ascendcore.ir import Kernel, Op, Runs


class Timeline:
    def __init__(self, kernel: Kernel) -> None:
        self.ops = list(kernel.body.walk())
        self.time = {op: time for time, op in enumerate(self.ops)}
        loops = (op for op in self.ops if any(region.runs is Runs.REPEATEDLY for region in op.regions))
        self._loops = [range(self.time[op], self.time[op] + 1 + _size(op)) for op in loops]

    def loops_around(self, op: Op) -> list[range]:
        """The range of times of each loop around an op, outermost first."""
        return [loop for loop in self._loops if self.time[op] in loop]

    def may_follow(self, first: Op, then: Op) -> bool:
        """Whether `then` can run once `first` has begun: later in the source, or in another trip of a loop."""
        loops = self.loops_around(first)
        return self.time[then] >= (loops[0].start if loops else self.time[first])


def _size(op: Op) -> int:
    return sum(1 for region in op.regions for _ in region.walk())
