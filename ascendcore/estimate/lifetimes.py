"""Finds the tiles of a kernel that take on-chip memory, and when each is alive."""

import collections
from collections.abc import Iterable

from ascendcore import ops
from ascendcore.estimate.roles import Roles
from ascendcore.estimate.tiles import Plan, Tile
from ascendcore.ir import Kernel, Op, Region, Runs, Trait, Value, Values

_IN_PLACE = (ops.insert_slice, ops.scan, ops.flip)
_BUFFER_VIEWS = (ops.to_tensor, ops.retype)
_ON_CHIP_WRITES = (ops.to_buffer, ops.fixpipe)
_WRITES = (*_ON_CHIP_WRITES, ops.store, ops.atomic, ops.atomic_cas, ops.scatter_ub_to_out, ops.index_put)
_UNUSED = -1  # an explicit buffer takes memory only from its first use


class Lifetimes:
    """An op reads at an even time. A result that takes an operand's place is born at the odd time after."""

    def __init__(self, kernel: Kernel, roles: Roles, plan: Plan, doubles: bool) -> None:
        self.tiles: list[Tile] = []
        self._names, self._roles, self._plan = kernel.names, roles, plan
        self._time = 0
        self._held_in: dict[Value, tuple[Tile, ...]] = collections.defaultdict(tuple)
        """The tiles that must be alive for a value to be read. A view has those of its source."""
        self._open_loops: list[tuple[int, set[Tile]]] = []
        self._heirs: list[tuple[Tile, list[Tile]]] = []
        self._moved: set[Tile] = set()
        self._hinted: set[Tile] = set()
        self._visit(kernel.body)
        self.tiles = [tile for tile in self.tiles if tile.first != _UNUSED]
        for tile in self._sharing_with(self._hinted | (self._moved if doubles else set())):
            tile.copies = 2 if plan is Plan.ROOMY else 1

    def _sharing_with(self, chosen: set[Tile]) -> set[Tile]:
        """Lets results take the place of operands that die. Gives the tiles that then share one with the `chosen`."""
        places = {tile: tile for tile in self.tiles}
        for heir, operands in self._heirs:
            if dead := [tile for tile in operands if tile.last == heir.first and tile.bytes() >= heir.bytes()]:
                heir.first += 1
                heir.last = max(heir.last, heir.first)
                places[heir] = places[dead[0]]
        shared = {places[tile] for tile in chosen}
        return {tile for tile in self.tiles if places[tile] in shared}

    def _visit(self, region: Region) -> None:
        for op in region.ops:
            self._time += 2
            if op.has(Trait.CONTROL):
                self._control(op)
            elif op.spec is ops.compile_hint:
                self._hinted.update(self._held_in[op.args["tile"]] if op.args["name"] == "multi_buffer" else ())
            elif op.spec.effects.observable or not self._roles.needed.isdisjoint(op.results):
                self._step(op)

    def _step(self, op: Op) -> None:
        if op.spec is ops.alloc:
            tile = self._add(op, op.results[0], op.args["space"])
            tile.dtype, tile.shape, tile.first, tile.last = op.args["dtype"], (op.args["size"],), _UNUSED, _UNUSED
            return
        inputs = self._roles.inputs[op]
        is_lazy = op.has(Trait.VIEW) or op.spec in _BUFFER_VIEWS or self._is_computed_on_demand(op)
        if is_lazy and op.result not in self._roles.on_cube:
            self._held_in[op.result] = self._holding(inputs)
            self._read(inputs)
            return
        if op.spec in _WRITES:
            self._write_out(op, op.args["tile"])
        operands = self._read(inputs)
        for tile in self._define(op, op.results):
            if op.has(Trait.ELEMENTWISE) or op.spec in _IN_PLACE:
                self._heirs.append((tile, operands))
            elif op.spec.effects.reads:
                self._moved.add(tile)
        if op.spec is ops.dot:
            self._multiply(op)

    def _is_computed_on_demand(self, op: Op) -> bool:
        if self._plan is Plan.ROOMY or not (op.has(Trait.ELEMENTWISE) or op.spec is ops.iota):
            return False
        return op.result not in self._roles.data or not (self._holding(op.operands) or self._from_cube(op.operands))

    def _from_cube(self, values: Values) -> bool:
        return not self._roles.on_cube.isdisjoint(values)

    def _write_out(self, op: Op, stored: Value) -> None:
        """What is copied out must lie in a buffer, even if it is one number all over."""
        if op.spec in _ON_CHIP_WRITES:  # it is computed where it is wanted
            self._heirs += ((buffer, list(self._held_in[stored])) for buffer in self._held_in[op.args["buffer"]])
        elif self._held_in[stored]:
            self._moved.update(self._held_in[stored])
        else:
            self._moved.update(self._define(op, (stored,)))
            del self._held_in[stored]

    def _multiply(self, op: Op) -> None:
        """The compiler cuts the operands up on their way from L1 to L0A and L0B, so those set no limit."""
        for value, space in ((op.args["lhs"], "L1"), (op.args["rhs"], "L1"), (op.result, "L0C")):
            tile = self._tile(op, value, space)
            tile.shape = tile.shape[-2:]
            self._moved.update([tile] if space == "L1" else [])

    def _control(self, op: Op) -> None:
        """Whatever is handed on is taken to stay where it is."""
        self._read(op.carried)
        repeats = any(region.runs is Runs.REPEATEDLY for region in op.regions)
        self._time += 1
        self._open_loops += [(self._time, set())] if repeats else []
        for region in op.regions:
            self._define(op, region.params)
            self._time += self._time % 2
            self._visit(region)
            self._time += 2
            self._read(region.results)
            self._time += 1
        for tile in self._open_loops.pop()[1] if repeats else ():
            tile.last = self._time - 1
        self._define(op, op.results)
        self._time += 1

    def _holding(self, values: Iterable[Value]) -> tuple[Tile, ...]:
        return tuple(dict.fromkeys(tile for value in values for tile in self._held_in[value]))

    def _read(self, values: Values) -> list[Tile]:
        tiles = self._holding(values)
        for tile in tiles:
            tile.first, tile.last = self._time if tile.first == _UNUSED else tile.first, self._time
            for start, needed_by_next_trip in self._open_loops:
                needed_by_next_trip.update([tile] if tile.first < start else [])
        return list(tiles)

    def _define(self, op: Op, values: Values) -> list[Tile]:
        roles = self._roles
        kept = roles.data if self._plan is Plan.TIGHT and op.has(Trait.CONTROL) else roles.needed
        real = [value for value in values if value.rank and value in kept and value not in roles.on_cube]
        return [self._add(op, value, "UB") for value in real if not value.dtype.pointee]

    def _add(self, op: Op, value: Value, space: str) -> Tile:
        tile = self._tile(op, value, space)
        self._held_in[value] = (tile,)
        return tile

    def _tile(self, op: Op, value: Value, space: str) -> Tile:
        name = self._names.get(value) or op.args.get("fn") or op.name
        self.tiles.append(Tile(name, value.dtype, value.shape, op.location, space, self._plan, self._time, self._time))
        return self.tiles[-1]
