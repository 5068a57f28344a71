"""Liveness analysis: how often each value is used, and where for the last time."""

import collections

from ascendcore.ir import Kernel, Op, Region, Runs, Value, Values
from ascendcore.ops.markers import end_default


class Liveness:
    def __init__(self, kernel: Kernel) -> None:
        self._uses: collections.Counter[Value] = collections.Counter()
        self._definitions: dict[Value, Op] = {}
        self._captures: dict[Region, Values] = {}
        self._dying: dict[Op, Values] = {}
        self._scan(kernel.body)

    def definition(self, value: Value) -> Op | None:
        """The op that gives `value`, unless it is a parameter."""
        return self._definitions.get(value)

    def is_used(self, value: Value) -> bool:
        return self._uses[value] > 0

    def is_reused(self, value: Value) -> bool:
        """Whether `value` may be read more than once. If not, its one reader may overwrite it."""
        return self._uses[value] > 1

    def captures(self, region: Region) -> Values:
        """The free variables of `region`."""
        return self._captures[region]

    def dying(self, op: Op) -> Values:
        """The values of `op`'s own region that are dead after it."""
        return self._dying[op]

    def _scan(self, region: Region) -> Values:
        own = {*region.params, *(result for op in region.ops for result in op.results)}
        needed = dict.fromkeys(region.results)
        self._uses.update(region.results)
        for op in reversed(region.ops):
            self._definitions.update(dict.fromkeys(op.results, op))
            self._uses.update(op.operands)
            if op.spec is end_default:  # its results are its operands under other names, so none may be overwritten
                self._uses.update(op.operands)
            touched = dict.fromkeys((*op.operands, *op.results))
            for inner in op.regions:
                touched.update(dict.fromkeys(self._scan(inner)))
            self._dying[op] = tuple(value for value in touched if value in own and value not in needed)
            needed.update(touched)
        captures = self._captures[region] = tuple(value for value in needed if value not in own)
        if region.runs is Runs.REPEATEDLY:
            self._uses.update(captures)
        return captures
