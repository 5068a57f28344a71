"""The records that instructions take. They cannot be changed."""

from typing import Any, Self

import attrs

from ascendcore.diagnostics import Refusal
from ascendcore.dialects.asc.enums import TransposeType
from ascendcore.dialects.asc.scalar import PlainValue, number, truth
from ascendcore.dialects.asc.types import DataType, int64
from ascendcore.frontend import Traced
from ascendcore.ir import Values

__all__ = [
    "BinaryRepeatParams", "BrcbRepeatParams", "CopyRepeatParams", "DataCopyExtParams", "DataCopyPadExtParams",
    "DataCopyPadParams", "DataCopyParams", "GatherMaskParams", "GatherRepeatParams", "TransDataTo5HDParams",
    "TransposeParamsExt", "UnaryRepeatParams",
]  # fmt: skip

record = attrs.define(eq=False, repr=False, on_setattr=attrs.setters.NO_OP)


def count(default: int) -> Any:
    return attrs.field(default=default, converter=lambda given: number(given, int64))


def _flag() -> Any:
    return attrs.field(default=False, converter=lambda given: PlainValue(truth(given)))


class Record(Traced):
    """Its `ir_values` are its run-time fields, in order."""

    def __repr__(self) -> str:
        return f"a {self.type_name()}"

    def __setattr__(self, name: str, value: object) -> None:
        if hasattr(self, name):
            text = f"PyAsc ignores an assignment to a field of {type(self).__name__}, so it is refused here"
            raise Refusal(text, code="unsupported", hint=f"give {name} to the constructor")
        super().__setattr__(name, value)

    def _fields(self, *, at_run_time: bool) -> dict[str, Any]:
        fields = attrs.asdict(self, recurse=False)  # type: ignore[arg-type]
        return {name: held for name, held in fields.items() if isinstance(held, PlainValue) == at_run_time}

    @property
    def ir_values(self) -> Values:
        return tuple(held.value for held in self._fields(at_run_time=True).values())

    def with_ir_values(self, values: Values) -> Self:
        changed = zip(self._fields(at_run_time=True), map(PlainValue, values), strict=True)
        return type(self)(**self._fields(at_run_time=False), **dict(changed))

    def type_name(self) -> str:
        return " of ".join((type(self).__name__, *map(repr, self._fields(at_run_time=False).values())))

    def assigned_to(self, name: str) -> None:
        """The name is the record's, and not that of any field."""


@record
class UnaryRepeatParams(Record):
    dst_blk_stride: PlainValue = count(1)
    src_blk_stride: PlainValue = count(1)
    dst_rep_stride: PlainValue = count(8)
    src_rep_stride: PlainValue = count(8)


@record
class BinaryRepeatParams(Record):
    dst_blk_stride: PlainValue = count(1)
    src0_blk_stride: PlainValue = count(1)
    src1_blk_stride: PlainValue = count(1)
    dst_rep_stride: PlainValue = count(8)
    src0_rep_stride: PlainValue = count(8)
    src1_rep_stride: PlainValue = count(8)


@record
class CopyRepeatParams(Record):
    dst_stride: PlainValue = count(0)
    src_stride: PlainValue = count(0)
    dst_repeat_size: PlainValue = count(0)
    src_repeat_size: PlainValue = count(0)


@record
class GatherRepeatParams(Record):
    dst_blk_stride: PlainValue = count(1)
    dst_rep_stride: PlainValue = count(8)


@record
class GatherMaskParams(Record):
    src0_block_stride: PlainValue = count(1)
    repeat_times: PlainValue = count(1)
    src0_repeat_stride: PlainValue = count(0)
    src1_repeat_stride: PlainValue = count(0)


class BrcbRepeatParams(GatherRepeatParams):
    pass


@record
class DataCopyParams(Record):
    block_count: PlainValue = count(1)
    block_len: PlainValue = count(0)
    src_stride: PlainValue = count(0)
    dst_stride: PlainValue = count(0)


@record
class DataCopyExtParams(Record):
    block_count: PlainValue = count(1)
    block_len: PlainValue = count(0)
    src_stride: PlainValue = count(0)
    dst_stride: PlainValue = count(0)
    rsv: PlainValue = count(0)


@record
class DataCopyPadParams(Record):
    is_pad: PlainValue = _flag()
    left_padding: PlainValue = count(0)
    right_padding: PlainValue = count(0)
    padding_value: PlainValue = count(0)
    """The bits of an element."""


@record
class DataCopyPadExtParams(Record):
    dtype: DataType
    is_pad: PlainValue = _flag()
    left_padding: PlainValue = count(0)
    right_padding: PlainValue = count(0)
    padding_value: Any = 0

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "padding_value", number(self.padding_value, self.dtype))


@record
class TransposeParamsExt(Record):
    n_size: PlainValue = count(0)
    c_size: PlainValue = count(0)
    h_size: PlainValue = count(0)
    w_size: PlainValue = count(0)
    transpose_type: int = TransposeType.TRANSPOSE_ND2ND_B16


@record
class TransDataTo5HDParams(Record):
    dst_high_half: PlainValue = _flag()
    src_high_half: PlainValue = _flag()
    repeat_times: PlainValue = count(1)
    dst_rep_stride: PlainValue = count(0)
    src_rep_stride: PlainValue = count(0)
