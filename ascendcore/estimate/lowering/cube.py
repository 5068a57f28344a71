"""Lowers `dot`. The cube has memories of its own, and trades tiles with the vector cores through global memory."""

from ascendcore import ops
from ascendcore.estimate.lowering.accesses import Accesses
from ascendcore.estimate.lowering.holdings import Holdings
from ascendcore.estimate.steps import Program, Role, Step
from ascendcore.estimate.target import Target
from ascendcore.estimate.tiles import Tile
from ascendcore.ir import Kernel, Op, Trait, Value

_PARTS_BY_DEFAULT = 2
_ON_THE_WAY_IN = (ops.permute, ops.reshape)
_ON_THE_WAY_OUT = (ops.cast, ops.cast_toward_zero, ops.cast_saturating, ops.permute, ops.reshape)


class Cube:
    def __init__(self, holdings: Holdings, accesses: Accesses) -> None:
        self._holdings, self._program, self._accesses = holdings, holdings.program, accesses
        self._products: dict[Value, Tile] = {}
        self._in_l1: dict[Value, Tile] = {}

    def _before(self, value: Value, specs: tuple[object, ...]) -> Value:
        while value not in self._products and (op := self._holdings.made_by(value, *specs)):
            value = op.operands[0]
        return value

    def product(self, value: Value) -> Tile | None:
        """The tile in L0C that `value` is, or becomes as it is copied out."""
        return self._products.get(self._before(value, _ON_THE_WAY_OUT))

    def hold(self, value: Value, product: Tile) -> None:
        """A vector core loads the product, if a step there reads it."""
        self._products[value] = product
        self._holdings[value] = copy = self._program.tile(value.dtype, value.shape)
        self._program.add((), copy, Role.LOAD)

    def accumulator(self, param: Value, first: Value) -> Tile | None:
        """A carried tile stays in L0C if it starts as a constant or a product, and is only added to."""
        users = self._holdings.users[param]
        is_summed = users and all(
            op.has(Trait.LOOP) or (op.spec is ops.dot and op.args["acc"] is param) for op in users
        )
        if not (is_summed and param.rank > 1 and self._is_multiplied(users)):
            return None
        return self.product(first) or (self._new_product(param) if self._holdings.constant(first) else None)

    def _is_multiplied(self, users: list[Op]) -> bool:
        return any(each.spec is ops.dot for op in users for each in (op, *(x for r in op.regions for x in r.walk())))

    def _new_product(self, like: Value) -> Tile:
        tile = self._program.tile(like.dtype, like.shape[-2:], "L0C")
        self._program.add((), tile, Role.KEEP)
        return tile

    def lower(self, op: Op) -> None:
        """The compiler cuts the operands up on their way from L1 to L0A and L0B, so those set no limit."""
        holdings, acc = self._holdings, op.args["acc"]
        operands = [self._operand(op.args[side]) for side in ("lhs", "rhs")]
        summed = self.product(acc) if acc else None
        product = summed or self._new_product(op.result)
        self._program.add((*operands, product), role=Role.KEEP)
        self.hold(op.result, product)
        is_bias = acc and holdings[acc].shape[-2] == 1
        if acc and not summed and not is_bias:
            del self._products[op.result]
            reads = (*holdings[op.result].tiles, *holdings[acc].tiles)
            holdings[op.result] = self._program.compute("add", reads, op.result.dtype, op.result.shape)

    def _operand(self, value: Value) -> Tile:
        holdings, program, source = self._holdings, self._program, self._before(value, _ON_THE_WAY_IN)
        if source in self._in_l1:
            return self._in_l1[source]
        tile, load = program.tile(value.dtype, value.shape[-2:], "L1"), holdings.made_by(source, ops.load)
        if load and source.rank and self._accesses.is_one_copy(load):
            tile.name, tile.location = holdings[source].tiles[0].name, load.location
            self._in_l1[source] = tile
        elif not self.product(source):
            with holdings.at(holdings.times.get(source, 0)):
                program.add(holdings.whole(source), role=Role.STORE)
        with holdings.at(holdings.times[source] if source in self._in_l1 else program.time):
            program.add((), tile, Role.LOAD)
        return tile


def may_split(kernel: Kernel, steps: list[Step], target: Target) -> bool:
    """Whether the compiler tries to halve the vector work between the two vector cores of a cube. It may yet fail."""
    chip, every_op = target.chip, list(kernel.body.walk())
    if chip.vector_cores == chip.cube_cores or kernel.options.get("enable_auto_bind_sub_block") is False:
        return False
    if any(op.spec is ops.sub_vec_id or (op.spec is ops.dot and op.result.rank > 2) for op in every_op):
        return False
    loaded, stored = ({step.array for step in steps if step.role is role} - {None} for role in (Role.LOAD, Role.STORE))
    return not target.is_measured or (loaded.isdisjoint(stored) and not any(step.is_indivisible for step in steps))


def tile_pipelined_loops(kernel: Kernel, program: Program, steps: list[Step]) -> None:
    """In a loop with a product, the compiler may do the vector work that ends in a store in several parts."""
    parts = kernel.options.get("tile_mix_vector_loop")
    parts = max(parts, 1) if isinstance(parts, int) else _PARTS_BY_DEFAULT
    tiled = set[Tile]()
    for loop in (span for span in program.spans if span.is_counted):
        inside = [step for step in steps if step.time in loop]
        if any(tile.space == "L0C" for step in inside for tile in step.reads):
            end = max((step.time for step in inside if step.role is Role.STORE), default=loop.start)
            made = (step for step in inside if step.time <= end and step.role is not Role.YIELD)
            tiled.update(tile for step in made for tile in (step.result, *step.scratch) if tile and tile.space == "UB")
    for tile in tiled:
        tile.share /= parts
