"""The records that the cube's instructions take."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from ascendcore.dialects.asc.enums import CO2Layout, QuantModes, name_in
from ascendcore.dialects.asc.params import Record, count, flag, record, several
from ascendcore.dialects.asc.scalar import PlainValue, at_run_time, number
from ascendcore.dialects.asc.types import DataType, int64, uint64
from ascendcore.ir import Values
from ascendcore.ir.builder import current

__all__ = [
    "DataCopyCO12DstParams", "FixpipeConfig", "FixpipeParamsV220", "InitConstValueParams", "LoadData2DParams",
    "LoadData2dTransposeParams", "LoadData3DParamsV2", "LoadDataRepeatParam", "MmadParams", "Nd2NzParams",
    "Nz2NdParamsFull",
]  # fmt: skip


def _member(enumeration: Any, default: object = attrs.NOTHING) -> Any:
    return attrs.field(default=default, converter=lambda given: enumeration[name_in(enumeration, given)])


def _typed() -> Any:
    """A number of any type. A NumPy scalar keeps its own."""

    def convert(given: object) -> PlainValue:
        return number(given, DataType(given.dtype.name)) if isinstance(given, np.generic) else at_run_time(given)

    return attrs.field(default=0, converter=convert)


@record
class Nd2NzParams(Record):
    nd_num: PlainValue = count()
    n_value: PlainValue = count()
    d_value: PlainValue = count()
    src_nd_matrix_stride: PlainValue = count()
    src_d_value: PlainValue = count()
    dst_nz_c0_stride: PlainValue = count()
    dst_nz_n_stride: PlainValue = count()
    dst_nz_matrix_stride: PlainValue = count()


@record
class Nz2NdParamsFull(Record):
    nd_num: PlainValue = count()
    n_value: PlainValue = count()
    d_value: PlainValue = count()
    src_nd_matrix_stride: PlainValue = count()
    src_n_stride: PlainValue = count()
    dst_d_stride: PlainValue = count()
    dst_nd_matrix_stride: PlainValue = count()


@record
class InitConstValueParams(Record):
    repeat_times: PlainValue = count(0)
    block_num: PlainValue = count(0)
    dst_gap: PlainValue = count(0)
    init_value: PlainValue = _typed()


@record
class LoadData2DParams(Record):
    start_index: PlainValue = count(0)
    repeat_times: PlainValue = count(1)
    src_stride: PlainValue = count(0)
    sid: PlainValue = count(0)
    dst_gap: PlainValue = count(0)
    if_transpose: PlainValue = flag()
    addr_mode: PlainValue = count(0)


@record
class LoadData2dTransposeParams(Record):
    start_index: PlainValue = count(0)
    repeat_times: PlainValue = count(1)
    src_stride: PlainValue = count(0)
    dst_gap: PlainValue = count(0)
    dst_frac_gap: PlainValue = count(0)
    addr_mode: PlainValue = count(0)


@record
class LoadData3DParamsV2(Record):
    pad_list: tuple[PlainValue, ...] = several("pad_list", 4, int64, (0, 0, 0, 0))
    l1_h: PlainValue = count(1)
    l1_w: PlainValue = count(1)
    channel_size: PlainValue = count(1)
    k_extension: PlainValue = count(1)
    m_extension: PlainValue = count(1)
    k_start_pt: PlainValue = count(0)
    m_start_pt: PlainValue = count(0)
    stride_w: PlainValue = count(1)
    stride_h: PlainValue = count(1)
    filter_w: PlainValue = count(1)
    filter_h: PlainValue = count(1)
    dilation_filter_w: PlainValue = count(1)
    dilation_filter_h: PlainValue = count(1)
    en_transpose: PlainValue = count(0)
    pad_value: PlainValue = _typed()
    filter_size_w: PlainValue = count(0)
    filter_size_h: PlainValue = count(0)
    f_matrix_ctrl: PlainValue = count(0)


@record
class LoadDataRepeatParam(Record):
    repeat_time: PlainValue = count(1)
    repeat_stride: PlainValue = count(0)
    repeat_mode: PlainValue = count(0)


@record
class MmadParams(Record):
    m: PlainValue = count()
    n: PlainValue = count()
    k: PlainValue = count()
    is_bias: PlainValue = flag()
    unit_flag: PlainValue = count(0)
    cmatrix_source: PlainValue = flag()
    cmatrix_init_val: PlainValue = flag()
    __attrs_init__: ClassVar[Callable[..., None]]

    def __init__(
        self, m: object = 0, n: object = 0, k: object = 0, is_bias: object = None, fm_offset: object = None,
        en_ssparse: object = None, en_winograd_a: object = None, en_winograd_b: object = None, unit_flag: object = None,
        cmatrix_source: object = None, cmatrix_init_val: object = None,
    ) -> None:  # fmt: skip
        """The four arguments after `is_bias` are for older chips, and change nothing."""
        old = [each is not None for each in (is_bias, fm_offset, en_ssparse, en_winograd_a, en_winograd_b)]
        new = [each is not None for each in (unit_flag, cmatrix_source, cmatrix_init_val)]
        if not ((all(old) and not any(new)) or (all(new) and not old[0])):
            text = "with these arguments PyAsc drops m, n and k, so on the device mmad does nothing"
            current().note("device-differs", text, "give unit_flag, cmatrix_source and cmatrix_init_val, all three")
        defaults = (is_bias, False), (unit_flag, 0), (cmatrix_source, False), (cmatrix_init_val, True)
        self.__attrs_init__(m, n, k, *(default if given is None else given for given, default in defaults))

    def with_ir_values(self, values: Values) -> Self:
        copy = object.__new__(type(self))
        copy.__attrs_init__(*map(PlainValue, values))
        return copy


@record
class FixpipeConfig(Record):
    layout: Any = _member(CO2Layout)

    @classmethod
    def cfg_nz(cls) -> Self:
        return cls(CO2Layout.NZ)

    @classmethod
    def cfg_row_major(cls) -> Self:
        return cls(CO2Layout.ROW_MAJOR)


@record
class FixpipeParamsV220(Record):
    n_size: PlainValue = count()
    m_size: PlainValue = count()
    src_stride: PlainValue = count()
    dst_stride: PlainValue = count()
    quant_pre: Any = _member(QuantModes, QuantModes.NoQuant)
    deq_scalar: PlainValue = count(0, uint64)
    nd_num: PlainValue = count(1)
    src_nd_stride: PlainValue = count(0)
    dst_nd_stride: PlainValue = count(0)
    relu_en: PlainValue = count(0)
    unit_flag: PlainValue = count(0)
    is_channel_split: PlainValue = count(0)


@record
class DataCopyCO12DstParams(Record):
    n_size: PlainValue = count()
    m_size: PlainValue = count()
    dst_stride: PlainValue = count()
    src_stride: PlainValue = count()
    quant_pre: Any = _member(QuantModes, QuantModes.NoQuant)
    relu_pre: PlainValue = count(0)
    channel_split: PlainValue = count(0)
    nz2nd_en: PlainValue = flag()
