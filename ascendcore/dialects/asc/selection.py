"""`compare`, `select` and `gather_mask`, with bits in a tensor or in the register cmp_mask."""

import operator
from typing import Any

from ascendcore.diagnostics import require
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.enums import CMPMODE, SelMode, name_in
from ascendcore.dialects.asc.masks import Build, by_count, by_mask, follow_mask
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.params import BinaryRepeatParams, GatherMaskParams, UnaryRepeatParams, strides_of
from ascendcore.dialects.asc.scalar import PlainValue, converted, is_number, truth
from ascendcore.dialects.asc.tensors import BaseTensor, local
from ascendcore.ir import Value, Values
from ascendcore.ops import instructions
from ascendcore.ops.instructions.numbers import Num, demand

__all__ = ["compare", "compare_scalar", "gather_mask", "get_cmp_mask", "select", "set_cmp_mask"]


def _second(given: object, first: Values, *, is_scalar: bool) -> tuple[Values, Value | None]:
    return ((), converted(given, instructions.element(first))) if is_scalar else (local("src1", given), None)


def _comparison(dst: object, src0: object, src1: object, mode: object, is_scalar: bool, strides: Values = ()) -> Build:
    fn, target, first = name_in(CMPMODE, mode).lower(), local("dst", dst), local("src0", src0)
    second = _second(src1, first, is_scalar=is_scalar)
    return lambda form, lanes: instructions.vector_compare(fn, target, first, *second, form, lanes, strides)


def _compare_counted(dst: object, src0: object, src1: object, cmp_mode: object, count: object) -> None:
    if isinstance(src1, CMPMODE):
        _compare_to_register(dst, src0, src1, cmp_mode, count)
    else:
        by_count(count, _comparison(dst, src0, src1, cmp_mode, False))


def _compare_masked(
    dst: object, src0: object, src1: object, cmp_mode: object, mask: object, repeat_times: object,
    repeat_params: object, is_set_mask: bool = True,
) -> None:  # fmt: skip
    build = _comparison(dst, src0, src1, cmp_mode, False, strides_of(repeat_params, BinaryRepeatParams))
    by_mask(mask, repeat_times, is_set_mask, build)


def _compare_to_register(
    src0: object, src1: object, cmp_mode: object, mask: object, repeat_params: object, is_set_mask: bool = True
) -> None:
    operands = name_in(CMPMODE, cmp_mode).lower(), local("src0", src0), local("src1", src1)
    strides = strides_of(repeat_params, BinaryRepeatParams)
    follow_mask(is_set_mask)
    by_mask(mask, 1, is_set_mask, lambda form, lanes: instructions.compare_to_register(*operands, form, lanes, strides))
    core().has_cmp_mask.set(True)


def _require_cmp_mask() -> None:
    text = "this reads the register cmp_mask, which nothing has set since the start or since a select with a sel_mode"
    demand(Num(truth(core().has_cmp_mask.get())), "bad-operand", text, hint="call compare or set_cmp_mask first")


def set_cmp_mask(src: object) -> None:
    instructions.move_cmp_mask((), local("src", src))
    core().has_cmp_mask.set(True)


def get_cmp_mask(dst: object) -> None:
    _require_cmp_mask()
    instructions.move_cmp_mask(local("dst", dst), ())


def _scalar_counted(dst: object, src0: object, src1_scalar: object, cmp_mode: object, count: object) -> None:
    by_count(count, _comparison(dst, src0, src1_scalar, cmp_mode, True))


def _scalar_masked(
    dst: object, src0: object, src1_scalar: object, cmp_mode: object, mask: object, repeat_times: object,
    repeat_params: object, is_set_mask: bool = True,
) -> None:  # fmt: skip
    build = _comparison(dst, src0, src1_scalar, cmp_mode, True, strides_of(repeat_params, UnaryRepeatParams))
    by_mask(mask, repeat_times, is_set_mask, build)


def _choice(dst: object, bits: object, src0: object, src1: object, mode: object, strides: Values = ()) -> Build:
    name, tensors = name_in(SelMode, mode), (local("dst", dst), local("sel_mask", bits), local("src0", src0))
    is_scalar = name == "VSEL_TENSOR_SCALAR_MODE"
    require(is_scalar != isinstance(src1, BaseTensor), f"with {name}, src1 is a {'number' if is_scalar else 'tensor'}")
    second, reuses = _second(src1, tensors[0], is_scalar=is_scalar), name == "VSEL_CMPMASK_SPR"
    if core().has_cmp_mask.peek() is not False:  # the device passes an operand through it
        core().has_cmp_mask.set(False)
    return lambda form, lanes: instructions.vector_select(*tensors, *second, reuses, form, lanes, strides)


def _select_counted(dst: object, sel_mask: object, src0: object, src1: object, sel_mode: object, count: object) -> None:
    by_count(count, _choice(dst, sel_mask, src0, src1, sel_mode))


def _select_masked(
    dst: object, sel_mask: object, src0: object, src1: object, sel_mode: object, mask: object, repeat_times: object,
    repeat_params: object, is_set_mask: bool = True,
) -> None:  # fmt: skip
    build = _choice(dst, sel_mask, src0, src1, sel_mode, strides_of(repeat_params, BinaryRepeatParams))
    follow_mask(is_set_mask)
    by_mask(mask, repeat_times, is_set_mask, build)


def _through_register(tensors: tuple[Values, ...], holds: str, repeat_times: object, repeat_params: object) -> None:
    spec: Any = instructions.select_by_register
    strides = strides_of(repeat_params, BinaryRepeatParams)
    _require_cmp_mask()
    by_mask(None, repeat_times, False, lambda form, lanes: spec(*tensors, holds, form, lanes, strides))


def _select_scalar(dst: object, sel_mask: object, src0: object, repeat_times: object, repeat_params: object) -> None:
    tensors = local("dst", dst), local("sel_mask", sel_mask), local("src0", src0), ()
    _through_register(tensors, "scalar", repeat_times, repeat_params)


def _select_tensors(
    dst: object, src0: object, src1: object, *, repeat_times: object, repeat_params: object, sel_mode: object
) -> None:
    holds = {"VSEL_CMPMASK_SPR": "bits", "VSEL_TENSOR_TENSOR_MODE": "address"}.get(name_in(SelMode, sel_mode), "")
    require(holds, "this form selects between two tensors", "for a scalar, give sel_mask and src0, and no sel_mode")
    tensors = local("dst", dst), (), local("src0", src0), local("src1", src1)
    _through_register(tensors, holds, repeat_times, repeat_params)


def gather_mask(
    dst: object, src0: object, src1_pattern: Any, reduce_mode: object, mask: object, params: object,
    gather_mask_mode: object = None,
) -> PlainValue:  # fmt: skip
    pattern = operator.index(src1_pattern) if is_number(src1_pattern) else None
    tensors = local("dst", dst), local("src0", src0), local("src1_pattern", src1_pattern) if pattern is None else ()
    counts, sizes = truth(reduce_mode), expect("params", params, GatherMaskParams).ir_values
    kept = by_count(mask, lambda _, lanes: instructions.gather_mask(*tensors, pattern, counts, lanes[0], sizes))
    return PlainValue(kept)


compare = overloaded("compare", _compare_counted, _compare_masked, _compare_to_register)
compare_scalar = overloaded("compare_scalar", _scalar_counted, _scalar_masked)
select = overloaded("select", _select_counted, _select_masked, _select_scalar, _select_tensors)
