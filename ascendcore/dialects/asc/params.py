"""The records that instructions take. They cannot be changed."""

from typing import Any, Self, TypeVar, dataclass_transform

import attrs

from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.arrays import Array
from ascendcore.dialects.asc.enums import BlockMode, DeqScale, TransposeType, pad_t
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.scalar import PlainValue, number, truth
from ascendcore.dialects.asc.types import DataType, int64
from ascendcore.frontend import Traced
from ascendcore.frontend.structure import flatten, unflatten
from ascendcore.ir import Values
from ascendcore.ops.instructions.handles import BLOCK_BYTES

__all__ = [
    "BinaryRepeatParams", "BrcbRepeatParams", "CopyRepeatParams", "DataCopyEnhancedParams", "DataCopyExtParams",
    "DataCopyPadExtParams", "DataCopyPadParams", "DataCopyParams", "GatherMaskParams", "GatherRepeatParams",
    "SliceInfo", "TransDataTo5HDParams", "TransposeParamsExt", "UnaryRepeatParams",
]  # fmt: skip

T = TypeVar("T")


@dataclass_transform(eq_default=False)
def record(cls: type[T]) -> type[T]:
    return attrs.define(cls, eq=False, repr=False, on_setattr=attrs.setters.NO_OP)


def count(default: object = attrs.NOTHING, dtype: DataType = int64) -> Any:
    return attrs.field(default=default, converter=lambda given: number(given, dtype))


def flag() -> Any:
    return attrs.field(default=False, converter=lambda given: PlainValue(truth(given)))


def several(what: str, length: int, dtype: DataType, default: object = attrs.NOTHING) -> Any:
    def convert(given: Any) -> tuple[PlainValue, ...]:
        is_right = isinstance(given, list | tuple | Array) and len(given) == length
        require(is_right, f"{what} must be a list of {length} numbers, not {given!r}")
        return tuple(number(each, dtype) for each in given)

    return attrs.field(default=default, converter=convert)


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
        return {name: held for name, held in fields.items() if isinstance(held, Traced | tuple) == at_run_time}

    @property
    def ir_values(self) -> Values:
        return flatten([*self._fields(at_run_time=True).values()])

    def with_ir_values(self, values: Values) -> Self:
        held = self._fields(at_run_time=True)
        changed = zip(held, unflatten([*held.values()], iter(values)), strict=True)
        return type(self)(**self._fields(at_run_time=False), **dict(changed))

    def type_name(self) -> str:
        return " of ".join((type(self).__name__, *map(repr, self._fields(at_run_time=False).values())))

    def assigned_to(self, name: str) -> None:
        """The name is the record's, and not that of any field."""


def strides_of(params: object, kind: type[Record]) -> Values:
    return expect("repeat_params", params, kind).ir_values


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
class DataCopyEnhancedParams(Record):
    """Its fields are for routes that only older chips have."""

    block_mode: int = BlockMode.BLOCK_MODE_NORMAL
    deq_scale: int = DeqScale.DEQ_NONE
    deq_value_in: PlainValue = count(0)
    sid_store_mode_in: PlainValue = count(0)
    is_relu_in: PlainValue = flag()
    pad_mode_in: int = pad_t.PAD_NONE
    pad_value_in: PlainValue = count(0)


def _unless_zero(default: int) -> Any:
    """As in PyAsc, a constant 0 stands for the default too."""
    return attrs.field(
        default=None,
        converter=lambda given: number(given if isinstance(given, PlainValue) else given or default, int64),
    )


@record
class SliceInfo(Record):
    start_index: PlainValue = count(0)
    end_index: PlainValue = _unless_zero(BLOCK_BYTES - 1)
    stride: PlainValue = count(0)
    burst_len: PlainValue = _unless_zero(BLOCK_BYTES)
    shape_value: PlainValue = count(0)


@record
class DataCopyExtParams(Record):
    block_count: PlainValue = count(1)
    block_len: PlainValue = count(0)
    src_stride: PlainValue = count(0)
    dst_stride: PlainValue = count(0)
    rsv: PlainValue = count(0)


@record
class DataCopyPadParams(Record):
    is_pad: PlainValue = flag()
    left_padding: PlainValue = count(0)
    right_padding: PlainValue = count(0)
    padding_value: PlainValue = count(0)
    """The bits of an element."""


@record
class DataCopyPadExtParams(Record):
    dtype: DataType
    is_pad: PlainValue = flag()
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
    dst_high_half: PlainValue = flag()
    src_high_half: PlainValue = flag()
    repeat_times: PlainValue = count(1)
    dst_rep_stride: PlainValue = count(0)
    src_rep_stride: PlainValue = count(0)
