"""The tiles of ops on whole tensors, which the device cuts up as the kernel's tile-shape settings say.

Its compiler may send any result back to global memory, so only the tiles of one step need to be alive together.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from ascendcore import ops
from ascendcore.estimate.tiles import Padding, Plan, Tile
from ascendcore.ir import DType, Kernel, Op, OpSpec, Region, Shape, Value
from ascendcore.ops import graph
from ascendcore.ops.memory import pointee

_Tile: TypeAlias = tuple[str, DType, Shape, str]
"""A name, a type, a shape and a memory."""
_Step: TypeAlias = tuple[Op, list[_Tile]]
_Definitions: TypeAlias = Mapping[Value, Op]

_LOADS = ops.load, graph.tensor_load


def tiles_by_settings(kernel: Kernel, plan: Plan) -> list[Tile]:
    every_op = list((kernel.graph or kernel).body.walk())  # before fusion, which the device does in its own way
    definitions = {result: op for op in every_op for result in op.results}
    tiled = (op for op in every_op if op.spec in TILED and op.args["tiling"])
    steps = (step for op in tiled for step in TILED[op.spec](op, plan, definitions))
    padding = Padding.ROW if plan is Plan.ROOMY else Padding.TILE
    return [
        Tile(name, dtype, shape, op.location, space, padding, time, time)
        for time, (op, tiles) in enumerate(steps)
        for name, dtype, shape, space in tiles
    ]


def _cut(tiling: Shape, extents: Shape) -> Shape:
    """A tile is no larger than its tensor, whose dynamic extents are 0. Surplus extents at its end are unused."""
    sizes = itertools.chain(reversed(tiling[: len(extents)]), itertools.repeat(1))
    return tuple(min(size, extent or size) for extent, size in zip(reversed(extents), sizes, strict=False))[::-1]


def _stored(op: Op) -> Value | None:
    return op.args["element"] if op.spec is graph.tensor_store else op.args["tile"] if op.spec.effects.writes else None


def _loaded(body: Region) -> set[Value]:
    """The loads, and what is computed from them on its way to being stored. Addresses take no memory."""
    wanted, loaded = set(body.results), set[Value]()
    for op in reversed(body.ops):
        if stored := _stored(op):
            wanted.add(stored)
        elif op.spec not in _LOADS and not wanted.isdisjoint(op.results):
            wanted.update(op.operands)
    for op in body.ops:
        if op.spec in _LOADS or not (wanted.isdisjoint(op.results) or loaded.isdisjoint(op.operands)):
            loaded.add(op.result)
    return loaded


def _vector_steps(op: Op, plan: Plan, _: _Definitions) -> Iterator[_Step]:
    (body,) = op.regions
    whole, loaded = _cut(op.args["tiling"], op.args["expected"]), _loaded(body)
    axes = {param: {axis} for axis, param in enumerate(body.params)}

    def tile(name: str, value: Value) -> _Tile:
        return name, value.dtype, tuple(size if axis in axes[value] else 1 for axis, size in enumerate(whole)), "UB"

    for step in body.ops:
        axes |= dict.fromkeys(step.results, set[int]().union(*(axes.get(value, ()) for value in step.operands)))
        name = step.args.get("fn") or step.name
        if stored := _stored(step):
            yield step, [("the result", stored.dtype, whole, "UB")]
        elif not loaded.isdisjoint(step.results):
            operands = [tile(f"an operand of {name}", each) for each in dict.fromkeys(step.operands) if each in loaded]
            result = [tile(f"the result of {name}", step.result)]
            yield from ((step, tiles) for tiles in ([operands, result] if plan is Plan.TIGHT else [operands + result]))


def _expected(op: Op, definitions: _Definitions) -> Shape:
    if "expected" in op.args:
        return op.args["expected"]  # type: ignore[no-any-return]
    sources = (definitions.get(extent) for extent in op.args["shape"])
    return tuple(each.args["value"] if each and each.spec is ops.constant else 0 for each in sources)


def _tensor_tile(name: str, tensor: Value, whole: Shape, definitions: _Definitions) -> _Tile:
    """An operand that is broadcast takes one position on the axes that it repeats along."""
    source = definitions.get(tensor)
    if source and source.spec is graph.tensor_slice:
        moves = map(any, zip(*source.args["steps"], strict=True))
        whole = tuple(size if is_own else 1 for size, is_own in zip(whole, moves, strict=True))
    return name, pointee(tensor), whole, "UB"


def _map_steps(op: Op, plan: Plan, definitions: _Definitions) -> Iterator[_Step]:
    whole, element = _cut(op.args["tiling"], _expected(op, definitions)), op.args["element"]
    name = next((each.args["fn"] for each in element.ops if "fn" in each.args), "this operation")
    stored = (each for each in dict.fromkeys(op.args["sources"]) if not _is_positions(each, definitions))
    operands = [_tensor_tile(f"an operand of {name}", each, whole, definitions) for each in stored]
    result: list[_Tile] = [(f"the result of {name}", pointee(op.result), whole, "UB")]
    yield from ((op, tiles) for tiles in ([operands, result] if plan is Plan.TIGHT else [operands + result]))


def _is_positions(tensor: Value, definitions: _Definitions) -> bool:
    while (source := definitions.get(tensor)) and source.spec is graph.tensor_slice:
        tensor = source.args["source"]
    return bool(source and source.spec is graph.tensor_positions)


def _reduction_steps(op: Op, _: Plan, definitions: _Definitions) -> Iterator[_Step]:
    whole = _cut(op.args["tiling"], _expected(op, definitions))
    yield op, [_tensor_tile("the operand of the reduction", op.args["source"], whole, definitions)]


def _cube_steps(op: Op, plan: Plan, definitions: _Definitions) -> Iterator[_Step]:
    lhs, rhs, product = map(pointee, (op.args["lhs"], op.args["rhs"], op.args.get("buffer") or op.result))
    unit = 32 if lhs.size == 1 else 16
    in_l0, in_l1 = (_cut(op.args["tiling"][level::2], _expected(op, definitions)[-3:]) for level in (0, 1))
    (m, k, n), (_, depth, _) = ([-(-size // unit) * unit for size in tile] for tile in (in_l0, in_l1))
    left, right = "the left matrix", "the right matrix"
    yield op, [(left, lhs, (m, k), "L0A"), (right, rhs, (k, n), "L0B"), ("the product", product, (m, n), "L0C")]
    # PyPTO's compiler takes only k from the tiles for L1, though its manual counts m and n too.
    yield op, [(left, lhs, (m, depth), "L1"), (right, rhs, (depth, n), "L1")]


def _cache_steps(op: Op, *_: object) -> Iterator[_Step]:
    yield op, [("the rows", op.args["source"].dtype.pointee, _cut(op.args["tiling"], op.args["source_shape"]), "UB")]


TILED: dict[OpSpec[..., Any], Callable[[Op, Plan, _Definitions], Iterator[_Step]]] = {
    graph.tensor_map: _map_steps,
    graph.tensor_reduce: _reduction_steps,
    graph.tensor_matmul: _cube_steps,
    ops.each_element: _vector_steps,
    ops.reduce_elements: _vector_steps,
    ops.multiply_tensors: _cube_steps,
    ops.index_out_cast: _cache_steps,
}
