"""What a Matmul computes. Each op takes its state, and the tensors that it has been given or else empty ones.

The cube works apart from the core that calls it, so here each call waits for all of that core's pipes.
"""

import contextlib
from collections.abc import Iterator

import attrs

from ascendcore.chips import CHIPS
from ascendcore.diagnostics import require
from ascendcore.ir import TileType, Value, Values, dtypes, inline, op, region
from ascendcore.ops.control import branch
from ascendcore.ops.instructions.handles import Global, Local, is_local, require_element
from ascendcore.ops.instructions.matmul_state import BY_SCALAR, BY_TENSOR, State, kept, state_of
from ascendcore.ops.instructions.matrices import (
    FRACTAL,
    Block,
    Factor,
    Matrix,
    Place,
    each_block,
    in_hf32,
    needs_scale,
    nz,
    product,
    requantized,
    rounded_up,
    row_major,
)
from ascendcore.ops.instructions.numbers import Like, Num, demand, in_chunks, in_range, num, values
from ascendcore.ops.instructions.operands import Operand, allocated
from ascendcore.ops.instructions.sync import pipe_barrier, use_pipe
from ascendcore.ops.instructions.tilings import MatmulKind, MatrixType
from ascendcore.ops.shape import full

_SIDE = 128
"""Of the blocks that go to `dot`. The tiling's own sizes are known only at run time."""
_INPUTS = ("a", "b", "bias")
_INTERLEAVED = ("BSNGD", "SBNGD")
_ORDER_M, _ORDER_UNDEFINED = 0, 2


@contextlib.contextmanager
def _called(state: Values) -> Iterator[State]:
    fields = state_of(state)
    demand(
        fields["is_ready"].ne(0), "bad-operand", "this Matmul has no tiling", hint="give it to register_matmul or init"
    )
    text, hint = "this Matmul is not registered, so no cube serves it", "call register_matmul first"
    demand(fields["is_registered"].ne(0), "bad-operand", text, hint=hint)
    pipe_barrier("ALL")
    use_pipe("S")
    yield fields
    pipe_barrier("ALL")


@attrs.frozen
class _Placing:
    """Where one input starts, and the rows and the columns of the whole matrix that it is a part of."""

    start: Num
    whole: tuple[Num, Num]


def _factor(kind: MatmulKind, state: State, side: str, tensor: Values, placing: _Placing) -> Factor:
    """A or B, whose extents are as they count before any transposition."""
    matrix, given = getattr(kind, side), state[f"has_{side}"]
    demand(given.ne(0), "bad-operand", f"this Matmul has no {side.upper()}", hint=f"call set_tensor_{side} first")
    rows, columns = (state[f"single_core_{axis}"] for axis in ("mk" if side == "a" else "kn"))
    axis, extent = ("M", rows) if side == "a" else ("N", columns)
    text = f"a scalar {side.upper()} stands for one vector along K, so the core's {axis} must be 1, not {{}}"
    demand(given.ne(BY_SCALAR) | extent.eq(1), "bad-operand", text, extent)

    def stored(*, is_transposed: bool) -> Matrix:
        order = -1 if is_transposed else 1
        (height, width), (outer, pitch) = (rows, columns)[::order], placing.whole[::order]
        place = (
            row_major(pitch) if matrix.format == "ND" else nz(matrix.block, rounded_up(outer, FRACTAL) * matrix.block)
        )
        is_used = given.eq(BY_TENSOR) & state[f"transposes_{side}"].eq(int(is_transposed))
        operand = kept(kind, side.upper(), tensor).moved(placing.start)
        return Matrix(operand, is_used.where(height, 0), width, place, is_transposed).checked(matrix.dtype.size)

    forms = [stored(is_transposed=each) for each in (False, True)[: 1 + matrix.is_trans]] if tensor else []

    def load(block: Block) -> Num:
        sides = [region(lambda form=form: [form.load(block).value]) for form in forms]
        if len(sides) == 2:
            tile = Num(branch(state[f"transposes_{side}"].eq(0).value, *sides)[0])
        else:
            tile = Num(inline(sides[0])[0] if sides else full(0, matrix.dtype, block.shape))
        row, column = block.lanes()
        is_scalar = given.eq(BY_SCALAR)
        if is_scalar.known != 0:
            tile = (is_scalar & (row < rows) & (column < columns)).where(state[f"scalar_{side}"].to(matrix.dtype), tile)
        return in_hf32(tile, state["hf32"].ne(0), state["hf32_ties_away"].ne(0))

    return load


def _row_of(operand: Operand, start: Like, length: Num) -> Matrix:
    return Matrix(operand.moved(start), num(1), length, row_major(0)).checked(1)


def _sums(
    kind: MatmulKind, state: State, inputs: tuple[Values, Values, Values], placings: list[_Placing] | None = None,
    bias_start: Like = 0,
) -> Factor:  # fmt: skip
    """Gives blocks of `A @ B + bias`."""
    placings = placings or [
        _Placing(num(0), (state[rows], state[columns])) for rows, columns in (("m", "k_a"), ("k_b", "n"))
    ]
    lhs, rhs = (_factor(kind, state, *each) for each in zip("ab", inputs, placings, strict=False))
    length = state["single_core_n"] * state["has_bias"]
    bias = inputs[2] and _row_of(kept(kind, "the bias", inputs[2]), bias_start, length)

    def compute(block: Block) -> Num:
        total = product(lhs, rhs, kind.a.dtype, state["single_core_k"], block)
        return total + bias.load(block.columns).to(kind.accumulator) if bias else total

    return compute


def _layout_of_c(kind: MatmulKind, rows: Num, pitch: Num) -> Place:
    if kind.c.format == "ND":
        return row_major(pitch)
    width = kind.c.block if kind.option("is_enable_channel_split") else max(FRACTAL, kind.c.block)
    return nz(width, rounded_up(rows, FRACTAL) * width)


def _pitch_of_c(state: State) -> Num:
    return state["org_k_c"].ne(0).where(state["org_k_c"], state["n"])


def _write(
    kind: MatmulKind, state: State, sums: Factor, scales: Values, target: Matrix, left: Like, combine: str | None
) -> None:
    """`left` is the first column's place among those of this core."""
    is_scaled, scaling, target = needs_scale(kind.accumulator, kind.c.dtype), state["scaling"], target.checked()
    if is_scaled:
        text = f"a Matmul from {kind.a.dtype} to {kind.c.dtype} needs a scale"
        demand(scaling.ne(0), "bad-operand", text, hint="call set_quant_scalar or set_quant_vector first")
    length = scaling.eq(BY_TENSOR).where(target.width, 0)
    words = is_scaled and scales and _row_of(Operand.of("the scales", scales), left, length)

    def visit(block: Block) -> None:
        tile, word = sums(block), state["scale_word"]
        if words:
            word = scaling.eq(BY_TENSOR).where(words.load(block.columns).to(dtypes.int64), word)
        target.store(block, requantized(tile, word, kind.c.dtype) if is_scaled else tile, combine=combine)

    each_block(target.height, target.width, _SIDE, visit)


def _check_target(kind: MatmulKind, c: Values, combine: str | None) -> None:
    require_element("C", c, (kind.c.dtype,))
    require(not (combine and is_local(c)), "only a result in global memory can be atomic")


@op(reads=(*_INPUTS, "scales"), writes=("c",), observable=True)
def matmul_all(
    kind: MatmulKind, state: Values, a: Global | Local, b: Global | Local, bias: Global | Local, scales: Global,
    c: Global | Local, combine: str | None, flags: tuple[bool, ...],
) -> None:  # fmt: skip
    """Sets this core's part of `c` to `a @ b + bias`, or with `combine` updates it atomically by that function.

    int8 is summed in int32, and floats in float32. `flags` are `sync` and `wait_iterate_all`, which change no value.
    """
    _check_target(kind, c, combine)


@matmul_all.default
def _whole_part(
    kind: MatmulKind, state: Values, a: Global | Local, b: Global | Local, bias: Global | Local, scales: Global,
    c: Global | Local, combine: str | None, flags: tuple[bool, ...],
) -> None:  # fmt: skip
    with _called(state) as fields:
        if is_local(c):
            text, hint = "the type of C says GM, and this tensor is local", "give its MatmulType the position VECIN"
            demand(num(kind.c.position != "GM"), "bad-operand", text, hint=hint)
        place = _layout_of_c(kind, fields["m"], _pitch_of_c(fields))
        target = Matrix(Operand.of("C", c), fields["single_core_m"], fields["single_core_n"], place)
        _write(kind, fields, _sums(kind, fields, (a, b, bias)), scales, target, 0, combine)


def _blocks_along(state: State, axis: str) -> Num:
    return (state[f"single_core_{axis}"] - 1).max(-1) // state[f"base_{axis}"].max(1) + 1


@op(observable=True)
def matmul_count_blocks(state: Values, accumulates: Value, is_sync: bool) -> TileType:
    """How often `Iterate` succeeds, as int32. With `accumulates` that must be once."""
    return TileType(dtypes.int32)


@matmul_count_blocks.default
def _count(state: Values, accumulates: Value, is_sync: bool) -> Value:
    with _called(state) as fields:
        count = _blocks_along(fields, "m") * _blocks_along(fields, "n")
        text = "en_partial_sum needs one block to cover the core's part of C, which has {}"
        demand(~Num(accumulates) | count.eq(1), "bad-operand", text, count, hint="make base_m and base_n larger")
    return count.to(dtypes.int32).value


def _nth_block(kind: MatmulKind, state: State, index: Value) -> tuple[Num, Num, Num, Num]:
    """Its top, left, height and width. The walk along the first axis takes one step of the other at a time."""
    number, order = Num(index).to(dtypes.int64), kind.option("iterate_order")
    counts = {axis: _blocks_along(state, axis).max(1) for axis in "mn"}
    demand(
        number >= 0, "bad-operand", "no block of C has been computed yet", hint="fetch it in `with matmul.iterate()`"
    )
    text = "there is no block {} of C, which has {} on this core"
    demand(number.within(counts["m"] * counts["n"]), "bad-operand", text, number, counts["m"] * counts["n"])
    if kind.option("do_multi_data_load"):
        text = "the order of blocks under the MDL template, with step_m or step_n above 1, is not built"
        demand((state["step_m"] * state["step_n"]).eq(1), "unsupported", text)

    def walk(first: str, second: str) -> tuple[Num, Num]:
        step = state[f"step_{second}"].max(1)
        band, within = number // (step * counts[first]), number % (step * counts[first])
        breadth = (counts[second] - band * step).clamp(1, step)
        return within // breadth, band * step + within % breadth

    m_first = (state["iterate_order"] if order == _ORDER_UNDEFINED else num(order)).eq(_ORDER_M)
    row, column = (m_first.where(*each) for each in zip(walk("m", "n"), walk("n", "m")[::-1], strict=True))
    top, left = row * state["base_m"], column * state["base_n"]
    return (
        top,
        left,
        (state["single_core_m"] - top).min(state["base_m"]),
        (state["single_core_n"] - left).min(state["base_n"]),
    )


def _accumulator(kind: MatmulKind, height: Num, width: Num) -> Matrix:
    size = CHIPS[kind.chip].l0c // kind.accumulator.size
    buffer, base = allocated(kind.key, kind.accumulator, "L0C", size, 1)
    rows = height.min(num(size) // width.max(1))  # a tiling that is too large may have been only a warning
    return Matrix(Operand.of("", values(buffer, base)), rows, width, row_major(width))


@op(reads=_INPUTS, observable=True)
def matmul_block(
    kind: MatmulKind, state: Values, a: Global | Local, b: Global | Local, bias: Global | Local, index: Value,
    accumulates: Value,
) -> None:  # fmt: skip
    """Computes one block of `base_m` by `base_n` in the Matmul's accumulator, or adds it to what that holds."""


@matmul_block.default
def _into_accumulator(
    kind: MatmulKind, state: Values, a: Global | Local, b: Global | Local, bias: Global | Local, index: Value,
    accumulates: Value,
) -> None:  # fmt: skip
    with _called(state) as fields:
        top, left, height, width = _nth_block(kind, fields, index)
        # The bias only starts an accumulator.
        sums = _sums(kind, fields | {"has_bias": Num(accumulates).where(0, fields["has_bias"])}, (a, b, bias))
        held = _accumulator(kind, height, width)

        def visit(block: Block) -> None:
            tile = sums(Block(top + block.top, left + block.left, block.shape))
            held.store(block, tile if Num(accumulates).known == 0 else tile + held.load(block, accumulates))

        each_block(height, width, _SIDE, visit)


@op(reads=("scales",), writes=("c", "copy"), observable=True)
def matmul_fetch(
    kind: MatmulKind, state: Values, scales: Global, c: Global | Local, copy: Local, index: Value, is_packed: Value,
    combine: str | None, method: str,
) -> None:  # fmt: skip
    """Moves block `index` from the accumulator to its place in `c`, or if it `is_packed` to the start of `c`.

    `copy` gets it too. `method` is "sync", "async" or "async_get", and changes no value.
    """
    for target in filter(None, (c, copy)):
        _check_target(kind, target, combine if target is c else None)


@matmul_fetch.default
def _out_of_accumulator(
    kind: MatmulKind, state: Values, scales: Global, c: Global | Local, copy: Local, index: Value, is_packed: Value,
    combine: str | None, method: str,
) -> None:  # fmt: skip
    with _called(state) as fields:
        top, left, height, width = _nth_block(kind, fields, index)
        for tensor in filter(None, (c, copy)):
            is_cached = method != "sync" and is_local(tensor)  # it comes through the workspace, which holds it packed
            if is_cached:
                text, hint = "an asynchronous result needs a workspace", "call set_workspace before iterate"
                demand(fields["has_workspace"].ne(0), "bad-operand", text, hint=hint)
            packs = Num(is_packed) | is_cached
            place = _layout_of_c(kind, packs.where(height, fields["m"]), packs.where(width, _pitch_of_c(fields)))
            start = packs.where(0, place(top, left))
            target = Matrix(Operand.of("C", tensor).moved(start), height, width, place)
            _write(
                kind,
                fields,
                _accumulator(kind, height, width).load,
                scales,
                target,
                left,
                combine if tensor is c else None,
            )


def _in_batch(state: State, side: str, matrix: MatrixType, number: Num, size: Num, width: Num) -> tuple[Num, Num]:
    """Where matrix `number` of a batch starts, and the pitch of its rows."""
    if matrix.layout not in _INTERLEAVED:
        return number * size, width
    batches, length, *heads, depth = (
        state[f"{side}_layout_info_{axis}"] for axis in ("b s1 n g s2" if side == "c" else "b s n g d").split()
    )
    count = (heads[0] * heads[1]).max(1)
    if matrix.layout == "SBNGD":
        return number * width, batches * count * depth
    return number // count * length * count * depth + number % count * width, count * depth


def _placing_in_batch(
    kind: MatmulKind, state: State, side: str, number: Num, stride: Value, is_padded: bool
) -> _Placing:
    matrix, transposes = getattr(kind, side), state[f"transposes_{side}"].ne(0)
    extents = [state[f"single_core_{axis}"] for axis in ("mk" if side == "a" else "kn")]
    height, width = transposes.where(*extents[::-1]), transposes.where(*extents)
    size = (
        rounded_up(height, FRACTAL) * rounded_up(width, matrix.block)
        if is_padded or matrix.format == "NZ"
        else height * width
    )
    start, pitch = _in_batch(state, side, matrix, number, size, width)
    start = Num(stride).ne(0).where(number * stride, start)
    return _Placing(start, (transposes.where(pitch, height), transposes.where(height, pitch)))


def _check_batches(kind: MatmulKind, state: State, of_a: Num, of_b: Num) -> None:
    text = "of the batches {} and {}, one must be a multiple of the other"
    demand((of_a % of_b).eq(0) | (of_b % of_a).eq(0), "bad-operand", text, of_a, of_b)
    groups = [state[f"{side}_layout_info_g"] for side in "abc"]
    if kind.a.layout != "NORMAL":
        text = "a batch that is broadcast along B or N, or summed along G, is not built"
        demand((groups[0] * of_b).eq(groups[1] * of_a) & (groups[2] >= groups[0].max(groups[1])), "unsupported", text)
    if kind.a.layout != "NORMAL" or kind.option("batch_mode") == 1:
        m, n, k = (rounded_up(state[f"single_core_{axis}"], FRACTAL) for axis in "mnk")
        size, room = (of_a * m + of_b * n) * k * kind.a.dtype.size, CHIPS[kind.chip].l1
        hint = "use smaller batches, or the layout NORMAL with a batch_mode for data that is larger than L1"
        demand(size <= room, "bad-operand", f"these batches take {{}} bytes, but L1 has {room}", size, hint=hint)


@op(reads=_INPUTS, writes=("c",), observable=True)
def matmul_batch(
    kind: MatmulKind, state: Values, a: Global | Local, b: Global | Local, bias: Global | Local, c: Global | Local,
    rounds: Value | None, batches: Values, strides: Values, combine: str | None, flags: tuple[bool, ...],
) -> None:  # fmt: skip
    """As `matmul_all`, for `batches` of A and of B, or with none for those in the state. The smaller is broadcast.

    `strides` are the distances between the matrices of A and of B, or 0 for those of their layout. With `rounds`, it
    goes on to so many batches. `flags` are `sync` and `wait_iterate_batch`.
    """
    require(kind.a.layout == kind.b.layout != "NONE", "a batch needs one layout for A and B", "give both a LayoutMode")
    require(kind.c.layout != "NONE", "a batch needs a layout for C", "give its MatmulType a LayoutMode")
    require(not needs_scale(kind.accumulator, kind.c.dtype), "a batch cannot be quantised")
    for matrix in (kind.a, kind.b, kind.c):
        require(matrix.format == "ND" or matrix.layout not in _INTERLEAVED, f"the layout {matrix.layout} is ND alone")
    if c:
        _check_target(kind, c, combine)


@matmul_batch.default
def _one_by_one(
    kind: MatmulKind, state: Values, a: Global | Local, b: Global | Local, bias: Global | Local, c: Global | Local,
    rounds: Value | None, batches: Values, strides: Values, combine: str | None, flags: tuple[bool, ...],
) -> None:  # fmt: skip
    with _called(state) as fields:
        if rounds:
            demand(
                fields["has_workspace"].ne(0),
                "bad-operand",
                "iterate_n_batch needs a workspace",
                hint="call set_workspace",
            )
        counts = [
            in_range("a batch", each, 1, dtypes.int32.max) for each in batches or (fields["batch_a"], fields["batch_b"])
        ]
        _check_batches(kind, fields, *counts)
        count, height, width = counts[0].max(counts[1]), fields["single_core_m"], fields["single_core_n"]
        if is_local(c):
            text = "a batch into the unified buffer, with more than one block in each matrix, is not built"
            demand((height <= fields["base_m"]) & (width <= fields["base_n"]), "unsupported", text)

        def multiply(number: Num) -> None:
            sides = zip("ab", (a, b), counts, strides, strict=True)
            placings = [
                _placing_in_batch(kind, fields, side, number * own // count, stride, is_local(tensor))
                for side, tensor, own, stride in sides
            ]
            size = height * (rounded_up(width, FRACTAL) if kind.c.format == "NZ" else width)
            start, pitch = _in_batch(fields, "c", kind.c, number, size, width)
            pitch = pitch if is_local(c) or kind.c.layout in _INTERLEAVED else _pitch_of_c(fields)
            target = Matrix(Operand.of("C", c).moved(start), height, width, _layout_of_c(kind, height, pitch))
            sums = _sums(kind, fields, (a, b, bias), placings, number * width * kind.option("is_bias_batch"))
            _write(kind, fields, sums, (), target, 0, combine)

        if c:
            in_chunks(count * num(rounds or 1), 1, multiply)


@op(reads=("workspace",), writes=("c",), observable=True)
def matmul_fetch_batch(kind: MatmulKind, state: Values, workspace: Global, c: Local, batches: Values) -> None:
    """Copies the next batch that `matmul_batch` has left in the workspace to `c`, if there is one."""
    if c:
        _check_target(kind, c, None)


@matmul_fetch_batch.default
def _out_of_workspace(kind: MatmulKind, state: Values, workspace: Global, c: Local, batches: Values) -> None:
    with _called(state) as fields:
        demand(fields["has_workspace"].ne(0), "bad-operand", "this Matmul has no workspace", hint="call set_workspace")
        if c and workspace:
            rows, width = Num(batches[0]).max(batches[1]) * fields["single_core_m"], fields["single_core_n"]
            source = Matrix(
                Operand.of("", workspace).moved(fields["fetched"] * rows * width), rows, width, row_major(width)
            )
            target = Matrix(Operand.of("C", c), rows, width, row_major(width)).checked()
            each_block(rows, width, _SIDE, lambda block: target.store(block, source.load(block)))
