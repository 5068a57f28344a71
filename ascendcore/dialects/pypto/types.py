"""PyPTO's enumerations, and its typed numbers."""

import enum

import attrs

from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import DType, Number, dtypes

_IN_IR = {
    "DT_INT8": dtypes.int8, "DT_INT16": dtypes.int16, "DT_INT32": dtypes.int32, "DT_INT64": dtypes.int64,
    "DT_UINT8": dtypes.uint8, "DT_UINT16": dtypes.uint16, "DT_UINT32": dtypes.uint32, "DT_UINT64": dtypes.uint64,
    "DT_FP16": dtypes.float16, "DT_BF16": dtypes.bfloat16, "DT_FP32": dtypes.float32, "DT_DOUBLE": dtypes.float64,
    "DT_FP8E4M3": dtypes.float8_e4m3fn, "DT_FP8E5M2": dtypes.float8_e5m2, "DT_BOOL": dtypes.bool_,
}  # fmt: skip
_NOT_IN_IR = "DT_INT4 DT_FP8 DT_HF4 DT_HF8 DT_FP8E8M0 DT_FP4_E2M1 DT_FP4_E2M1X2 DT_FP4_E1M2 DT_FP4_E1M2X2 DT_BOTTOM"


class _Named(enum.Enum):
    def __repr__(self) -> str:
        return str(self)


class StatusType(enum.Enum):
    DYN, DYNAMIC, STATIC = 1, 2, 3
    __repr__ = enum.Enum.__str__


DataType = _Named("DataType", [*_IN_IR, *_NOT_IN_IR.split()])  # type: ignore[call-arg]
TileOpFormat = enum.Enum("TileOpFormat", "TILEOP_ND TILEOP_NZ")
CachePolicy = enum.Enum("CachePolicy", "PREFETCH NONE_CACHEABLE")
CastMode = enum.Enum("CastMode", "CAST_NONE CAST_RINT CAST_ROUND CAST_FLOOR CAST_CEIL CAST_TRUNC CAST_ODD")
SaturationMode = enum.Enum("SaturationMode", "OFF ON")
PrecisionType = enum.Enum("PrecisionType", "INTRINSIC HIGH_PRECISION")
ReLuType = enum.Enum("ReLuType", "NO_RELU RELU")
ConvReLuType = enum.Enum("ConvReLuType", "NO_RELU RELU")
TransMode = enum.Enum("TransMode", "CAST_NONE CAST_RINT CAST_ROUND")
TopKAlgo = enum.Enum("TopKAlgo", "MERGE_SORT RADIX_SELECT")
RunMode = enum.IntEnum("RunMode", "NPU SIM", start=0)
CompStage = enum.Enum(
    "CompStage", "ALL_COMPLETE TENSOR_GRAPH TILE_GRAPH EXECUTE_GRAPH CODEGEN_INSTRUCTION CODEGEN_BINARY", start=0
)

_CONSTANTS: dict[str, enum.Enum] = {**DataType.__members__, **StatusType.__members__}  # type: ignore[attr-defined]
FROM_IR = {dtype: _CONSTANTS[name] for name, dtype in _IN_IR.items()}


def in_ir(dtype: object) -> DType:
    if not isinstance(dtype, _Named):
        raise Refusal(f"expected a data type such as pypto.DT_FP32, not {dtype!r}")
    if dtype.name not in _IN_IR:
        raise Refusal(f"{dtype.name} is valid on the device, and ascendcore does not have it", code="unsupported")
    return _IN_IR[dtype.name]


def bytes_of(dtype: object) -> int:
    return in_ir(dtype).size


@attrs.frozen
class Element:
    dtype: object
    value: Number = attrs.field(alias="data")

    def __attrs_post_init__(self) -> None:
        require(isinstance(self.value, int | float), f"an Element holds an int or a float, not {self.value!r}")


@attrs.define
class TileL1Info:
    tileHin: int = 0
    tileHout: int = 0
    tileWin: int = 0
    tileWout: int = 0
    tileCinFmap: int = 0
    tileCinWeight: int = 0
    tileN: int = 0
    tileBatch: int = 0


@attrs.define
class TileL0Info:
    tileH: int = 0
    tileW: int = 0
    tileK: int = 0
    tileN: int = 0


element = Element
globals().update(_CONSTANTS)

__all__ = [
    "CachePolicy", "CastMode", "CompStage", "ConvReLuType", "DataType", "Element", "PrecisionType", "ReLuType",
    "RunMode", "SaturationMode", "StatusType", "TileOpFormat", "TopKAlgo", "TransMode", "bytes_of", "element",
]  # fmt: skip
__all__ += list(_CONSTANTS)
