"""`asc.adv`: the calls of the high-level routines."""

import math
import operator
from collections.abc import Callable
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.masks import by_count
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.params import Record, count, record
from ascendcore.dialects.asc.scalar import PlainValue, converted, integer, integers
from ascendcore.dialects.asc.structs import Field, Struct
from ascendcore.dialects.asc.tensors import LocalTensor, local, local_or_none
from ascendcore.dialects.asc.types import float32, int32
from ascendcore.ir import Values, dtypes
from ascendcore.ops import instructions
from ascendcore.ops.instructions.advanced import MATH, RMS_NORM_FIELDS
from ascendcore.ops.instructions.handles import require_element

__all__ = [  # noqa: PLE0604
    "QuantConfig", "RmsNormTiling", "SoftmaxTiling", "axpy", "concat", "extract", "quant", "rmsnorm", "softmax", *MATH,
]  # fmt: skip

_TILING = """
    src_m src_k src_size out_max_m out_max_k out_max_size split_m split_k split_size reduce_m reduce_k reduce_size
    range_m tail_m tail_split_size tail_reduce_size
"""

SoftmaxTiling: Any = type("SoftmaxTiling", (Struct,), dict.fromkeys(_TILING.split(), Field(int32, 0)))
RmsNormTiling: Any = type(
    "RmsNormTiling",
    (Struct,),
    dict.fromkeys(RMS_NORM_FIELDS, Field(int32, 0)) | {"reciprocal_of_h_length": Field(float32, 0.0)},
)


@record
class QuantConfig(Record):
    calc_count: PlainValue = count(0)
    offset_count: PlainValue = count(0)
    scale_count: PlainValue = count(0)
    work_local_size: PlainValue = count(0)


def quant(
    dst: object, src: LocalTensor, scale: object, offset: object, count: object = None, temp_buffer: object = None,
    reuse_source: bool = False, config: QuantConfig | None = None,
) -> None:  # fmt: skip
    tensors = local("dst", dst), local("src", src), local_or_none("temp_buffer", temp_buffer)
    elements = integer(src.get_size() if count is None else count)
    if config is not None:
        stated = expect("config", config, QuantConfig).calc_count.value
        elements = ops.where(ops.apply("eq", stated, 0), elements, stated)
    dtype = instructions.element(tensors[1])
    instructions.quant(*tensors, converted(scale, dtype), converted(offset, dtype), elements)


def softmax(
    dst: object, sum: object, max: object, src: LocalTensor, tiling: Struct, temp_buffer: object = None,
    reuse_source: bool = False, basic_block: bool = False, data_format_nz: bool = False,
) -> None:  # fmt: skip
    """The shape is that of `src`. As on the device, a `tiling` that disagrees with it is worked out again."""
    tensors = local("dst", dst), local("sum", sum), local("max", max), local("src", src)
    expect("tiling", tiling, SoftmaxTiling)
    shape = src.get_shape_info()
    if not shape.extents:
        raise Refusal("softmax needs the shape of src", code="unsupported", hint="call src.set_shape_info first")
    if data_format_nz or shape.data_format != "ND":
        raise Refusal("softmax is built for the format ND alone", code="unsupported")
    matrices = ((math.prod(extents[:-1]), extents[-1]) for extents in (shape.extents, shape.original_extents))
    extents = integers(*(extent for matrix in matrices for extent in matrix))
    instructions.softmax(*tensors, local_or_none("temp_buffer", temp_buffer), extents)


def rmsnorm(
    dst: object, src: object, gamma: object, epsilon: object, tiling: Struct, temp_buffer: object = None,
    basic_block: bool = False,
) -> None:  # fmt: skip
    tensors = local("dst", dst), local("src", src), local("gamma", gamma), local_or_none("temp_buffer", temp_buffer)
    fields = tuple(getattr(expect("tiling", tiling, RmsNormTiling), name).value for name in RMS_NORM_FIELDS)
    small = converted(epsilon, instructions.element(tensors[1]))
    by_count(0, lambda *_: instructions.rms_norm(*tensors, small, fields, bool(basic_block)))


def axpy(
    dst: object, src: LocalTensor, scalar: object, count: object = None, temp_buffer: object = None,
    is_reuse_source: bool = False,
) -> None:  # fmt: skip
    tensors = local("dst", dst), local("src", src), local("temp_buffer", temp_buffer)
    scale, elements = converted(scalar, instructions.element(tensors[1])), src.get_size() if count is None else count
    by_count(elements, lambda _, lanes: instructions.scaled_add(*tensors, scale, lanes[0]))


def concat(dst: LocalTensor, src: LocalTensor, tmp: object, repeat_time: object) -> None:
    """These chips sort scores as they lie, so `dst` becomes a view of `src`."""
    for name, tensor in (("dst", dst), ("src", src), ("tmp", tmp)):
        require_element(name, local(name, tensor), (dtypes.float16, dtypes.float32))
    require(dst.dtype == src.dtype, f"the tensors must have one dtype, not {dst.dtype} and {src.dtype}")
    dst.set_addr_with_offset(src, 0)


def extract(dst_value: object, dst_index: object, src: object, repeat_time: object) -> None:
    tensors = local("dst_value", dst_value), local("dst_index", dst_index), local("src", src)
    instructions.split_pairs(*tensors, integer(repeat_time))


def _math(fn: str, dst: object, src0: Any, src1: Values, count: object, work: object, terms: int | None = None) -> None:
    tensors = local("dst", dst), local("src", src0), src1, local_or_none("temp_buffer", work)
    elements = src0.get_size() if count is None else count
    by_count(elements, lambda _, lanes: instructions.math_function(fn, *tensors, lanes[0], terms))


def _function(fn: str) -> Callable[..., Any]:
    def unary(
        dst: object, src: object, count: object = None, temp_buffer: object = None, is_reuse_source: bool = False
    ) -> None:
        _math(fn, dst, src, (), count, temp_buffer)

    def binary(
        dst: object, src0: object, src1: object, count: object = None, temp_buffer: object = None,
        is_reuse_source: bool = False,
    ) -> None:  # fmt: skip
        _math(fn, dst, src0, local("src1", src1), count, temp_buffer)

    def series(
        dst: object, src: object, count: object, taylor_expand_level: Any, temp_buffer: object = None,
        is_reuse_source: bool = False,
    ) -> None:  # fmt: skip
        _math(fn, dst, src, (), count, temp_buffer, operator.index(taylor_expand_level))

    forms: dict[str, Callable[..., None]] = {"exp": series, "power": binary, "xor": binary}
    return overloaded(fn, forms.get(fn, unary))


globals().update((fn, _function(fn)) for fn in MATH)
