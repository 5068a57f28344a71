"""The calls of the cube's own instructions, and the modes that they obey."""

from collections.abc import Sequence
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.atomics import with_atomic_mode
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.cube_params import (
    DataCopyCO12DstParams,
    FixpipeConfig,
    FixpipeParamsV220,
    InitConstValueParams,
    LoadData2DParams,
    LoadData2dTransposeParams,
    LoadData3DParamsV2,
    LoadDataRepeatParam,
    MmadParams,
)
from ascendcore.dialects.asc.enums import CO2Layout
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.scalar import PlainValue, at_run_time, integer, integers, number, truth
from ascendcore.dialects.asc.tensors import anywhere, local
from ascendcore.dialects.asc.types import uint64
from ascendcore.ir import Value, Values, dtypes
from ascendcore.ir.builder import current
from ascendcore.ops import instructions
from ascendcore.ops.instructions.numbers import Num, demand

__all__ = [
    "fixpipe", "init_const_value", "load_data", "load_data_with_sparse", "load_data_with_transpose", "mmad",
    "mmad_with_sparse", "set_fix_pipe_pre_quant_flag", "set_hf32_mode", "set_hf32_trans_mode", "set_load_data_boundary",
    "set_load_data_padding_value", "set_load_data_repeat", "set_mm_layout_transform",
]  # fmt: skip


def _fields(params: object, names: str) -> Values:
    return tuple(getattr(params, name).value for name in names.split())


def _as_element(given: PlainValue, tensor: Values, name: str) -> Value:
    dtype = instructions.element(tensor)
    if given.value.dtype is not dtype:
        text = f"PyAsc passes {name} as {given.dtype}, and the device's compiler needs the tensor's {dtype}"
        current().note("device-differs", text, f"write asc.number(value, asc.{dtype})")
    return ops.cast(given.value, dtype)


def init_const_value(dst: object, init_const_value_params: object) -> None:
    target = local("dst", dst, "L1", "L0A", "L0B")
    params = expect("init_const_value_params", init_const_value_params, InitConstValueParams)
    instructions.fill_blocks(target, params.ir_values[:-1], _as_element(params.init_value, target, "init_value"))


def load_data(dst: object, src: object, params: object) -> None:
    kinds: Any = LoadData2DParams, LoadData3DParamsV2
    operands, given = (anywhere("dst", dst), anywhere("src", src)), expect("params", params, *kinds)
    if isinstance(given, LoadData2DParams):
        sizes = *_fields(given, "start_index repeat_times src_stride dst_gap"), integer(0), given.addr_mode.value
        instructions.load_fractals(*operands, False, sizes, given.if_transpose.value)
        return
    for is_plain, call in zip(core().patches_are_plain.get(), ("boundary", "repeat"), strict=True):
        demand(Num(truth(is_plain)), "unsupported", f"load_data of an image after set_load_data_{call} is not built")
    *sizes_before, _, wide, tall, control = given.ir_values
    padding = ops.cast(given.pad_value.value, instructions.element(operands[0]))
    instructions.load_patches(*operands, (*sizes_before, wide, tall, control), padding)


def load_data_with_transpose(dst: object, src: object, params: object) -> None:
    sizes = expect("params", params, LoadData2dTransposeParams).ir_values
    instructions.load_fractals(anywhere("dst", dst), anywhere("src", src), True, sizes, truth(True))


def load_data_with_sparse(dst: object, src: object, idx: object, load_data_params: object) -> None:
    params = expect("load_data_params", load_data_params, LoadData2DParams)
    tensors = anywhere("dst", dst), anywhere("src", src), anywhere("idx", idx)
    instructions.load_sparse(*tensors, params.start_index.value, params.repeat_times.value)


def _require_no_unit_flag(params: Any) -> None:
    hint = "give 0, and order the two by the event M_FIX or by a queue"
    demand(Num(params.unit_flag.value).eq(0), "unsupported", "a unit_flag is not built", hint=hint)


def _multiply(dst: object, fm: object, filter: object, bias: Values, params: object, is_sparse: bool = False) -> None:
    given = expect("params", params, MmadParams)
    operands = anywhere("dst", dst), anywhere("fm", fm), anywhere("filter", filter)
    _require_no_unit_flag(given)
    is_fresh = given.cmatrix_init_val if bias else given.cmatrix_init_val.logical_and(given.is_bias == 0)
    start, hf32 = (truth(bool(bias) or given.cmatrix_source), is_fresh.value), tuple(map(truth, core().hf32.get()))
    instructions.mmad(*operands, bias, _fields(given, "m n k"), start, hf32, is_sparse)


def _mmad(dst: object, fm: object, filter: object, params: object) -> None:
    _multiply(dst, fm, filter, (), params)


def _mmad_with_bias(dst: object, fm: object, filter: object, bias: object, params: object) -> None:
    _multiply(dst, fm, filter, anywhere("bias", bias), params)


mmad = overloaded("mmad", _mmad, _mmad_with_bias)


def mmad_with_sparse(dst: object, fm: object, filter: object, mmad_params: object) -> None:
    _multiply(dst, fm, filter, (), mmad_params, is_sparse=True)


def _copy_out(dst: object, src: object, scales: Values, mode: str, layout: object, sizes: Sequence[Value]) -> None:
    target, source = anywhere("dst", dst), anywhere("src", src)
    require(layout != CO2Layout.COLUMN_MAJOR, "with FixpipeParamsV220 the layout is NZ or ROW_MAJOR")
    is_row_major = layout == CO2Layout.ROW_MAJOR and not instructions.is_local(target)
    with_atomic_mode(
        target, lambda fn: instructions.copy_accumulator(target, source, scales, mode, is_row_major, tuple(sizes), fn)
    )


def _fixpipe_with_scales(
    dst: object, src: object, cbuf_workspace: object, params: object, config: Any = FixpipeConfig.cfg_row_major
) -> None:
    given = expect("params", params, FixpipeParamsV220)
    scales = () if cbuf_workspace is None else anywhere("cbuf_workspace", cbuf_workspace)
    _require_no_unit_flag(given)
    names = "n_size m_size src_stride dst_stride relu_en deq_scalar nd_num src_nd_stride dst_nd_stride is_channel_split"
    layout = expect("config", config() if callable(config) else config, FixpipeConfig).layout
    _copy_out(dst, src, scales, given.quant_pre.name, layout, _fields(given, names))


def _fixpipe(dst: object, src: object, params: object, config: Any = FixpipeConfig.cfg_row_major) -> None:
    if isinstance(config, FixpipeParamsV220):
        _fixpipe_with_scales(dst, src, params, config)
    else:
        _fixpipe_with_scales(dst, src, None, params, config)


fixpipe = overloaded("fixpipe", _fixpipe, _fixpipe_with_scales)


def copy_accumulator(dst: object, src: object, params: DataCopyCO12DstParams) -> None:
    """`data_copy` from L0C. It is `fixpipe`, with some of the parameters in registers."""
    mode, (has_word, word), hint = params.quant_pre.name, core().quant_word.get(), "use fixpipe"
    if mode.startswith("V"):
        raise Refusal(f"PyAsc cannot give data_copy the scales for {mode}", code="unsupported", hint=hint)
    text = "PyAsc cannot set the register that nz2nd_en reads"
    demand(~Num(params.nz2nd_en.value), "unsupported", text, hint=hint)
    if mode not in ("NoQuant", "F322F16"):
        text = f"{mode} scales by a register that has not been set"
        demand(Num(truth(has_word)), "bad-operand", text, hint="call set_fix_pipe_pre_quant_flag first")
    sizes = *_fields(params, "n_size m_size src_stride dst_stride relu_pre"), integer(word, dtypes.uint64)
    _copy_out(dst, src, (), mode, CO2Layout.NZ, (*sizes, *integers(1, 0, 0), params.channel_split.value))


def set_fix_pipe_pre_quant_flag(config: object) -> None:
    word = number(config, uint64)
    instructions.directive("SetFixpipePreQuantFlag", (), (word.value,))
    core().quant_word.set((True, word))


def set_hf32_mode(hf32_mode: object) -> None:
    instructions.directive("SetHF32Mode", (), (truth(hf32_mode),))
    core().hf32.set((PlainValue(truth(hf32_mode)), core().hf32.get()[1]))


def set_hf32_trans_mode(trans_mode: object) -> None:
    instructions.directive("SetHF32TransMode", (), (truth(trans_mode),))
    core().hf32.set((core().hf32.get()[0], PlainValue(truth(trans_mode))))


def set_mm_layout_transform(mm_layout_mode: object) -> None:
    """It chooses the order in which the cube makes the fractals of a result, and not where they lie."""
    instructions.directive("SetMMLayoutTransform", (), (truth(mm_layout_mode),))


def set_load_data_padding_value(pad_value: object) -> None:
    """PyAsc's `load_data` always sets it again, from its own parameters."""
    instructions.directive("SetLoadDataPaddingValue", (), (at_run_time(pad_value).value,))


def set_load_data_boundary(boundary: object) -> None:
    instructions.directive("SetLoadDataBoundary", (), integers(boundary))
    core().patches_are_plain.set((at_run_time(boundary) == 0, core().patches_are_plain.get()[1]))


def set_load_data_repeat(param: object) -> None:
    given = expect("param", param, LoadDataRepeatParam)
    instructions.directive("SetLoadDataRepeat", (), _fields(given, "repeat_stride repeat_time repeat_mode"))
    core().patches_are_plain.set((core().patches_are_plain.get()[0], given.repeat_time == 1))
