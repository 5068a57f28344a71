"""Lowers loads, stores and atomics. What they need depends on how the compiler reads their addresses and mask."""

import attrs

from ascendcore import ops
from ascendcore.estimate.lowering.holdings import Holdings
from ascendcore.estimate.lowering.scratch import SCRATCH, Source
from ascendcore.estimate.steps import Role
from ascendcore.estimate.target import Target
from ascendcore.estimate.tiles import BLOCK_BYTES, Padding, Tile
from ascendcore.ir import Kernel, Op, Shape, Value
from ascendcore.passes.forms import Forms
from ascendcore.passes.spacing import Spacing, wide_axes

_IN_HARDWARE = ("add", "max", "min")


@attrs.frozen
class _Layout:
    shape: Shape
    """Of the copy, with its axes in the order of memory."""
    is_looped: bool = False
    """Whether a loop copies it one row or one lane at a time."""
    is_transposed: bool = False
    stride: int | None = 1
    """Along the last axis."""
    is_by_columns: bool = False
    """Whether the copy itself transposes, as it can in a kernel with `dot`."""
    is_dense: bool = True
    """Whether each row starts where the one before it ends."""

    @property
    def padding(self) -> Padding:
        """A copy can skip memory only between blocks."""
        return Padding.LANE if self.stride != 1 else Padding.TILE if self.is_dense else Padding.ROW


class Accesses:
    def __init__(self, kernel: Kernel, holdings: Holdings, target: Target) -> None:
        self._holdings, self._program, self._target = holdings, holdings.program, target
        self._spacing, self._forms = Spacing(kernel), Forms(kernel)
        self._has_dot = any(op.spec is ops.dot for op in kernel.body.walk())

    def is_one_copy(self, op: Op) -> bool:
        """Whether the cube can do this access with no help from a vector core."""
        return not self._layout(op).is_looped and self._has_plain_mask(op)

    def lower(self, op: Op) -> None:
        layout = self._layout(op)
        if op.spec is ops.load:
            self._load(op, layout)
            return
        if op.results and (self._holdings.users[op.result] or op.args.get("fn") not in _IN_HARDWARE):
            self._holdings[op.result] = self._copy_in(op, layout, op.result)
        self._store(op, layout)

    def _has_plain_mask(self, op: Op) -> bool:
        return op.args["mask"] is None or self._forms.is_range(op.args["mask"])

    def _layout(self, op: Op) -> _Layout:
        offsets: Value = op.args["offsets"]
        if reordered := self._holdings.made_by(offsets, ops.permute):  # as a block pointer's `order` says
            offsets = reordered.args["tile"]
        axes, wide = self._spacing[offsets], wide_axes(offsets)
        strides = [axes.strides.get(axis, 0) for axis in wide]
        if not wide or axes.uneven or 0 in strides:
            return _Layout(op.args["offsets"].shape, is_looped=bool(wide))
        if not self._target.is_measured or (strides[-1] is None and self._target.ones is None):
            return _Layout(offsets.shape)
        if strides[-1] is None and self._has_dot and op.spec is ops.load:
            return _Layout(offsets.shape, is_by_columns=1 in strides and not reordered)
        if strides[-1] != 1 and 1 in strides and self._target.toolchain == "latest":
            return _Layout(offsets.shape, is_transposed=True)
        is_dense = len(wide) == 1 or strides[-2] == offsets.shape[wide[-1]]
        return _Layout(offsets.shape, is_transposed=bool(reordered), stride=strides[-1], is_dense=is_dense)

    def _load(self, op: Op, layout: _Layout) -> None:
        holdings, result, mask = self._holdings, op.result, op.args["mask"]
        if not result.rank:
            return
        tile = self._copy_in(op, layout, result)
        if mask is not None and (layout.is_looped or not self._has_plain_mask(op)):
            tile = self._select(mask, tile)
        holdings[result] = tile

    def _copy_in(self, op: Op, layout: _Layout, like: Value) -> Tile:
        program, shape = self._program, layout.shape
        reads = self._holdings.sources(op.args["offsets"]) if layout.is_looped else ()
        step = program.add(
            reads, tile := program.tile(like.dtype, shape), Role.COMPUTE if layout.is_looped else Role.LOAD
        )
        step.array = op.args["buffer"]
        step.is_indivisible = len(wide_axes(like)) > 1 and (layout.is_looped or layout.is_by_columns)
        if layout.stride not in (1, None) and self._is_packed_after(op):  # it copies more, and picks the lanes out
            is_pairs = layout.stride == 2 and not self._is_row_masked(op)
            tile.shape, tile.is_scratch = (*shape, 2 if is_pairs else BLOCK_BYTES // like.dtype.size), True
            tile = program.compute("deinterleave", [tile], like.dtype, shape)
        else:
            step.padding = layout.padding
        return self._transposed((tile,), like, like.shape, layout) if layout.is_transposed else tile

    def _is_packed_after(self, op: Op) -> bool:
        """Not if the lanes only go out again with a stride."""
        users = self._holdings.users[op.result] if op.spec in (ops.load, ops.reshape) else ()
        return any(self._layout(user).stride == 1 if user.spec is ops.store else self._computes(user) for user in users)

    def _computes(self, op: Op) -> bool:
        return op.spec is not ops.reshape or self._is_packed_after(op)

    def _is_row_masked(self, op: Op) -> bool:
        mask = op.args["mask"]
        return mask is not None and self._has_plain_mask(op) and wide_axes(mask)[-1] in self._spacing[mask].varying

    def _transposed(self, tiles: tuple[Tile, ...], like: Value, shape: Shape, layout: _Layout) -> Tile:
        return self._program.compute("transpose", tiles, like.dtype, shape, padding=layout.padding)

    def _select(self, mask: Value, tile: Tile, *others: Tile) -> Tile:
        reads = (*self._holdings.whole(mask), tile, *others)
        scratch = self._program.scratch(BLOCK_BYTES * (tile.dtype.bits < 64))
        return self._program.compute("sel", reads, tile.dtype, tile.shape, scratch)

    def _is_one_of_a_pair(self, store: Op) -> bool:
        """Two stores, to the even and to the odd elements, become one."""
        others = (op for op in self._holdings.users[store.args["buffer"]] if op.spec is ops.store and op is not store)
        return any(self._layout(op) == self._layout(store) for op in others)

    def _store(self, op: Op, layout: _Layout) -> None:
        holdings, program, stored, mask = self._holdings, self._program, op.args["tile"], op.args["mask"]
        if layout.is_looped:
            reads = (tile for value in (stored, op.args["offsets"]) for tile in holdings.sources(value))
            program.add((*reads, *holdings.sources(mask)), role=Role.KEEP).scratch = program.scratch(BLOCK_BYTES)
            return
        tiles = holdings.whole(stored)
        if op.results and op.args.get("fn") not in _IN_HARDWARE:
            tiles = (program.compute("or", (*tiles, *holdings[op.result].tiles), stored.dtype, stored.shape),)
        if not self._has_plain_mask(op):  # a store writes every lane, the masked-off ones with what they held
            old = (self._copy_in(op, layout, stored),) if op.spec is ops.store else ()
            tiles = (self._select(mask, *tiles, *old),)
        if layout.stride == 2 and self._is_one_of_a_pair(op):
            source = Source(stored.dtype, stored.shape, stored.rank - 1, "")
            scratch = program.scratch(SCRATCH[ops.concatenate](source), stored.dtype, stored.shape)
            tiles = (program.compute("interleave", tiles, stored.dtype, (2, *stored.shape), scratch),)
            layout = attrs.evolve(layout, stride=1)
        if layout.is_transposed:
            tiles = (self._transposed(tiles, stored, layout.shape, layout),)
        step = program.add(tiles, role=Role.STORE)
        step.padding, step.array = layout.padding, op.args["buffer"]
