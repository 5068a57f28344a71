"""The calls of the sorts and merges."""

from typing import Any

import attrs

from ascendcore.diagnostics import require
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.params import Record, count, flag, record, several
from ascendcore.dialects.asc.scalar import PlainValue, integer, number, truth
from ascendcore.dialects.asc.tensors import LocalTensor, local, local_or_none
from ascendcore.dialects.asc.types import DataType, float32, int64, uint16, uint32
from ascendcore.frontend.structure import flatten
from ascendcore.ops import instructions
from ascendcore.ops.instructions.numbers import Num, demand
from ascendcore.ops.instructions.sorts import LISTS, PAIR_BYTES

__all__ = [
    "MrgSort4Info", "MrgSortSrcList", "get_mrg_sort_result", "get_sort_len", "get_sort_offset", "mrg_sort", "sort",
    "sort32",
]  # fmt: skip


def _source(default: object = attrs.NOTHING) -> Any:
    """The record keeps the view that a tensor has now."""
    return attrs.field(
        default=default, converter=lambda given: None if given is default else expect("a list", given, LocalTensor)[0]
    )


@record
class MrgSortSrcList(Record):
    dtype: DataType
    src1: LocalTensor = _source()
    src2: LocalTensor = _source()
    src3: LocalTensor | None = _source(None)
    src4: LocalTensor | None = _source(None)


@record
class MrgSort4Info(Record):
    element_lengths: tuple[PlainValue, ...] = several("the lengths", LISTS, int64)
    if_exhausted_suspension: PlainValue = flag()
    valid_bit: PlainValue = count(15)
    repeat_times: PlainValue = count(1)


def sort32(dst: object, src0: object, src1: object, repeat_time: object) -> None:
    instructions.sort_pairs(local("dst", dst), local("src0", src0), local("src1", src1), (), integer(repeat_time))


def sort(
    dst: object, concat: object, index: object, tmp: object, repeat_time: object, is_full_sort: bool = False
) -> None:
    tensors, work = (local("dst", dst), local("concat", concat), local("index", index)), local("tmp", tmp)
    instructions.sort_pairs(*tensors, work if is_full_sort else (), integer(repeat_time))


def _merge(dst: object, sort_list: object, params: object) -> None:
    lists, info = expect("sort_list", sort_list, MrgSortSrcList), expect("params", params, MrgSort4Info)
    sources: Any = [local_or_none("a list", each) for each in (lists.src1, lists.src2, lists.src3, lists.src4)]
    require(lists.dtype == lists.src1.dtype, f"these lists hold {lists.src1.dtype}, not {lists.dtype}")
    sources += flatten(info.element_lengths), *info.ir_values[LISTS:]
    taken = instructions.merge_pairs(local("dst", dst), *sources)
    core().merged.set((info.if_exhausted_suspension, *map(PlainValue, taken)))


def _merge_counted(
    dst: object, sort_list: object, element_count_list: Any, sorted_num: object, valid_bit: Any, repeat_time: Any,
    is_exhausted_suspension: Any = False,
) -> None:  # fmt: skip
    """As in PyAsc, nothing comes back in `sorted_num`."""
    _merge(dst, sort_list, MrgSort4Info(element_count_list, is_exhausted_suspension, valid_bit, repeat_time))


mrg_sort = overloaded("mrg_sort", _merge, _merge_counted)


def get_mrg_sort_result() -> tuple[PlainValue, ...]:
    has_suspended, *taken = core().merged.get()
    text = "only a mrg_sort that suspends when a list runs out leaves its counts, and the last one did not"
    demand(Num(truth(has_suspended)), "bad-operand", text, hint="merge with if_exhausted_suspension=True first")
    return tuple(number(each, uint16) for each in taken)


def get_sort_len(elem_count: object) -> PlainValue:
    """In elements of float32, which is the one type that PyAsc asks for."""
    return number(number(elem_count, uint32) * (PAIR_BYTES // float32.sizeof()), uint32)


def get_sort_offset(elem_offset: object) -> PlainValue:
    return get_sort_len(elem_offset)
