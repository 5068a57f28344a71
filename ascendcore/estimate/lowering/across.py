"""Lowers reductions, scans, and any other op whose result depends on several lanes."""

from ascendcore import ops
from ascendcore.estimate.lowering.elementwise import Elementwise
from ascendcore.estimate.lowering.holdings import Holdings
from ascendcore.estimate.lowering.scratch import SCRATCH, Source, is_widened
from ascendcore.estimate.steps import Role
from ascendcore.estimate.target import Target
from ascendcore.estimate.tiles import Padding, row_of
from ascendcore.ir import Op, dtypes


class AcrossLanes:
    def __init__(self, holdings: Holdings, elementwise: Elementwise, target: Target) -> None:
        self._holdings, self._program, self._elementwise = holdings, holdings.program, elementwise
        self._scratch = SCRATCH if target.is_measured else {}

    def lower(self, op: Op) -> None:
        if op.spec in self._scratch and not self._is_with_index(op):
            self._with_scratch(op)
        else:
            self._plainly(op)

    def _plainly(self, op: Op) -> None:
        """Its operands and its results are alive together."""
        holdings, program = self._holdings, self._program
        tiles_of = holdings.sources if op.spec is ops.histogram else holdings.operand  # the scalar unit counts
        reads = [tile for operand in op.operands for tile in tiles_of(operand)]
        results = [result for result in op.results if result.rank and not result.dtype.pointee]
        for result in results:
            holdings[result] = program.compute(op.name, reads, result.dtype, result.shape)
        if (reads or results) and (len(results) != 1 or op.spec.effects.writes):
            program.add((*reads, *(tile for result in results for tile in holdings[result].tiles)), role=Role.KEEP)

    def _with_scratch(self, op: Op) -> None:
        holdings, program, result = self._holdings, self._program, op.result
        tile = op.operands[-1 if op.spec is ops.take_along else 0]
        source = Source(op.operands[0].dtype, tile.shape, op.args.get("axis", tile.rank - 1), op.args.get("fn", ""))
        reads, dtype = tuple(each for operand in op.operands for each in holdings.whole(operand)), result.dtype
        if is_widened(op.spec, source):
            dtype, source = dtypes.float32, source._replace(dtype=dtypes.float32)
            reads = self._elementwise.apply("to_float32", (tile,), dtype).tiles
        if op.spec is ops.sort and not any(user.spec is ops.flip for user in holdings.users[result]):
            source = source._replace(fn="rising")
        scratch = program.scratch(self._scratch[op.spec](source), source.dtype, tile.shape)
        if self._reduces_all_axes(op):
            whole = program.scratch(tile.size, source.dtype, tile.shape)
            reads, scratch = (program.compute(op.name, reads, dtype, tile.shape, whole),), ()
        padding = Padding.TILE if source.is_along_rows else Padding.ROW
        made = program.compute(op.name, reads, dtype, result.shape, scratch, padding)
        if result.size == 1:  # the scalar unit takes it at once
            program.add([made], role=Role.KEEP)
        else:
            is_narrowed = dtype is not result.dtype
            holdings[result] = program.compute("cast", [made], result.dtype, result.shape) if is_narrowed else made

    def _is_with_index(self, op: Op) -> bool:
        """One instruction gives both the best value and its place."""
        users = self._holdings.users[op.operands[0]]
        return op.spec is ops.reduce and any(user.spec is ops.arg_reduce for user in users)

    def _reduces_all_axes(self, op: Op) -> bool:
        """Such a reduction goes by a second tile, and has scratch of that size too."""
        tile = op.operands[0]
        if op.spec is not ops.reduce or tile.dtype.bits == 64:
            return False
        if flattening := self._holdings.made_by(tile, ops.reshape):
            return tile.rank == 1 and row_of(flattening.args["tile"].shape) < tile.size
        users = [(user.spec, user.args.get("fn")) for user in self._holdings.users[op.result]]
        return op.result.size > 1 and users == [(op.spec, op.args["fn"])]
