"""Sorts of pairs. A pair is 8 bytes: a score in its first bytes, and a uint32 index in its last four.

Higher scores come first, and of equal ones the earlier.
"""

import functools
import itertools
from collections.abc import Sequence

import attrs

from ascendcore.diagnostics import require
from ascendcore.ir import DType, TileType, Value, Values, dtypes, op
from ascendcore.ir.dtypes import float16, float32, int64, uint32
from ascendcore.ops._rules import INDEX
from ascendcore.ops.instructions.handles import Local, element, require_element, require_same
from ascendcore.ops.instructions.numbers import Like, Num, chunk_size, demand, grid, in_chunks, in_range, num, values
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.repeats import MAX_REPEATS
from ascendcore.ops.instructions.sync import use_pipe
from ascendcore.ops.shape import reshape
from ascendcore.ops.sort import sort

PAIR_BYTES = 8
LISTS = 4
_GROUP = 32
_MAX_LENGTH = 4095
_USUAL_GROUPS, _USUAL_LENGTH = 16, 256
_PLACE_BITS = 16


def _require_scores(*tensors: Local) -> None:
    require_element("the scores", tensors[0], (float16, float32))
    require_same(*filter(None, tensors))


def _unsigned(dtype: DType) -> DType:
    return dtypes.integer(dtype.bits, signed=False)


def _key(word: Num, dtype: DType) -> Num:
    """An int64 that rises as the score in a word falls. The two zeros are equal."""
    bits, sign = word.to(int64) & ((1 << dtype.bits) - 1), 1 << (dtype.bits - 1)
    return (bits >= sign).where(bits - sign, -bits)


@op(reads=("scores", "indices"), writes=("dst", "work"), observable=True)
def sort_pairs(dst: Local, scores: Local, indices: Local, work: Local, repeats: Value) -> None:
    """Makes pairs of 32 scores and indices for each repeat, and sorts each 32. With `work`, sorts all as one list.

    `work` must have room for the pairs, and is left alone.
    """
    _require_scores(dst, scores, work)
    require_element("the indices", indices, (uint32,))


@sort_pairs.default
def _sort_keys(dst: Local, scores: Local, indices: Local, work: Local, repeats: Value) -> None:
    use_pipe("V")
    dtype, groups = element(scores), in_range("repeat_time", repeats, 0, MAX_REPEATS)
    total = groups * _GROUP
    bits = Operand.of("the scores", scores).retyped(_unsigned(dtype)).checked(total)
    numbers = Operand.of("the indices", indices).checked(total)
    target = Operand.of("dst", dst).retyped(uint32).checked(total * 2)
    if work:
        Operand.of("tmp", work).checked(total * (PAIR_BYTES // dtype.size))
        shape = 1, chunk_size(total, MAX_REPEATS * _GROUP, MAX_REPEATS * _GROUP)
    else:
        shape = chunk_size(groups, _USUAL_GROUPS, MAX_REPEATS), _GROUP

    def some(first: Num) -> None:
        row, column = grid(*shape)
        place = first + row * shape[1] + column
        live = place < total
        keys = live.where(_key(bits.load(place, live), dtype), 2**32) * 2**_PLACE_BITS + place
        origin = Num(sort(keys.value)) & (2**_PLACE_BITS - 1)
        for k, word in enumerate([bits.load(origin, live), numbers.load(origin, live)]):
            target.store(place * 2 + k, word, live)

    in_chunks(total, shape[0] * shape[1], some)


@op(reads=("src",), writes=("scores", "indices"), observable=True)
def split_pairs(scores: Local, indices: Local, src: Local, repeats: Value) -> None:
    """Takes 32 pairs apart for each repeat."""
    _require_scores(scores, src)
    require_element("the indices", indices, (uint32,))


@split_pairs.default
def _take_apart(scores: Local, indices: Local, src: Local, repeats: Value) -> None:
    use_pipe("V")
    total = in_range("repeat_time", repeats, 0, MAX_REPEATS) * _GROUP
    source = Operand.of("src", src).retyped(uint32).checked(total * 2)
    targets = Operand.of("dst_value", scores).retyped(_unsigned(element(scores))), Operand.of("dst_index", indices)
    checked, size = [each.checked(total) for each in targets], chunk_size(total, _USUAL_LENGTH, MAX_REPEATS * _GROUP)

    def some(first: Num) -> None:
        place = first + grid(size)[0]
        for k, target in enumerate(checked):
            target.store(place, source.load(place * 2 + k, place < total), place < total)

    in_chunks(total, size, some)


@attrs.frozen
class _Lists:
    """Sorted lists of pairs. A pair's rank, which is its place in their merger, is found by binary search."""

    dtype: DType
    memory: Operand
    starts: Sequence[Num]
    """In words of `memory`."""
    lengths: Sequence[Num]

    def word(self, which: Num, place: Num, part: int, live: Like) -> Num:
        return self.memory.load(_pick(self.starts, which) + place * 2 + part, live)

    def key(self, which: Num, place: Num, live: Like) -> Num:
        """Of equal scores, that of the earlier list is the lesser."""
        return _key(self.word(which, place, 0, live), self.dtype) * LISTS + which

    def count_before(self, keys: Num) -> Num:
        """For a vector of keys, how many pairs of each list, on a new first axis, have a lesser one."""
        which, column = grid(LISTS, keys.value.size)
        wanted, length = Num(reshape(keys.value, (1, keys.value.size))), _pick(self.lengths, which)
        steps = max(_MAX_LENGTH if each.known is None else each.known for each in self.lengths).bit_length()

        def halve(step: Num, found: Num) -> list[Num]:
            more = found + (1 << (steps - 1 - step))
            is_before = (more <= length) & (self.key(which, more - 1, more <= length) < wanted)
            return [is_before.where(more, found)]

        return in_chunks(num(steps), 1, halve, (which + column) * 0)[0]


def _pick(options: Sequence[Num], which: Num) -> Num:
    return functools.reduce(lambda chosen, k: which.eq(k).where(options[k], chosen), range(1, LISTS), options[0])


@op(reads=("src1", "src2", "src3", "src4"), writes=("dst",), observable=True)
def merge_pairs(
    dst: Local, src1: Local, src2: Local, src3: Local, src4: Local, lengths: Values, suspends: Value, valid: Value,
    repeats: Value,
) -> tuple[TileType, ...]:  # fmt: skip
    """Merges the two to four sorted lists that have a bit in `valid`. Gives how many pairs it took of each.

    If it `suspends`, it stops at the end of the first list that runs out. Each repeat goes on by the four lengths.
    """
    _require_scores(dst, src1, src2, src3, src4)
    require(len(lengths) == LISTS, f"a merge takes {LISTS} lengths, not {len(lengths)}")
    return (INDEX,) * LISTS


@merge_pairs.default
def _store_at_ranks(
    dst: Local, src1: Local, src2: Local, src3: Local, src4: Local, lengths: Values, suspends: Value, valid: Value,
    repeats: Value,
) -> Values:  # fmt: skip
    use_pipe("V")
    bits, stops, count = Num(valid), Num(suspends), in_range("repeat_times", repeats, 0, MAX_REPEATS)
    demand(bits.eq(3) | bits.eq(7) | bits.eq(15), "bad-operand", "valid_bit must be 3, 7 or 15, not {}", bits)
    is_used = [((bits >> k) & 1).ne(0) for k in range(LISTS)]
    sizes = [
        in_range(f"the length of src{k + 1}", is_used[k].where(length, 0), 0, _MAX_LENGTH)
        for k, length in enumerate(lengths)
    ]
    total, starts = sum(sizes, num(0)), []
    for k, tensor in enumerate((src1, src2, src3, src4)):
        if not tensor:
            demand(~is_used[k], "bad-operand", f"valid_bit has a bit for src{k + 1}, which is not given")
        demand(~(stops & is_used[k] & sizes[k].eq(0)), "unsupported", "a merge that suspends on an empty list")
        source = Operand.of(f"src{k + 1}", tensor or src1).retyped(uint32)
        source.checked(((count > 0) & is_used[k]).where((count - 1) * total + sizes[k], 0) * 2, PAIR_BYTES)
        starts.append(source.origin + source.offset)
    for (start, size), (after, other) in itertools.pairwise(zip(starts, sizes, strict=True)):
        is_regular = bits.eq(15) & ~stops & size.eq(other) & after.eq(start + size * 2)
        text = "a merge repeats only over four lists of one length that follow each other, and does not suspend"
        demand((count <= 1) | is_regular, "bad-operand", text)
    target = Operand.of("dst", dst).retyped(uint32)
    memory = Operand.whole(uint32, target.space).moved(0)

    def merge(repeat: Num, *_: Num) -> list[Num]:
        skipped = repeat * total * 2
        lists = _Lists(element(dst), memory, [start + skipped for start in starts], sizes)
        return _merge_once(lists, target.moved(skipped), stops)

    return values(*in_chunks(count, 1, merge, *[num(0)] * LISTS))


def _merge_once(lists: _Lists, target: Operand, stops: Num) -> list[Num]:
    taken, (which,) = list(lists.lengths), grid(LISTS)
    if stops.known != 0:
        length = _pick(taken, which)
        last = (length > 0).where(lists.key(which, length - 1, length > 0), int64.max - 1).reduce("min")
        counts = Num(reshape(lists.count_before(Num(reshape((last + 1).value, (1,)))).value, (LISTS,)))
        taken = [stops.where(which.eq(k).where(counts, 0).reduce("add"), each) for k, each in enumerate(taken)]
    total = sum(taken, num(0))
    target, first_word = target.checked(total * 2), target.origin + target.offset
    for k, (start, length) in enumerate(zip(lists.starts, taken, strict=True)):
        is_apart = length.eq(0) | (start >= first_word + total * 2) | (start + length * 2 <= first_word)
        demand(is_apart, "bad-operand", f"dst and src{k + 1} must not share memory")
    ends, size = list(itertools.accumulate(taken)), chunk_size(total, _USUAL_LENGTH, LISTS * _MAX_LENGTH)

    def some(first: Num) -> None:
        index = first + grid(size)[0]
        live, own = index < total, sum(((index >= end).to(int64) for end in ends[:-1]), num(0))
        place = index - _pick([num(0), *ends[:-1]], own)
        keys, has_earlier = lists.key(own, place, live), live & (place > 0)
        is_sorted = ~has_earlier | (lists.key(own, place - 1, has_earlier) <= keys)
        text, hint = "src{} is not sorted: its pair {} has a higher score than the one before", "sort each list first"
        demand(is_sorted, "bad-operand", text, own + 1, place, hint=hint)
        is_other = grid(LISTS, size)[0].ne(Num(reshape(own.value, (1, size))))
        rank = place + is_other.where(lists.count_before(keys), 0).reduce("add")
        for part in range(2):
            target.store(rank * 2 + part, lists.word(own, place, part, live), live & (rank < total))

    in_chunks(total, size, some)
    return taken
