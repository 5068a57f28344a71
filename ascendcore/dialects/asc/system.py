"""What a core knows about itself, and what it can tell the host. Every core is a vector core."""

import re

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.scalar import PlainValue, at_run_time, integer, number
from ascendcore.dialects.asc.tensors import GlobalAddress, anywhere
from ascendcore.dialects.asc.types import int1, int16, int32, int64, uint64
from ascendcore.ir import dtypes
from ascendcore.ops import instructions
from ascendcore.ops.instructions.handles import BLOCK_BYTES

__all__ = [
    "DEFAULT_C0_SIZE", "ONE_BLK_SIZE", "ascend_is_aic", "ascend_is_aiv", "dump_tensor", "get_block_idx",
    "get_block_num", "get_data_block_size_in_bytes", "get_sub_block_idx", "get_sub_block_num", "get_task_ratio",
    "printf", "property", "trap",
]  # fmt: skip

DEFAULT_C0_SIZE, ONE_BLK_SIZE = (BLOCK_BYTES, int32), (BLOCK_BYTES, int16)

_CONVERSION = re.compile(r"%(%|[-+ #0-9.]*)[lh]*([a-zA-Z]?)")


def property(prop: object) -> PlainValue:
    return number(*expect("prop", prop, tuple))


def get_block_idx() -> PlainValue:
    return PlainValue(ops.program_id(0))


def get_block_num() -> PlainValue:
    return PlainValue(ops.num_programs(0))


def get_sub_block_idx() -> PlainValue:
    return number(0, int64)


def get_sub_block_num() -> PlainValue:
    return number(1, uint64)


def get_task_ratio() -> PlainValue:
    return number(1, int64)


def get_data_block_size_in_bytes() -> PlainValue:
    return number(BLOCK_BYTES, int32)


def ascend_is_aic() -> PlainValue:
    return number(False, int1)


def ascend_is_aiv() -> PlainValue:
    return number(True, int1)


def trap() -> None:
    ops.check(ops.constant(False, dtypes.bool_), "assertion", "the kernel called trap()")


def printf(desc: str, *params: object) -> None:
    """Strings go into the text at once."""
    remaining, scalars = list(params), []

    def convert(match: re.Match[str]) -> str:
        flags, letter = match.groups()
        if flags == "%":
            return match[0]
        require(remaining, f"printf has no argument for {match[0]}")
        given = remaining.pop(0)
        if letter == "p" or isinstance(given, GlobalAddress):
            raise Refusal("printf of an address is not built", code="unsupported")
        if letter == "s":
            return expect("the argument for %s", given, str).replace("%", "%%")
        if not letter or letter not in "diuxf":
            raise Refusal(f"printf takes %d, %i, %u, %x, %f and %s, not {match[0]}")
        value = at_run_time(given).value
        require(value.dtype.is_float == (letter == "f"), f"{match[0]} cannot print {given!r}")
        scalars.append(value)
        return f"%{flags}{letter}"

    text = _CONVERSION.sub(convert, expect("desc", desc, str))
    require(not remaining, f"printf has {len(remaining)} arguments too many")
    instructions.printf(text, tuple(scalars))


def dump_tensor(tensor: object, desc: object, dump_size: object, shape_info: object = None) -> None:
    """The elements come in one row, whatever the shape."""
    instructions.dump_tensor(anywhere("tensor", tensor), integer(desc), integer(dump_size))
