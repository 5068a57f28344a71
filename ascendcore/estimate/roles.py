"""What each value of a kernel is for: nothing, addresses and masks, or data."""

import collections
from collections.abc import Callable, Iterator

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Trait, Value

_LANEWISE = Trait.VIEW | Trait.ELEMENTWISE
_ADDRESSING = ("buffer", "offsets", "mask", "other")
_ONLY_LOOKING = (ops.load, ops.compile_hint, ops.extract_slice, ops.extract_scalar, ops.insert_slice, ops.take_along)
"""They can fault here, but the device's compiler drops them if nothing uses their results."""


def _flows(op: Op) -> Iterator[tuple[Value, Value]]:
    """Each value that control flow hands on, with the value that it becomes."""
    carried = op.carried
    for name, region in op.args.items():
        if region in op.regions:
            params = region.params[len(region.params) - len(carried) :]
            yield from zip(carried, params, strict=True)
            if carried:
                yield from zip(op.args["body"].results, params, strict=True)
            if name != "condition":
                yield from zip(region.results, op.results, strict=True)


def _payload(op: Op) -> list[Value]:
    addressing = {op.args.get(name) for name in _ADDRESSING} - {op.args.get("tile")} if op.has(Trait.ACCESS) else ()
    return [operand for operand in op.operands if operand not in addressing]


class Roles:
    def __init__(self, kernel: Kernel) -> None:
        self._definitions: dict[Value, Op] = {}
        self._comes_from: dict[Value, list[Value]] = collections.defaultdict(list)
        every_op = list(kernel.body.walk())
        for op in every_op:
            self._definitions |= dict.fromkeys(op.results, op)
            for source, target in _flows(op) if op.has(Trait.CONTROL) else ():
                self._comes_from[target].append(source)
        working = [op for op in every_op if not op.has(_LANEWISE | Trait.CONTROL) and op.spec is not ops.compile_hint]
        self.data = self._feeding([value for op in working for value in _payload(op)], lambda op: op.has(_LANEWISE))
        """The values that are more than addresses and masks."""
        acted_on = [value for op in every_op for value in _acted_on(op)]
        self.useful = self._feeding(acted_on, lambda op: not op.has(Trait.CONTROL))
        """The values on which an effect of the kernel may depend."""

    def _feeding(self, pending: list[Value], is_followed: Callable[[Op], bool]) -> set[Value]:
        found = set()
        while pending:
            if (value := pending.pop()) not in found:
                found.add(value)
                op = self._definitions.get(value)
                pending += op.operands if op and is_followed(op) else self._comes_from[value]
        return found


def has_effect(op: Op) -> bool:
    return op.spec not in _ONLY_LOOKING and not op.spec.effects.none


def _acted_on(op: Op) -> list[Value]:
    if not op.has(Trait.CONTROL):
        return list(op.operands) if has_effect(op) else []
    condition = op.args["condition"].results if op.spec is ops.while_loop else ()
    return [*condition, *(op.args[name] for name in op.args if isinstance(op.args[name], Value))]
