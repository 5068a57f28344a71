"""Ascend C's high-level routines. Their temporary buffers are left alone."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import DType, Value, Values, dtypes, op
from ascendcore.ir.dtypes import float16, float32
from ascendcore.ops.conversion import in_float32
from ascendcore.ops.elementwise import apply, unary
from ascendcore.ops.instructions.handles import BLOCK_BYTES, MAX_BYTES, Local, element, require_element, require_same
from ascendcore.ops.instructions.numbers import Num, demand, grid, in_chunks, in_range
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.repeats import Chunk, Form, Repeats
from ascendcore.ops.instructions.rounding import convert
from ascendcore.ops.instructions.sync import use_pipe
from ascendcore.ops.shape import full, reshape
from ascendcore.ops.special import digamma, erfc, lgamma

_HEIGHT, _WIDTH = 8, 256
_BASIC_ROW = 64
_FLOATS = (float16, float32)


def _sign(x: Num) -> Num:
    return (x > 0).to(float32) - (x < 0).to(float32)


def _of(fn: str, x: Num) -> Num:
    return Num(unary(fn, x.value))


_AS_IN_C = "acos acosh asin asinh atan atanh ceil cos cosh erf exp floor log sin sinh tan tanh trunc".split()

MATH: dict[str, Callable[..., Num]] = {
    **{fn: functools.partial(_of, fn) for fn in _AS_IN_C},
    "round": functools.partial(_of, "rint"),
    "frac": lambda x: x - _of("trunc", x),
    "erfc": lambda x: Num(erfc(x.value)),
    "lgamma": lambda x: Num(lgamma(x.value)),
    "digamma": lambda x: Num(digamma(x.value)),
    "sign": _sign,
    "power": lambda x, y: Num(apply("pow", x.value, y.value)),
    "xor": lambda x, y: Num(apply("xor", x.value, y.value)),
}
"""The functions of `math_function`. The last two take a second source."""


def _check(src: Local, work: Local, allowed: tuple[DType, ...] = _FLOATS) -> None:
    require_element("src", src, allowed)
    if work:
        require_element("temp_buffer", work, (dtypes.uint8,))


@op(reads=("src0", "src1"), writes=("dst", "work"), observable=True)
def math_function(fn: str, dst: Local, src0: Local, src1: Local, work: Local, count: Value, terms: int | None) -> None:
    """Sets `count` elements to `fn` of the sources, computed in float32. "xor" takes integers of 16 bits.

    `terms` is the length of the series that the device uses for "exp". It changes nothing here.
    """
    require(fn in MATH and bool(src1) == (fn in ("power", "xor")), f"there is no function {fn!r} of these operands")
    require_same(dst, src0, src1 or src0)
    if fn == "power" and element(dst) is dtypes.int32:
        raise Refusal("the power of integers is not built", code="unsupported")
    _check(src0, work, (dtypes.int16, dtypes.uint16) if fn == "xor" else _FLOATS)


@math_function.default
def _lane_by_lane(fn: str, dst: Local, src0: Local, src1: Local, work: Local, count: Value, terms: int | None) -> None:
    repeats, tensors = Repeats(Form.COUNT, (count,), element(dst)), {"dst": dst, "src": src0, "src1": src1}
    target, *sources = (repeats.strided(name, tensor, ()) for name, tensor in tensors.items() if tensor)

    def compute(chunk: Chunk) -> None:
        chunk.store(target, MATH[fn](*(Num(in_float32(chunk.load(source).value)) for source in sources)))

    repeats.sweep(compute)


@op(reads=("dst", "src"), writes=("dst", "work"), observable=True)
def scaled_add(dst: Local, src: Local, work: Local, scale: Value, count: Value) -> None:
    """Adds `src * scale` to `count` elements. Unlike the instruction "axpy", it computes float16 in float32."""
    _check(src, work)
    require_element("dst", dst, tuple({element(src): None, float32: None}))


@scaled_add.default
def _add_in_float32(dst: Local, src: Local, work: Local, scale: Value, count: Value) -> None:
    repeats, factor = Repeats(Form.COUNT, (count,), element(dst), element(src)), Num(scale).to(float32)
    target, source = repeats.strided("dst", dst, ()), repeats.strided("src", src, ())
    repeats.sweep(
        lambda chunk: chunk.store(target, chunk.load(source).to(float32) * factor + chunk.load(target).to(float32))
    )


@op(reads=("src",), writes=("dst", "work"), observable=True)
def quant(dst: Local, src: Local, work: Local, scale: Value, offset: Value, count: Value) -> None:
    """Sets `count` int8 elements to `src * scale + offset`, rounded to even. Each step is in float16."""
    _check(src, work)
    require_element("dst", dst, (dtypes.int8,))


@quant.default
def _scale_and_round(dst: Local, src: Local, work: Local, scale: Value, offset: Value, count: Value) -> None:
    repeats = Repeats(Form.COUNT, (count,), element(src))
    target, source = repeats.strided("dst", dst, ()), repeats.strided("src", src, ())

    def compute(chunk: Chunk) -> None:
        halves = chunk.load(source).value
        scaled = Num(halves if halves.dtype is float16 else convert(halves, float16)) * Num(scale).to(float16)
        chunk.store(target, convert((scaled + Num(offset).to(float16)).value, dtypes.int8))

    repeats.sweep(compute)


@op(reads=("src",), writes=("dst", "sums", "maxima", "work"), observable=True)
def softmax(dst: Local, sums: Local, maxima: Local, src: Local, work: Local, shape: Values) -> None:
    """The softmax of each row, in float32. Each row's sum and maximum fill one block of `sums` and `maxima`.

    `shape` is the number of rows and their length, and then how many of each hold data.
    """
    _check(src, work)
    require_same(dst, src)
    require_element("sum", sums, tuple({element(src): None, float32: None}))
    require_same(sums, maxima)


@softmax.default
def _row_by_row(dst: Local, sums: Local, maxima: Local, src: Local, work: Local, shape: Values) -> None:
    use_pipe("V")
    _, pitch, rows, columns = (in_range("each extent", extent, 0, MAX_BYTES) for extent in shape)
    length, text = pitch * element(src).size, f"a row must be a multiple of {BLOCK_BYTES} bytes, not {{}}"
    demand((length % BLOCK_BYTES).eq(0), "misaligned", text, length, hint="pad it, and give the original shape too")
    target, source = (Operand.of(*named).checked(rows * pitch) for named in (("dst", dst), ("src", src)))
    block = BLOCK_BYTES // element(sums).size
    outputs = [Operand.of(*named).checked(rows * block) for named in (("sum", sums), ("max", maxima))]

    def some_rows(top: Num) -> None:
        row, column = grid(_HEIGHT, _WIDTH)
        row += top

        def sweep(body: Callable[..., Any], *start: float) -> list[Num]:
            def trip(left: Num, *carried: Num) -> Any:
                places, live = row * pitch + left + column, (row < rows) & (left + column < columns)
                return body(source.load(places, live).to(float32), places, live, *carried)

            results = in_chunks(columns, _WIDTH, trip, *(Num(full(each, float32, (_HEIGHT,))) for each in start))
            return [Num(reshape(result.value, (_HEIGHT, 1))) for result in results]

        def exp(x: Num) -> Num:
            return _of("exp", x - peak)

        lowest = float("-inf")
        (peak,) = sweep(lambda x, _, live, most: [most.max(live.where(x, lowest).reduce("max", 1))], lowest)
        (total,) = sweep(lambda x, _, live, so_far: [so_far + live.where(exp(x), 0).reduce("add", 1)], 0)
        sweep(lambda x, places, live: target.store(places, exp(x) // total, live))
        for output, result in zip(outputs, (total, peak), strict=True):
            output.store(row * block + grid(1, block)[1], result, row < rows)

    in_chunks(rows, _HEIGHT, some_rows)


@op(reads=("src", "gamma"), writes=("dst", "work"), observable=True)
def rms_norm(dst: Local, src: Local, gamma: Local, work: Local, epsilon: Value, tiling: Values, is_basic: bool) -> None:
    """Divides each row by the root of its mean square plus `epsilon`, and multiplies it by `gamma`, in float32.

    `tiling` has the fields of the device's RmsNormTiling in order, and says which rows there are. If it `is_basic`, the
    length of a row is a multiple of 64, and its padding counts.
    """
    _check(src, work)
    require_same(dst, src, gamma)
    require(len(tiling) == len(_RmsNormTiling._fields), "this is no RmsNormTiling")


class _RmsNormTiling(NamedTuple):
    b_length: Num
    s_length: Num
    h_length: Num
    original_h_length: Num
    reciprocal_of_h_length: Num
    main_bsh_length: Num
    main_bs_length: Num
    main_bs_length_align: Num
    loop_round: Num
    input_tail_pos: Num
    tail_bsh_length: Num
    tail_bs_length: Num


RMS_NORM_FIELDS = _RmsNormTiling._fields


def _rows_in(tiling: _RmsNormTiling) -> Num:
    """The device goes through them in equal rounds and a tail, which must follow each other."""
    main, tail = in_range("loop_round", tiling.loop_round, 0, MAX_BYTES) * tiling.main_bs_length, tiling.tail_bs_length
    for name, is_used, rows in (
        ("main_bsh_length", main.ne(0), tiling.main_bs_length),
        ("input_tail_pos", tail.ne(0), main),
        ("tail_bsh_length", tail.ne(0), tail),
    ):
        given, wanted = getattr(tiling, name), rows * tiling.h_length
        text = f"{name} must be {{}} by the rest of the tiling, not {{}}"
        demand(~is_used | given.eq(wanted), "bad-operand", text, wanted, given)
    return in_range("the number of rows", main + tail, 0, MAX_BYTES)


@rms_norm.default
def _normalise_rows(
    dst: Local, src: Local, gamma: Local, work: Local, epsilon: Value, tiling: Values, is_basic: bool
) -> None:
    use_pipe("V")
    fields = _RmsNormTiling(*(Num(each) if each.dtype.is_float else Num(each).to(dtypes.int64) for each in tiling))
    rows, pitch = _rows_in(fields), in_range("h_length", fields.h_length, 0, MAX_BYTES)
    unit = _BASIC_ROW if is_basic else BLOCK_BYTES // element(src).size
    demand((pitch % unit).eq(0), "misaligned", f"h_length must be a multiple of {unit}, not {{}}", pitch)
    columns = pitch if is_basic else fields.original_h_length
    demand(columns <= pitch, "bad-operand", "original_h_length {} is above h_length {}", columns, pitch)
    target, source = (Operand.of(*named).checked(rows * pitch) for named in (("dst", dst), ("src", src)))
    weights = Operand.of("gamma", gamma).checked((rows > 0).where(pitch, 0))
    demand(rows.eq(0) | weights.address.ne(target.address), "bad-operand", "dst and gamma must not share memory")

    def some_rows(top: Num) -> None:
        row, column = grid(_HEIGHT, _WIDTH)
        starts, is_live = (top + row) * pitch, top + row < rows

        def add_squares(left: Num, total: Num) -> list[Num]:
            x = source.load(starts + left + column, is_live & (left + column < columns)).to(float32)
            return [total + (x * x).reduce("add", 1)]

        (total,) = in_chunks(columns, _WIDTH, add_squares, Num(full(0, float32, (_HEIGHT,))))
        mean = Num(reshape(total.value, (_HEIGHT, 1))) * fields.reciprocal_of_h_length
        factor = _of("rsqrt", mean + Num(epsilon).to(float32))

        def scale(left: Num) -> None:
            places, inside = starts + left + column, left + column < pitch
            x, weight = source.load(places, is_live & inside), weights.load(left + column, inside)
            target.store(places, x.to(float32) * factor * weight.to(float32), is_live & inside)

        in_chunks(pitch, _WIDTH, scale)

    in_chunks(rows, _HEIGHT, some_rows)
