"""The calls of the scalar unit's instructions."""

import operator
from typing import Any

from ascendcore.dialects.asc.enums import rounding_of
from ascendcore.dialects.asc.scalar import PlainValue, converted, integer
from ascendcore.dialects.asc.types import DataType, element_type
from ascendcore.ir import dtypes
from ascendcore.ops import instructions

__all__ = [
    "count_bits_cnt_same_as_sign_bit", "scalar_cast", "scalar_count_leading_zero", "scalar_get_count_of_value",
    "scalar_get_sff_value",
]  # fmt: skip


def _count(fn: str, word: object, bit: Any = 0) -> PlainValue:
    return PlainValue(instructions.count_bits(fn, integer(word, dtypes.uint64), operator.index(bit)))


def scalar_get_count_of_value(value_in: object, count_value: int) -> PlainValue:
    return _count("total", value_in, count_value)


def scalar_get_sff_value(value_in: object, count_value: int) -> PlainValue:
    return _count("first", value_in, count_value)


def scalar_count_leading_zero(value_in: object) -> PlainValue:
    return _count("leading", value_in)


def count_bits_cnt_same_as_sign_bit(value_in: object) -> PlainValue:
    return _count("sign", PlainValue(integer(value_in)))


def scalar_cast(value_in: object, dtype: DataType, round_mode: object) -> PlainValue:
    value = converted(value_in, dtypes.float32)
    return PlainValue(instructions.scalar_cast(value, element_type(dtype), rounding_of(round_mode)))
