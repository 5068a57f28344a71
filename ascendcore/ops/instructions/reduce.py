"""The vector unit's reductions. Within a repeat it adds neighbours level by level, and rounds at each."""

from ascendcore.diagnostics import require
from ascendcore.ir import DType, Value, Values, dtypes, op
from ascendcore.ir.dtypes import float16, float32
from ascendcore.ops.conversion import bitcast
from ascendcore.ops.creation import constant
from ascendcore.ops.elementwise import apply
from ascendcore.ops.instructions.handles import BLOCK_BYTES, Local, element, require_element, require_same
from ascendcore.ops.instructions.numbers import Num, demand, grid, in_range, num, values
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.repeats import BLOCKS, MAX_STRIDE, Chunk, Form, Repeats, Strided, lanes_in_repeat
from ascendcore.ops.reduce import identity
from ascendcore.ops.scan import scan
from ascendcore.ops.shape import reshape

ORDERS = {
    "value": ("value",),
    "value_index": ("value", "index"),
    "index_value": ("index", "value"),
    "index": ("index",),
}
_NO_INDEX = 2**62
_ROUNDS = 4
"""Of a tree of sums, for as many repeats as the unified buffer can hold the sums of."""


def _check(fn: str, dst: Local, src: Local, order: str) -> None:
    require(fn in ("add", "min", "max") and order in ORDERS, f"there is no reduction {fn!r} to {order!r}")
    require_element("src", src, (float16, float32))
    require_same(dst, src)


def _neutral(fn: str, dtype: DType) -> Value:
    return constant(-0.0 if fn == "add" else identity(fn, dtype), dtype)


def _combine(fn: str, groups: Num) -> Num:
    """Reduces the last of three axes."""
    if fn != "add":
        return groups.reduce(fn, 2)
    (*outer, size), dtype = groups.value.shape, groups.value.dtype
    bits = groups.bitcast(dtypes.integer(dtype.bits, signed=True))
    is_minus_zero = bits.eq(bits.value.dtype.min).reduce("and", 2)
    while size > 2:
        size //= 2
        groups = Num(reshape(groups.value, (*outer, size, 2))).reduce(fn, 3)
    return is_minus_zero.where(_neutral(fn, dtype), groups.reduce(fn, 2))


def _first_match(lanes: Num, live: Num, best: Num, index: Num, axis: int) -> Num:
    matches = live & (lanes.eq(best) | lanes.ne(lanes))
    return matches.where(index, _NO_INDEX).reduce("min", axis)


def _as_element(index: Num, dtype: DType) -> Value:
    """An index is stored as the bits of an element."""
    return bitcast(index.to(dtypes.integer(dtype.bits, signed=False)).value, dtype)


@op(reads=("src",), writes=("dst",), observable=True)
def reduce_groups(
    fn: str, group: str, dst: Local, src: Local, order: str, form: Form, lanes: Values, strides: Values
) -> None:
    """Reduces the active lanes of each "pair", "block" or "repeat" by "add", "min" or "max".

    A group with none leaves its result alone. `order` says which of a repeat's value and its first index are stored.
    `strides` has the repeat stride of `dst`, in one repeat's results, and the block and repeat strides of `src`.
    """
    _check(fn, dst, src, order)
    require(group in ("pair", "block", "repeat"), f"there is no group {group!r}")


@reduce_groups.default
def _reduce_each(
    fn: str, group: str, dst: Local, src: Local, order: str, form: Form, lanes: Values, strides: Values
) -> None:
    dtype = element(src)
    repeats = Repeats(form, lanes, dtype, fewest=0)
    source = repeats.strided("src", src, strides[1:])
    step = in_range("the repeat stride of dst", strides[0], 0, MAX_STRIDE)
    size = {"pair": 2, "block": source.operand.block, "repeat": repeats.width}[group]
    parts = ORDERS[order] + ("zero",) * (order == "index" and dtype is float16)  # an index alone has 32 bits
    each = repeats.width // size * len(parts)
    in_last = ((repeats.span - 1) % repeats.width // size + 1) * len(parts)
    reach = (repeats.count > 0).where((repeats.count - 1) * step * each + in_last, 0)
    target = Operand.of("dst", dst).checked(reach, min(each * dtype.size, BLOCK_BYTES))

    def reduce(chunk: Chunk) -> None:
        groups, live = chunk.grouped(chunk.load(source, _neutral(fn, dtype)), size), chunk.grouped(chunk.live, size)
        best = _combine(fn, groups)
        results = {"value": best.value, "zero": constant(0, dtype)}
        if "index" in parts:
            spread = Num(reshape(best.value, (*best.value.shape, 1)))
            results["index"] = _as_element(_first_match(groups, live, spread, grid(1, 1, size)[2], 2), dtype)
        repeat, place = grid(*best.value.shape)
        for k, part in enumerate(parts):
            places = (chunk.first + repeat) * step * each + place * len(parts) + k
            target.store(places, results[part], live.reduce("or", 2))

    repeats.sweep(reduce)


@op(reads=("src",), writes=("dst", "work"), observable=True)
def reduce_all(
    fn: str, dst: Local, src: Local, work: Local, order: str, form: Form, lanes: Values, strides: Values
) -> None:
    """Reduces all active lanes into the start of `dst`. `order` is "value" or "value_index".

    `strides` has the repeat stride of `src`. A count's repeats are added in order, in float32. A mask's are added as a
    tree, in `work`. For "min" and "max", `work` must be as large as the device needs, and is left alone.
    """
    _check(fn, dst, src, order)
    require_same(src, work)


def _flat(tile: Num) -> Num:
    return Num(reshape(tile.value, (tile.value.size,)))


def _per_repeat(fn: str, chunk: Chunk, source: Strided) -> Num:
    dtype = source.operand.dtype
    return _flat(_combine(fn, chunk.grouped(chunk.load(source, _neutral(fn, dtype)), lanes_in_repeat(dtype))))


def _tree_sum(repeats: Repeats, source: Strided, work: Operand) -> Num:
    """Each round leaves the sums of its repeats at the start of `work`."""
    work = work.checked(repeats.count)

    def one_round(chunk: Chunk) -> None:
        sums = _per_repeat("add", chunk, source)
        places = chunk.first + grid(sums.value.size)[0]
        work.store(places, sums, places < repeats.count)

    for _ in range(_ROUNDS):
        repeats.sweep(one_round)
        if repeats.count.known in (0, 1):
            break
        left = repeats.count
        repeats = Repeats(Form.COUNT, values((left > 1).where(left, 0)), work.dtype)
        source = Strided(work, num(1), num(BLOCKS))
    return work.load(num(0))


def _require_room(work: Operand, repeats: Num, width: int, *, has_index: bool) -> None:
    """Each round gives a value and an index for each of its repeats. To find the index, all rounds are kept."""
    second = repeats.ceil_div(width // 2)
    rounds = [repeats, second, (second > 1).where(second.ceil_div(width // 2), 0)][: 3 if has_index else 1]
    blocks = sum((each.ceil_div(work.block // 2) for each in rounds), num(0))
    work.checked((blocks > 0).where((blocks - 1) * work.block + 1, 0))


@reduce_all.default
def _reduce_everything(
    fn: str, dst: Local, src: Local, work: Local, order: str, form: Form, lanes: Values, strides: Values
) -> None:
    dtype, parts = element(src), len(ORDERS[order])
    repeats = Repeats(form, lanes, dtype, most=dtypes.int32.max)
    source, runs = repeats.strided("src", src, (1, *strides)), repeats.count > 0
    target = Operand.of("dst", dst).checked(runs.where(parts, 0), parts * dtype.size)
    scratch = Operand.of("shared_tmp_buffer", work)
    if fn == "add" and not repeats.is_dense:
        target.store(num(0), _tree_sum(repeats, source, scratch), runs)
        return
    if fn != "add":
        rounds = (repeats.span // repeats.width).max(1) if repeats.is_dense else repeats.count
        _require_room(scratch, runs.where(rounds, 0), repeats.width, has_index=parts > 1)

    def reduce(chunk: Chunk, total: Num) -> list[Num]:
        results = _per_repeat(fn, chunk, source).to(float32)
        if fn != "add":
            return [Num(apply(fn, total.value, results.reduce(fn).value))]
        (repeat,) = grid(results.value.size)
        sums = Num(scan(fn, repeat.eq(0).where(total + results, results).value, 0))
        return [repeat.eq(results.value.size - 1).where(sums, float("-inf")).reduce("max")]

    def find(chunk: Chunk, first: Num) -> list[Num]:
        tiles = [_flat(chunk.grouped(tile, 1)) for tile in (chunk.load(source), chunk.live, chunk.index)]
        return [first.min(_first_match(tiles[0], tiles[1], best, tiles[2], 0))]

    best = repeats.sweep(reduce, Num(_neutral(fn, float32)))[0].to(dtype)
    if parts > 1:
        text = f"an index that is stored as {dtype} is below {2**dtype.bits}, and this has {{}} lanes"
        demand(repeats.span <= 2**dtype.bits, "bad-operand", text, repeats.span)
        target.store(num(1), _as_element(repeats.sweep(find, num(_NO_INDEX))[0], dtype), runs)
    target.store(num(0), best, runs)
