"""The tiles of ops on whole tensors, which the device cuts up as the kernel's tile-shape settings say.

Its compiler may send any result back to global memory, so only the tiles of one step need to be alive together.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from ascendcore import ops
from ascendcore.estimate.tiles import Padding, Plan, Tile
from ascendcore.ir import DType, Kernel, Op, OpSpec, Region, Shape, Value

_Step: TypeAlias = tuple[Op, list[tuple[str, DType, Shape, str]]]
"""An op, with the name, type, shape and memory of each tile that it needs."""


def tiles_by_settings(kernel: Kernel, plan: Plan) -> list[Tile]:
    tiled = (op for op in kernel.body.walk() if op.spec in TILED and op.args["tiling"])
    steps = (step for op in tiled for step in TILED[op.spec](op, plan))
    padding = Padding.ROW if plan is Plan.ROOMY else Padding.TILE
    return [
        Tile(name, dtype, shape, op.location, space, padding, time, time)
        for time, (op, tiles) in enumerate(steps)
        for name, dtype, shape, space in tiles
    ]


def _cut(tiling: Shape, extents: Shape) -> Shape:
    """A tile is no larger than its tensor, whose dynamic extents are 0. The axes are matched from the last."""
    sizes = itertools.chain(reversed(tiling), itertools.repeat(1))
    return tuple(min(size, extent or size) for extent, size in zip(reversed(extents), sizes, strict=False))[::-1]


def _loaded(body: Region) -> set[Value]:
    """The loads, and what is computed from them on its way to being stored. Addresses take no memory."""
    wanted, loaded = set(body.results), set[Value]()
    for op in reversed(body.ops):
        if op.spec.effects.writes:
            wanted.add(op.args["tile"])
        elif op.spec is not ops.load and not wanted.isdisjoint(op.results):
            wanted.update(op.operands)
    for op in body.ops:
        if op.spec is ops.load or not (wanted.isdisjoint(op.results) or loaded.isdisjoint(op.operands)):
            loaded.add(op.result)
    return loaded


def _vector_steps(op: Op, plan: Plan) -> Iterator[_Step]:
    (body,) = op.regions
    whole, loaded = _cut(op.args["tiling"], op.args["expected"]), _loaded(body)
    axes = {param: {axis} for axis, param in enumerate(body.params)}

    def tile(name: str, value: Value) -> tuple[str, DType, Shape, str]:
        return name, value.dtype, tuple(size if axis in axes[value] else 1 for axis, size in enumerate(whole)), "UB"

    for step in body.ops:
        axes |= dict.fromkeys(step.results, set[int]().union(*(axes.get(value, ()) for value in step.operands)))
        name = step.args.get("fn") or step.name
        if step.spec.effects.writes:
            yield step, [("the result", step.args["tile"].dtype, whole, "UB")]
        elif not loaded.isdisjoint(step.results):
            operands = [tile(f"an operand of {name}", each) for each in dict.fromkeys(step.operands) if each in loaded]
            result = [tile(f"the result of {name}", step.result)]
            yield from ((step, tiles) for tiles in ([operands, result] if plan is Plan.TIGHT else [operands + result]))


def _cube_steps(op: Op, _: Plan) -> Iterator[_Step]:
    lhs, rhs, product = (op.args[name].dtype.pointee for name in ("lhs", "rhs", "buffer"))
    unit = 32 if lhs.size == 1 else 16
    in_l0, in_l1 = (_cut(op.args["tiling"][level::2], op.args["expected"][-3:]) for level in (0, 1))
    (m, k, n), (rows, depth, columns) = ([-(-size // unit) * unit for size in tile] for tile in (in_l0, in_l1))
    left, right = "the left matrix", "the right matrix"
    yield op, [(left, lhs, (m, k), "L0A"), (right, rhs, (k, n), "L0B"), ("the product", product, (m, n), "L0C")]
    yield op, [(left, lhs, (rows, depth), "L1"), (right, rhs, (depth, columns), "L1")]


def _cache_steps(op: Op, _: Plan) -> Iterator[_Step]:
    yield op, [("the rows", op.args["source"].dtype.pointee, _cut(op.args["tiling"], op.args["source_shape"]), "UB")]


TILED: dict[OpSpec[..., Any], Callable[[Op, Plan], Iterator[_Step]]] = {
    ops.each_element: _vector_steps,
    ops.reduce_elements: _vector_steps,
    ops.multiply_tensors: _cube_steps,
    ops.index_out_cast: _cache_steps,
}
