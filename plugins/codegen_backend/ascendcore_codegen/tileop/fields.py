"""Works out a statement's fields from an op: its tiles, their places in UB, and its slots in the COA list."""

import math
from collections.abc import Sequence

from ascendcore import scalars
from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import DType, Op, Shape
from ascendcore_codegen.tileop.statement import IndexOutCast

_BLOCK_BYTES = 32
_TYPE_NAMES = {"float32": "DT_FP32", "float16": "DT_FP16", "bfloat16": "DT_BF16"}
_CACHE_PARAM = 2  # after the source and the index
_FIRST_BASE = 1


def _source_tile(shape: Shape, tiling: Shape) -> Shape:
    """Rows are never cut."""
    text = f"the tile shape {list(tiling)} must have the rank of the source, {len(shape)}"
    require(len(tiling) in (0, len(shape)), text, "call set_vec_tile_shapes before scatter_update")
    *outer, _ = (min(extent or most, most) for extent, most in zip(shape, tiling or shape, strict=True))
    if not all(tile := (*outer, shape[-1])):
        hint = "call set_vec_tile_shapes before scatter_update, and keep the last axis static"
        raise Refusal("the device needs a tile of constant shape here", code="unsupported", hint=hint)
    return tile


def _index_tile(mode: str, source: Shape, index: Shape) -> Shape:
    if len(source) == 4:
        return source[0], source[2 if mode == "PA_BNSD" else 1]
    height, s = source[0], index[1]
    if mode != "PA_BSND" or not s or s % height == 0:
        return 1, height
    require(height % s == 0, f"the tile's height, {height}, must divide the length of a row of the index, {s}")
    return height // s, s


def _padded(shape: Shape, dtype: DType) -> Shape:
    per_block = _BLOCK_BYTES // dtype.size
    return (*shape[:-1], math.ceil(shape[-1] / per_block) * per_block)


def _per_axis(call: str, *first: int, rank: int, base: int) -> list[str]:
    return [scalars.cpp(scalars.call(f"RUNTIME_COA_GET_PARAM_{call}", *first, rank, base, k)) for k in range(rank)]


def _type_name(dtype: DType) -> str:
    return _TYPE_NAMES.get(dtype.name, f"DT_{dtype.name.upper()}")


def derive(op: Op, form: str, extents: Sequence[int | None]) -> IndexOutCast:
    """`extents` are those of the cache, with None where they are not constant."""
    args, rank = op.args, len(extents)
    mode, element, position = args["mode"], args["source"].dtype.pointee, args["index"].dtype.pointee
    if not args["block_size"]:
        raise Refusal("the device needs a constant block size", code="unsupported", hint="pass block_size")
    source = _source_tile(args["source_shape"], args["tiling"])
    index = _index_tile(mode, source, args["index_shape"])
    raw_source, raw_index = _padded(source, element), _padded(index, position)
    middle = math.prod(raw_source) * element.size
    end = middle + math.prod(raw_index) * position.size
    # The operands are the source, the index, in PA_NZ the index as one row, the cache as it was, and the result.
    before = [rank, 2, *([2] if mode == "PA_NZ" else []), rank]
    index_base, base = (_FIRST_BASE + sum(1 + 4 * each for each in ranks) for ranks in (before[:1], before))
    address = scalars.call("RUNTIME_GET_PARAM_ADDR", scalars.symbol("RUNTIME_param"), _CACHE_PARAM, base)
    is_tensors = form == "tile_tensor"
    return IndexOutCast(
        form=form,
        cache_mode=mode,
        block_size=args["block_size"],
        src_dtype=_type_name(element),
        index_dtype=_type_name(position),
        src_var="ubTensor_0" if is_tensors else f"UB_S0_E{middle}",
        index_var="ubTensor_2" if is_tensors else f"UB_S{middle}_E{end}",
        dst_var="gmTensor_4",
        src_shape=source,
        src_raw_shape=raw_source,
        src_valid_shape=_per_axis("VALID_SHAPE", rank=rank, base=_FIRST_BASE),
        index_shape=index,
        index_raw_shape=raw_index,
        index_valid_shape=_per_axis("VALID_SHAPE", rank=2, base=index_base),
        gm_shape=[extent or 0 for extent in extents],
        gm_addr_expr=f"((__gm__ GMTensorInfo*)(param) + {len(before)})->Addr"
        if form == "static"
        else scalars.cpp(address),
        gm_param_index=_CACHE_PARAM,
        gm_coa_base=base,
        gm_offset_exprs=_per_axis("OFFSET_MAYBE_CONST", 1, 0, rank=rank, base=base),
    )
