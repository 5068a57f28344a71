"""Which type Triton computes in."""

from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import DType, Kind, Number, dtypes
from ascendcore.ir.builder import current
from ascendcore.passes.device import Limitation

_LITERAL_INTEGERS = (dtypes.int32, dtypes.uint32, dtypes.int64, dtypes.uint64)
_ARGUMENT_INTEGERS = (dtypes.int32, dtypes.int64, dtypes.uint64)
_FLOAT32_NORMAL = 2.0**-126, (2 - 2.0**-23) * 2.0**127


def _first_that_holds(value: int, candidates: tuple[DType, ...]) -> DType:
    for dtype in candidates:
        if dtype.min <= value <= dtype.max:
            return dtype
    raise Refusal(f"the integer {value} does not fit in 64 bits")


def of_literal(value: Number) -> DType:
    if isinstance(value, bool):
        return dtypes.bool_
    if isinstance(value, int):
        return _first_that_holds(value, _LITERAL_INTEGERS)
    least, greatest = _FLOAT32_NORMAL
    return dtypes.float64 if 0 < abs(value) < least or greatest < abs(value) < float("inf") else dtypes.float32


def of_argument(value: Number) -> DType:
    if type(value) is int and -(2**31) <= value < 2**31:  # nearly all are, and each launch asks
        return dtypes.int32
    if isinstance(value, float):
        return dtypes.float32
    return dtypes.bool_ if isinstance(value, bool) else _first_that_holds(value, _ARGUMENT_INTEGERS)


def _rank(dtype: DType) -> int:
    return 2 if dtype.is_float else int(dtype.is_int)


def of_operands(lhs: DType | Number, rhs: DType | Number, *, dividing: bool = False) -> DType:
    """A Python number takes the type of a tensor of the same kind or a higher one: bool, integer, float."""
    tensors = [side for side in (lhs, rhs) if isinstance(side, DType)]
    literals = [side for side in (lhs, rhs) if not isinstance(side, DType)]
    a, b = (*tensors, *map(of_literal, literals))
    common = a if len(tensors) == 1 and _rank(b) <= _rank(a) else _of_tensors(a, b, dividing)
    for literal in literals:
        if common.is_int and not common.min <= literal <= common.max:
            _admit_as_bits(literal, common)
    return dtypes.float32 if dividing and common.is_narrow_float else common


def _admit_as_bits(literal: Number, dtype: DType) -> None:
    """Kernels that were written for the 3.2 wheel give masks and hash constants such as 0x80 to signed types."""
    text = f"{literal} is out of range for {dtype}"
    require(0 <= literal < 2**dtype.bits, text, "cast the other operand to a wider type")
    wrapped = dtype.convert(literal)
    text += f": the 3.2 wheel takes it as {wrapped}, as ascendcore does, and later versions refuse it"
    hint, builder = f"write {wrapped}, or cast the other operand to an unsigned type", current()
    builder.notes.append(
        Limitation("device-differs", text, builder.location, hint, toolchain="latest", is_on_request=False)
    )


def _of_tensors(a: DType, b: DType, dividing: bool) -> DType:
    for winner in (dtypes.float64, dtypes.float32, dtypes.float16):
        if winner in (a, b):
            return winner
    if dtypes.bfloat16 in (a, b):
        return a if a is b else dtypes.float32
    if a.is_float or b.is_float:
        require(a.is_float and b.is_float, f"{a} and {b} have no common type", "cast the 8-bit float")
        return a if a is b else dtypes.float16
    same_sign = (a.kind is Kind.SIGNED) == (b.kind is Kind.SIGNED)
    require(same_sign or not dividing, f"{a} and {b} differ in sign, so they cannot be divided", "cast one of them")
    return max(a, b, key=lambda dtype: (dtype.bits, dtype.kind is not Kind.SIGNED))
