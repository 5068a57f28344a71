"""PyAsc's enumerations. Each numbers its members from 0."""

import enum
from typing import Any

from ascendcore.diagnostics import Refusal
from ascendcore.ops.instructions.handles import POSITIONS

__all__ = [
    "CMPMODE", "BatchMode", "BlockMode", "CO2Layout", "CacheLine", "CacheMode", "CacheRwMode", "CubeFormat",
    "DataFormat", "DcciDst", "DeqScale", "GatherMaskMode", "HardEvent", "Hardware", "IterateMode", "IterateOrder",
    "LayoutMode", "MaskMode", "MatmulConfigMode", "MemDsbT", "PipeID", "QuantModes", "ReduceOrder", "RoundMode",
    "ScheduleType", "SelMode", "TPosition", "TransposeType", "pad_t",
]  # fmt: skip


def _numbered(name: str, members: str, prefix: str = "", **others: int) -> Any:
    numbers = {each: number for number, each in enumerate(members.split())} | others
    return enum.IntEnum(name, {prefix + each: number for each, number in numbers.items()}, module=__name__)


BatchMode = _numbered("BatchMode", "NONE BATCH_LESS_THAN_L1 BATCH_LARGE_THAN_L1 SINGLE_LARGE_THAN_L1")
BlockMode = _numbered("BlockMode", "NORMAL MATRIX VECTOR SMALL_CHANNEL DEPTHWISE", "BLOCK_MODE_")
CMPMODE = _numbered("CMPMODE", "LT GT EQ LE GE NE")
CO2Layout = _numbered("CO2Layout", "NZ ROW_MAJOR COLUMN_MAJOR")
CacheLine = _numbered("CacheLine", "SINGLE_CACHE_LINE ENTIRE_DATA_CACHE")
CacheMode = _numbered("CacheMode", "NORMAL DISABLE LAST", "CACHE_MODE_", PERSISTENT=4)
CacheRwMode = _numbered("CacheRwMode", "", READ=1, WRITE=2, RW=3)
CubeFormat = _numbered("CubeFormat", "ND NZ")
DataFormat = _numbered("DataFormat", "ND NZ NCHW NC1HWC0 NHWC")
DcciDst = _numbered("DcciDst", "ALL UB OUT ATOMIC", "CACHELINE_")
DeqScale = _numbered("DeqScale", "DEQ_NONE DEQ VDEQ DEQ8 VDEQ8 DEQ16 VDEQ16")
GatherMaskMode = _numbered("GatherMaskMode", "DEFAULT")
HardEvent = _numbered(
    "HardEvent",
    """
    MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 MTE2_V V_MTE2 MTE3_V V_MTE3 M_V V_M V_V MTE3_MTE1 MTE1_MTE3 MTE1_V MTE2_M M_MTE2
    V_MTE1 M_FIX FIX_M MTE3_MTE2 MTE2_MTE3 S_V V_S S_MTE2 MTE2_S S_MTE3 MTE3_S MTE2_FIX FIX_MTE2 FIX_S M_S FIX_MTE3
    MTE1_FIX FIX_MTE1 FIX_FIX
    """,
)
Hardware = _numbered("Hardware", "GM UB L1 L0A L0B L0C BIAS FIXBUF MAX")
IterateMode = _numbered("IterateMode", "", "ITERATE_MODE_", NORMAL=1, ALL=2, BATCH=4, N_BATCH=8, DEFAULT=255)
IterateOrder = _numbered("IterateOrder", "ORDER_M ORDER_N UNDEF")
LayoutMode = _numbered("LayoutMode", "NONE NORMAL BSNGD SBNGD BNGS1S2")
MaskMode = _numbered("MaskMode", "NORMAL COUNTER")
MatmulConfigMode = _numbered("MatmulConfigMode", "", "CONFIG_", NORM=1, MDL=2, SPECIALMDL=3, IBSHARE=4)
MemDsbT = _numbered("MemDsbT", "ALL DDR UB SEQ")
PipeID = _numbered("PipeID", "S V M MTE1 MTE2 MTE3 ALL MTE4 MTE5 V2 FIX", "PIPE_")
QuantModes = _numbered("QuantModes", "NoQuant F322F16 F322BF16 DEQF16 VDEQF16 QF322B8_PRE VQF322B8_PRE REQ8 VREQ8")
ReduceOrder = _numbered("ReduceOrder", "VALUE_INDEX INDEX_VALUE ONLY_VALUE ONLY_INDEX", "ORDER_")
RoundMode = _numbered("RoundMode", "NONE RINT FLOOR CEIL ROUND TRUNC ODD", "CAST_")
ScheduleType = _numbered("ScheduleType", "INNER_PRODUCT OUTER_PRODUCT")
SelMode = _numbered("SelMode", "CMPMASK_SPR TENSOR_SCALAR_MODE TENSOR_TENSOR_MODE", "VSEL_")
TPosition = _numbered("TPosition", "GM A1 A2 B1 B2 C1 C2 CO1 CO2 VECIN VECOUT VECCALC MAX")
TransposeType = _numbered(
    "TransposeType",
    """
    TYPE_NONE NZ2ND_0213 NZ2NZ_0213 NZ2NZ_012_WITH_N NZ2ND_012_WITH_N NZ2ND_012_WITHOUT_N NZ2NZ_012_WITHOUT_N
    ND2ND_ONLY ND_UB_GM GRAD_ND_UB_GM ND2ND_B16 NCHW2NHWC NHWC2NCHW
    """,
    "TRANSPOSE_",
)
pad_t = _numbered("pad_t", "NONE MODE1 MODE2 MODE3 MODE4 MODE5 MODE6 MODE7 MODE8", "PAD_")


def name_in(enumeration: Any, given: object) -> str:
    """The name of the member that is given, as itself or as its number."""
    if isinstance(given, enumeration) or (type(given) is int and given in list(enumeration)):
        return str(enumeration(given).name)
    example = f"asc.{enumeration.__name__}.{next(iter(enumeration)).name}"
    raise Refusal(f"expected a constant such as {example}, not {given!r}")


def chip_position(given: object) -> str:
    name = name_in(TPosition, given)
    if name not in POSITIONS:
        raise Refusal(f"{name} is not a position on the chip", hint=f"use one of {', '.join(POSITIONS)}")
    return name


def pipes_of(event: object) -> tuple[str, str]:
    """The pipe that sets a flag, and the one that waits."""
    source, target = name_in(HardEvent, event).split("_")
    return source, target


def rounding_of(mode: object) -> str:
    return name_in(RoundMode, mode).removeprefix("CAST_").lower()
