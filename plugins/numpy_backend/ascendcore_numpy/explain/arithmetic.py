"""Which ops of a lowered kernel stand for the author's arithmetic, and for how many lanes.

Addresses and masks are left out, and an op that a pass or a default spells as several counts once.
"""

import collections
from collections.abc import Iterator, Mapping

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Region, Trait, Value

_COUNTED = (ops.unary, ops.binary, ops.compare, ops.select, ops.reduce, ops.scan)
_ADDRESSING = ("buffer", "offsets", "mask", "rows", "exact")
_WINDOWS = (ops.load_window, ops.store_window)


@attrs.frozen
class Step:
    lanes: int
    """For each program. Of a product, its multiply-adds."""
    loads: tuple[Op | None, ...] = ()
    """Where a default cut the work into tiles of its own, the loads whose masks tell how full a tile is."""


def is_authors_tile(access: Op) -> bool:
    """Whether the kernel's author chose the shape of this access. The device then works on all its lanes."""
    return access.origin.has(Trait.ACCESS) and access.origin.args["offsets"].rank > 0


def steps(kernel: Kernel) -> dict[Op, Step]:
    definitions = {result: op for op in kernel.body.walk() for result in op.results}
    data, found = _stored_data(kernel, definitions), {}
    products = {op.origin for op in kernel.body.walk() if op.spec is ops.dot}  # each starts from its bias, for free
    for region in (kernel.body, *(region for op in kernel.body.walk() for region in op.regions)):
        by_origin: dict[Op, list[Op]] = collections.defaultdict(list)
        for op in region.ops:
            if op.spec is ops.dot:
                lhs, rhs = op.args["lhs"], op.args["rhs"]
                factors = _load_behind(lhs, definitions), _load_behind(rhs, definitions)
                found[op] = Step(lhs.size * rhs.shape[-1], factors)
            elif op.spec in _COUNTED and op.result in data and op.origin not in products and _is_arithmetic(op):
                by_origin[op.origin].append(op)
        for group in by_origin.values():
            op = max(group, key=lambda op: op.operands[0].size)
            loads = tuple(filter(None, (_load_behind(operand, definitions) for operand in op.operands)))
            found[op] = Step(op.operands[0].size, loads[:1])
    return found


def _is_arithmetic(op: Op) -> bool:
    """A default's own selects are padding, and its scalars are bookkeeping."""
    return op.origin.has(Trait.ELEMENTWISE) or (op.spec is not ops.select and op.operands[0].rank > 0)


def _load_behind(value: Value, definitions: Mapping[Value, Op]) -> Op | None:
    pending, seen = [value], set()
    while pending:
        if (op := definitions.get(pending.pop())) and op not in seen:
            seen.add(op)
            op = op.args["otherwise"].ops[-1] if op.spec in _WINDOWS else op  # listeners hear of the plain access
            if op.spec is ops.load and op.result.size == value.size and not is_authors_tile(op):
                return op
            pending += op.operands if op.has(Trait.ELEMENTWISE | Trait.VIEW) else ()
    return None


def _stored_data(kernel: Kernel, definitions: Mapping[Value, Op]) -> set[Value]:
    sources: dict[Value, list[Value]] = collections.defaultdict(list)
    pending: list[Value] = []
    for op in kernel.body.walk():
        for target, source in _flows(op, definitions):
            sources[target].append(source)
        pending += _payload(op) if op.spec.effects.writes else ()
    found = set()
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += sources[value]
    return found


def _payload(op: Op) -> list[Value]:
    return [arg for name, arg in op.args.items() if isinstance(arg, Value) and name not in _ADDRESSING]


def _flows(op: Op, definitions: Mapping[Value, Op]) -> Iterator[tuple[Value, Value]]:
    """Each value that the op defines, with each that it is made from, but for those that only say which lanes move."""
    if op.has(Trait.LOOP):
        body: Region = op.args["body"]
        for targets in (ops.carried_params(body), op.results):
            yield from zip(targets * 2, (*op.carried, *body.results), strict=True)
    elif op.has(Trait.BRANCH):
        yield from (pair for region in op.regions for pair in zip(op.results, region.results, strict=True))
    elif op.spec is ops.take:
        yield op.result, op.args["vector"]
    elif op.spec is ops.select and not (_is_arithmetic(op) or _load_behind(op.args["condition"], definitions)):
        yield from ((op.result, op.args[side]) for side in ("if_true", "if_false"))
    elif not op.has(Trait.ACCESS) and op.spec not in _WINDOWS:
        inputs = (*op.operands, *(result for region in op.regions for result in region.results))
        yield from ((result, source) for result in op.results for source in inputs)
