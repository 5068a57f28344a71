"""The calls of the transpositions."""

from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.enums import TransposeType, name_in
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.params import TransDataTo5HDParams, TransposeParamsExt
from ascendcore.dialects.asc.scalar import integer
from ascendcore.dialects.asc.tensors import LocalTensor, local, local_or_none, type_behind
from ascendcore.ir import DType, Values, dtypes
from ascendcore.ops import instructions
from ascendcore.ops.instructions import LocalView

__all__ = ["trans_data_to_5hd", "transpose"]

_LAYOUTS = {"TRANSPOSE_ND2ND_B16": None, "TRANSPOSE_NCHW2NHWC": "NHWC", "TRANSPOSE_NHWC2NCHW": "NCHW"}


def transpose(dst: object, src: object, shared_tmp_buffer: object = None, params: object = None) -> None:
    require((shared_tmp_buffer is None) == (params is None), "transpose takes shared_tmp_buffer and params together")
    given = TransposeParamsExt() if params is None else expect("params", params, TransposeParamsExt)
    if (kind := name_in(TransposeType, given.transpose_type)) not in _LAYOUTS:
        raise Refusal(f"transpose takes {', '.join(_LAYOUTS)}, not {kind}")
    tensors = local("dst", dst), local("src", src), local_or_none("shared_tmp_buffer", shared_tmp_buffer)
    instructions.transpose(*tensors, _LAYOUTS[kind], given.ir_values)


def _side(what: str, given: object) -> tuple[DType | None, Values]:
    """The type of the elements, if it shows, and the addresses."""
    if not isinstance(given, list | tuple):
        return core().address_types.get(LocalView(*local(what, given)).origin), local(what, given)
    addresses = [each.get_phy_addr() if isinstance(each, LocalTensor) else each for each in given]
    values = tuple(integer(each, dtypes.uint64) for each in addresses)
    types = {type_behind(each) for each in values} - {None}
    require(len(types) <= 1, f"the tensors of {what} must have one dtype")
    return next(iter(types), None), values


def trans_data_to_5hd(dst_or_list: object, src_or_list: object, params: object) -> None:
    (target_type, dst), (source_type, src) = _side("dst", dst_or_list), _side("src", src_or_list)
    if (dtype := target_type or source_type) is None:
        raise Refusal("the type of the elements is not known", hint="take the addresses with get_phy_addr()")
    require(source_type in (dtype, None), f"dst holds {dtype}, and src {source_type}")
    require(instructions.is_local(dst) == instructions.is_local(src), "dst and src must both be lists, or both tensors")
    fields = expect("params", params, TransDataTo5HDParams).ir_values
    instructions.trans_data_to_5hd(dtype, dst, src, fields[:2], fields[2], fields[3:], core().space("VECCALC"))
