"""`tl.tensor`: a run-time scalar or tile, of numbers or of pointers, and its operators."""

import math
from collections.abc import Callable
from typing import Any, NoReturn, Self, TypeAlias

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.triton import promotion, refusals, types
from ascendcore.frontend import Traced
from ascendcore.ir import DType, Kind, Number, Shape, Value, Values, dtypes
from ascendcore.ir.builder import current

__all__ = ["tensor", "to_tensor"]

MAX_RANK = 20

Operand: TypeAlias = "tensor | Number"


def _operator(fn: str, *, reflected: bool = False) -> Callable[["tensor", Any], "tensor"]:
    return lambda self, other: arithmetic(fn, other, self) if reflected else arithmetic(fn, self, other)


def _comparison(fn: str) -> Callable[["tensor", Any], Any]:
    # Unlike arithmetic, a comparison gives a Python number a type of its own.
    return lambda self, other: tensor.of(ops.apply(fn, *promoted(self, to_tensor(other))))


@attrs.frozen(eq=False, repr=False)
class tensor(Traced):
    value: Value
    """The numbers or, for pointers, their int64 offsets in `buffer`."""
    dtype: types.dtype
    buffer: Value | None = None
    was_bool: bool = False
    """An int8 that was loaded through a pointer to bool. Logical operators take it as a bool again."""

    def __attrs_post_init__(self) -> None:
        require_shape(self.shape)

    @classmethod
    def of(cls, value: Value) -> Self:
        return cls(value, types.FROM_IR[value.dtype])

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @property
    def numel(self) -> int:
        return self.value.size

    @property
    def type(self) -> types.dtype:
        return types.block_type(self.dtype, self.shape) if self.shape else self.dtype

    @property
    def numbers(self) -> Value:
        require(self.buffer is None, f"expected numbers, not {self}", "read through the pointer with tl.load")
        return self.value

    @property
    def ir_values(self) -> Values:
        return (self.value,) if self.buffer is None else (self.value, self.buffer)

    def with_ir_values(self, values: Values) -> Self:
        return attrs.evolve(self, value=values[0], buffer=None if self.buffer is None else values[1])

    def type_name(self) -> str:
        return str(self.type)

    __repr__ = type_name

    def rearranged(self, change: Callable[[Value], Value]) -> Self:
        """After an op that moves lanes about. One buffer for all lanes stays as it is."""
        buffer = change(self.buffer) if self.buffer and self.buffer.rank else self.buffer
        return attrs.evolve(self, value=change(self.value), buffer=buffer)

    def broadcast(self, shape: Shape) -> Self:
        return self.rearranged(lambda tile: ops.broadcast(tile, shape))

    def __getitem__(self, index: object) -> Self:
        shape = list(self.shape)
        for axis, entry in enumerate(index if isinstance(index, tuple) else (index,)):
            if entry is None:
                shape.insert(axis, 1)
            else:
                whole = isinstance(entry, slice) and entry.start is entry.stop is entry.step is None
                require(whole, "a tensor can only be indexed with `:` and None", "use get_element or extract_slice")
        return self.rearranged(lambda tile: ops.reshape(tile, tuple(shape)))

    def __iter__(self) -> NoReturn:
        raise Refusal(f"{self} cannot be unpacked or looped over")

    def __bool__(self) -> NoReturn:
        raise Refusal(f"the truth of {self} is not known at compile time")

    def __index__(self) -> int:
        return static_int(self, "this number")

    def __pos__(self) -> Self:
        return self

    def __neg__(self) -> "tensor":
        require(not self.was_bool, "a bool cannot be negated", "use ~")
        return arithmetic("sub", tensor.of(ops.constant(0, self.numbers.dtype)), self)

    def __invert__(self) -> "tensor":
        return tensor.of(ops.unary("not", truth(self) if self.was_bool else self.numbers))

    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to us
    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("div"), _operator("div", reflected=True)
    __mod__, __rmod__ = _operator("rem"), _operator("rem", reflected=True)
    __and__, __rand__ = _operator("and"), _operator("and", reflected=True)
    __or__, __ror__ = _operator("or"), _operator("or", reflected=True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", reflected=True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", reflected=True)
    __rshift__, __rrshift__ = _operator("shr"), _operator("shr", reflected=True)
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(_comparison, ("eq", "ne", "lt", "le", "gt", "ge"))
    __hash__ = object.__hash__


def require_shape(shape: Shape) -> None:
    limit = types.TRITON_MAX_TENSOR_NUMEL
    if min(shape, default=1) < 1:
        raise Refusal(f"every extent of a tile must be at least 1, not {list(shape)}")
    if len(shape) > MAX_RANK:
        raise Refusal(f"a tile can have at most {MAX_RANK} axes, not {len(shape)}", code="unsupported")
    if math.prod(shape) > limit:
        text = f"a tile of shape {list(shape)} has {math.prod(shape)} elements; the limit is {limit}"
        raise Refusal(text, hint="use a smaller block, and loop")


def operand(thing: object) -> Operand:
    thing = thing.item() if isinstance(thing, np.generic) else types.unwrap(thing)
    if not isinstance(thing, tensor | bool | int | float):
        raise Refusal(f"expected a tensor or a number, not {thing!r}")
    return thing


def to_tensor(thing: object) -> tensor:
    thing = operand(thing)
    return thing if isinstance(thing, tensor) else tensor.of(ops.constant(thing, promotion.of_literal(thing)))


def static(thing: object, what: str) -> Any:
    """The compile-time value of `thing`."""
    if not isinstance(thing, tensor):
        return thing.item() if isinstance(thing, np.generic) else types.unwrap(thing)
    hint = "annotate the parameter or the variable with `: tl.constexpr`"
    value = None if thing.shape else ops.known(thing.numbers)
    require(value is not None, f"{what} must be known at compile time", hint)
    text = f"{what} must be a constexpr on the device, where a plain assignment makes a run-time value"
    current().note("device-differs", text, hint)
    return value


def static_int(thing: object, what: str) -> int:
    value = static(thing, what)
    if not isinstance(value, int):
        raise Refusal(f"{what} must be an integer, not {value!r}")
    return int(value)


def static_ints(things: object, what: str) -> tuple[int, ...]:
    members = things if isinstance(things, tuple | list) else (things,)
    return tuple(static_int(member, f"each entry of {what}") for member in members)


def static_axis(axis: object, rank: int) -> int:
    number = static_int(axis, "an axis")
    require(-rank <= number < rank, f"there is no axis {number} in a tile of rank {rank}")
    return number % rank


def index(thing: object, what: str) -> Value:
    """An integer scalar as int64."""
    scalar = to_tensor(thing)
    require(scalar.dtype.is_int() and not scalar.shape, f"{what} must be an integer scalar, not {scalar}")
    return ops.cast(scalar.value, dtypes.int64)


def truth(thing: object) -> Value:
    tile = to_tensor(thing)
    # A pointer is never null: an argument of None is no pointer at all.
    return ops.full(True, dtypes.bool_, tile.shape) if tile.buffer else ops.cast(tile.value, dtypes.bool_)


def _in_type(thing: Operand, dtype: DType) -> Value:
    return ops.cast(thing.numbers, dtype) if isinstance(thing, tensor) else ops.constant(thing, dtype)


def promoted(lhs: object, rhs: object, *, dividing: bool = False) -> tuple[Value, Value]:
    """Both in the type that Triton computes in."""
    sides = operand(lhs), operand(rhs)
    described = (side.numbers.dtype if isinstance(side, tensor) else side for side in sides)
    common = promotion.of_operands(*described, dividing=dividing)
    return _in_type(sides[0], common), _in_type(sides[1], common)


def _is_pointer(thing: object) -> bool:
    return isinstance(thing, tensor) and thing.buffer is not None


def _advance(pointer: tensor, fn: str, step: tensor) -> tensor:
    require(step.dtype.is_int(), f"a pointer moves by integers, not by {step}")
    offsets = ops.apply("add", pointer.value, ops.cast((-step if fn == "sub" else step).value, dtypes.int64))
    return attrs.evolve(pointer.broadcast(offsets.shape), value=offsets)


def arithmetic(fn: str, lhs: Any, rhs: Any) -> tensor:
    """A function of `binary`, or `truediv`, under Triton's rules."""
    if fn == "add" and _is_pointer(rhs):
        lhs, rhs = rhs, lhs
    if fn in ("add", "sub") and _is_pointer(lhs):
        return _advance(lhs, fn, to_tensor(rhs))
    a, b = promoted(lhs, rhs, dividing=fn in ("truediv", "div", "rem"))
    common = working = a.dtype
    if fn == "truediv":
        fn = "div"
        common = working = common if common.is_float else dtypes.float32
    elif fn == "div":
        require(not common.is_float, f"`//` is for integers, not {types.FROM_IR[common]}", "use tl.floor(a / b)")
    elif fn == "shr" and common.is_int and isinstance(lhs, tensor):
        # The left operand's own sign picks the shift, whatever it was promoted to.
        working = dtypes.integer(common.bits, signed=lhs.value.dtype.kind is Kind.SIGNED)
    if common is dtypes.bool_ and fn not in ("and", "or", "xor"):  # int1 is an integer of one bit
        if fn in ("add", "sub", "shl", "shr") and max(a.size, b.size) > 1 and not (ops.uniform(a) and ops.uniform(b)):
            refusals.note("a sum" if fn == "add" else "a difference or shift", common)
        wide = ops.apply(fn, ops.cast(a, dtypes.uint8), ops.cast(b, dtypes.uint8))
        return tensor.of(ops.cast(ops.apply("and", wide, 1), common))
    return tensor.of(ops.cast(ops.apply(fn, ops.cast(a, working), ops.cast(b, working)), common))
