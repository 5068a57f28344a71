"""Removes the tensors that nothing uses, and the values that a loop or a branch passes on for nothing.

The front end carries every variable that a loop assigns to. A loop that carries nothing may run in parallel.
"""

import collections
from typing import Any

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Region, Trait, Value, Values
from ascendcore.ops import graph

_REMOVABLE = frozenset(
    {
        graph.tensor_empty, graph.tensor_positions, graph.tensor_slice, graph.tensor_reshape, graph.tensor_map,
        graph.tensor_reduce, graph.tensor_scan, graph.tensor_argsort, graph.tensor_matmul, graph.tensor_load,
    }
)  # fmt: skip


def prune(kernel: Kernel) -> Kernel:
    return attrs.evolve(kernel, body=_sweep(kernel.body, _needed(kernel.body)))


def _is_removable(op: Op) -> bool:
    return op.spec in _REMOVABLE or (not op.regions and op.is_pure)


def _carried_params(op: Op, region: Region) -> Values:
    return region.params[len(region.params) - len(op.carried) :]


def _needed(body: Region) -> set[Value]:
    inputs: dict[Value, list[Value]] = collections.defaultdict(list)
    pending: list[Value] = []

    def visit(op: Op) -> None:
        if not op.has(Trait.CONTROL):
            used = [*op.operands]
            for region in op.regions:
                used += (
                    *region.results,
                    *(value for each in region.walk() for value in (*each.operands, *each.results)),
                )
            if _is_removable(op):
                inputs.update(dict.fromkeys(op.results, used))
            else:
                pending.extend(used)
            return
        pending.extend(arg for arg in op.args.values() if isinstance(arg, Value))
        for result, first in zip(op.results, op.carried, strict=False):
            inputs[result].append(first)
        for name, region in op.args.items():
            if not isinstance(region, Region):
                continue
            for param, result in zip(_carried_params(op, region), op.results, strict=False):
                inputs[param].append(result)
            if name == "condition":
                pending.extend(region.results)
            else:
                for result, given in zip(op.results, region.results, strict=True):
                    inputs[result].append(given)
            for each in region.ops:
                visit(each)

    for op in body.ops:
        visit(op)
    needed = set[Value]()
    while pending:
        if (value := pending.pop()) not in needed:
            needed.add(value)
            pending += inputs.get(value, ())
    return needed


def _sweep(region: Region, needed: set[Value]) -> Region:
    kept = (op for op in region.ops if not (_is_removable(op) and needed.isdisjoint(op.results)))
    return attrs.evolve(region, ops=tuple(_narrowed(op, needed) if op.has(Trait.CONTROL) else op for op in kept))


def _narrowed(op: Op, needed: set[Value]) -> Op:
    def kept(values: Values) -> Values:
        return tuple(value for value, result in zip(values, op.results, strict=True) if result in needed)

    def argument(name: str, arg: Any) -> Any:
        if not isinstance(arg, Region):
            return kept(arg) if name == "carried" else arg
        params = arg.params
        if op.spec is not ops.branch:
            params = (*params[: len(params) - len(op.carried)], *kept(_carried_params(op, arg)))
        results = arg.results if name == "condition" else kept(arg.results)
        return attrs.evolve(_sweep(arg, needed), params=params, results=results)

    return attrs.evolve(op, args={name: argument(name, arg) for name, arg in op.args.items()}, outputs=kept(op.results))
