"""Walks a kernel, and lowers its views, explicit buffers and control flow."""

from ascendcore import ops
from ascendcore.estimate.lowering import recipes
from ascendcore.estimate.lowering.accesses import Accesses
from ascendcore.estimate.lowering.across import AcrossLanes
from ascendcore.estimate.lowering.cube import Cube
from ascendcore.estimate.lowering.elementwise import Elementwise
from ascendcore.estimate.lowering.holdings import MAX_TILES, Held, Holdings
from ascendcore.estimate.roles import Roles, has_effect
from ascendcore.estimate.steps import Program, Role, Span
from ascendcore.estimate.target import Target
from ascendcore.estimate.tiles import BLOCK_BYTES, Padding, Tile
from ascendcore.ir import Kernel, Op, Region, Trait, Value
from ascendcore.ops.control import carried_params

_ORDERED = (ops.scan, ops.scan_with, ops.sort)


def lower(kernel: Kernel, target: Target) -> Program:
    lowering = _Lowering(kernel, target)
    lowering.visit(kernel.body)
    return lowering.program


class _Lowering:
    def __init__(self, kernel: Kernel, target: Target) -> None:
        self._names, self._target, self._useful = kernel.names, target, Roles(kernel).useful
        self._holdings = holdings = Holdings(kernel)
        self.program = holdings.program
        self._elementwise = Elementwise(holdings, recipes.measured() if target.is_measured else {})
        self._accesses = Accesses(kernel, holdings, target)
        self._across = AcrossLanes(holdings, self._elementwise, target)
        self._cube = Cube(holdings, self._accesses)
        self._by_spec = {
            ops.iota: self._iota, ops.cast: self._cast, ops.dot: self._cube.lower, ops.compile_hint: self._hint,
            ops.broadcast: self._broadcast, ops.reshape: self._reshape, ops.permute: self._permute,
            ops.bitcast: self._alias, ops.retype: self._alias, ops.to_tensor: self._read_buffer,
            ops.extract_slice: self._extract, ops.extract_scalar: self._extract, ops.insert_slice: self._insert,
            ops.flip: self._flip, ops.concatenate: self._concatenate,
            ops.alloc: self._alloc, ops.to_buffer: self._write_buffer, ops.fixpipe: self._write_buffer,
        }  # fmt: skip
        self._by_trait = {
            Trait.LOOP: self._loop, Trait.BRANCH: self._branch, Trait.ACCESS: self._access,
            Trait.VIEW: self._alias, Trait.ELEMENTWISE: self._elementwise.lower,
        }  # fmt: skip

    def visit(self, region: Region) -> None:
        for op in region.ops:
            if self._useful.isdisjoint(op.results) and op.results and not has_effect(op) and not op.has(Trait.CONTROL):
                continue
            self._advance(op, *op.results)
            self._holdings.trace_sources(op)
            by_trait = (lower for trait, lower in self._by_trait.items() if op.has(trait))
            (self._by_spec.get(op.spec) or next(by_trait, self._across.lower))(op)

    def _advance(self, op: Op, *defined: Value) -> None:
        """The odd times are left for what is hoisted."""
        program = self.program
        program.time += 2
        program.location, program.operation = op.location, op.args.get("fn") or op.name
        program.name = self._names.get(defined[0], program.operation) if defined else program.operation
        self._holdings.times |= dict.fromkeys(defined, program.time)

    def _iota(self, op: Op) -> None:
        self._holdings[op.result] = self.program.compute("arange", (), op.result.dtype, op.result.shape)

    def _cast(self, op: Op) -> None:
        """The cube narrows a product as it copies it out."""
        product = self._cube.product(tile := op.args["tile"])
        if product and op.result.dtype.is_narrow_float and self._holdings.users[tile] == [op]:
            self._cube.hold(op.result, product)
        else:
            self._elementwise.lower(op)

    def _access(self, op: Op) -> None:
        is_product = op.spec.effects.writes and "tile" in op.args and self._cube.product(op.args["tile"])
        if op.spec not in (ops.load, ops.store, ops.atomic, ops.atomic_cas):
            self._across.lower(op)
        elif not (is_product and self._accesses.is_one_copy(op)):
            self._accesses.lower(op)

    def _hint(self, op: Op) -> None:
        for tile in self._holdings[op.args["tile"]].tiles if op.args["name"] == "multi_buffer" else ():
            tile.copies = 2

    # Views.

    def _alias(self, op: Op) -> None:
        held = self._holdings[op.operands[0]]
        self._holdings[op.result] = held if op.result.rank == len(held.shape) else Held(held.tiles, op.result.shape)

    def _broadcast(self, op: Op) -> None:
        held = self._holdings[op.args["tile"]]
        if op.args["tile"].size > 1:
            self._holdings[op.result] = Held(held.tiles, (1,) * (op.result.rank - len(held.shape)) + held.shape)

    def _reshape(self, op: Op) -> None:
        holdings, tile, shape = self._holdings, op.args["tile"], op.result.shape
        held = holdings[tile]
        if not held.tiles or not shape:
            return
        if [extent for extent in tile.shape if extent > 1] == [extent for extent in shape if extent > 1]:
            kept = (have for have, extent in zip(held.shape, tile.shape, strict=True) if extent > 1)
            holdings[op.result] = Held(held.tiles, tuple(next(kept) if extent > 1 else 1 for extent in shape))
        else:
            holdings[op.result] = Held(holdings.whole(tile), shape)

    def _permute(self, op: Op) -> None:
        held, order, dtype = self._holdings[op.args["tile"]], op.args["order"], op.result.dtype
        tiles, moving = held.tiles, [axis for axis in order if held.shape[axis] > 1]
        if moving != sorted(moving):
            extents, side = list(held.shape), BLOCK_BYTES // dtype.size if self._target.is_measured else 1
            extents[max(moving)] += -extents[max(moving)] % side  # it transposes whole squares
            squared = tuple(extents[axis] for axis in order)
            tiles = (self.program.compute("transpose", tiles, dtype, squared, padding=Padding.ROW),)
        self._holdings[op.result] = Held(tiles, tuple(held.shape[axis] for axis in order))

    def _extract(self, op: Op) -> None:
        """A slice of some arithmetic becomes that arithmetic on slices."""
        holdings, tile, result = self._holdings, op.args["tile"], op.result
        sources = holdings.sources(tile)
        if not result.rank:
            self.program.add(sources, role=Role.KEEP)
        elif sources == holdings[tile].tiles and (result.shape[-1], tile.shape[-1]) != (1, 2):
            holdings[result] = Held(sources, result.shape)
        else:
            holdings[result] = self.program.compute("slice", sources, result.dtype, result.shape)

    def _insert(self, op: Op) -> None:
        """The part is computed where it belongs."""
        whole = self._holdings.whole(op.args["tile"])
        reads = (*whole, *self._after_release(op.args["part"]))
        self._holdings[op.result] = self.program.compute("copy", reads, op.result.dtype, op.result.shape)

    def _after_release(self, value: Value) -> tuple[Tile, ...]:
        """A tile of no size that keeps the steps of `value`, while their memory is free again."""
        return (self.program.compute("release", self._holdings[value].tiles, value.dtype, (0,)),)

    def _flip(self, op: Op) -> None:
        """Scans and sorts can run in either direction."""
        holdings = self._holdings
        is_for_scan = all(user.spec in _ORDERED for user in holdings.users[op.result])
        (self._alias if is_for_scan or holdings.made_by(op.args["tile"], *_ORDERED) else self._across.lower)(op)

    def _concatenate(self, op: Op) -> None:
        if op.result.rank > 1 and op.result.shape[-1] == 2:
            self._across.lower(op)
        else:
            reads = [tile for part in op.operands for tile in self._after_release(part)]
            self._holdings[op.result] = self.program.compute("concatenate", reads, op.result.dtype, op.result.shape)

    # Explicit buffers, which take memory from their first use.

    def _alloc(self, op: Op) -> None:
        self._holdings[op.results[0]] = self.program.tile(op.args["dtype"], (op.args["size"],), op.args["space"])

    def _read_buffer(self, op: Op) -> None:
        self._holdings[op.result] = Held(self._holdings[op.args["buffer"]].tiles, op.result.shape)

    def _write_buffer(self, op: Op) -> None:
        part = () if self._cube.product(op.args["tile"]) else self._after_release(op.args["tile"])
        self.program.add((*part, *self._holdings[op.args["buffer"]].tiles), role=Role.KEEP)

    # Control flow.

    def _open(self, op: Op) -> Span:
        span = Span(self.program.time, self.program.time, op.has(Trait.LOOP), op.spec is ops.for_loop)
        self.program.spans += [span] if op.spec is not ops.scope else []
        return span

    def _close(self, op: Op, span: Span) -> None:
        span.stop = self.program.time
        self._advance(op, *op.results)

    def _branch(self, op: Op) -> None:
        """Each arm's result keeps its own place. Branches on one condition are merged, which drops placeholders."""
        holdings, span = self._holdings, self._open(op)
        for region in op.regions:
            self.visit(region)
        self._close(op, span)
        is_merged = (
            op.spec is ops.branch and sum(user.spec is ops.branch for user in holdings.users[op.operands[0]]) > 1
        )
        for result, *arms in zip(op.results, *(region.results for region in op.regions), strict=True):
            arms = [arm for arm in arms if not (is_merged and holdings.constant(arm))] or arms
            products = [self._cube.product(arm) for arm in arms]
            if products[0] and all(products):
                self._cube.hold(result, products[0])
            elif result.rank or result.dtype.pointee:
                tiles = dict.fromkeys(tile for arm in arms for tile in holdings.operand(arm))
                holdings[result] = Held(tuple(tiles)[:MAX_TILES], result.shape)

    def _loop(self, op: Op) -> None:
        body, count = op.args["body"], len(op.carried)
        params = [region.params[len(region.params) - count :] for region in op.regions]
        places = list(map(self._enter, op.carried, carried_params(body)))
        span = self._open(op)
        for region, own in zip(op.regions, params, strict=True):
            self._advance(op, *region.params)
            self._bind(own, places if region is not body or span.is_counted else list(map(self._passed_on, places)))
            self.visit(region)
        self._advance(op)
        for place, value in zip(places, body.results, strict=True):
            if place and place.space == "UB":
                self.program.add(self._holdings.whole(value), place, Role.YIELD)
        self._close(op, span)
        self._bind(op.results, places)

    def _enter(self, first: Value, param: Value) -> Tile | None:
        if not first.rank or first.dtype.pointee:
            return None
        self.program.name = self._names.get(param, self.program.operation)
        if product := self._cube.accumulator(param, first):
            return product
        step = self.program.add(self._holdings.whole(first), self.program.tile(first.dtype, first.shape), Role.ENTER)
        return step.result

    def _passed_on(self, place: Tile | None) -> Tile | None:
        """The condition of a `while` hands its body a copy."""
        is_copied = place and place.space == "UB" and self._target.is_measured
        return self.program.compute("pass", [place], place.dtype, place.shape) if place and is_copied else place

    def _bind(self, values: tuple[Value, ...], places: list[Tile | None]) -> None:
        for value, place in zip(values, places, strict=True):
            if place and place.space == "UB":
                self._holdings[value] = place
            elif place:
                self._cube.hold(value, place)
