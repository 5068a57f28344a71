"""Symbolic tensors: their shapes and strides may be sizes, and they have no elements."""

import functools
import math
import numbers
from collections.abc import Sequence
from typing import Any, NoReturn, TypeAlias

import attrs
import numpy as np

from ascendcore import AscendcoreError
from ascendcore.backend import Buffer, StandIn
from ascendcore.diagnostics import unknown_name
from ascendcore.ir import DType, dtypes
from ascendcore.ir.terms import Term
from ascendcore_symbolic import algebra
from ascendcore_symbolic.algebra import exact, minus, plus, select, times
from ascendcore_symbolic.callers import user_caller
from ascendcore_symbolic.polynomials import text
from ascendcore_symbolic.sizes import Size, current_trial, interval, note_unfollowed, term_of

MAX_TENSOR_BYTES = 2**52
_FIRST_ADDRESS = 2**62

Integer: TypeAlias = int | Size


def _needs_elements(what: str) -> AscendcoreError:
    return AscendcoreError(f"{what} needs elements, and a tensor() has none; pass its result in")


@attrs.frozen(eq=False, repr=False)
class Tensor(StandIn):
    """Has those attributes of a torch tensor that a launch needs."""

    shape: tuple[Integer, ...]
    dtype: Any
    _strides: tuple[Integer, ...]
    _values: tuple[Integer, Integer] | None
    _base: "Tensor | None" = None
    """For a view, the tensor that owns the storage."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def dim(self) -> int:
        return self.ndim

    def stride(self, axis: int | None = None) -> Any:
        return self._strides if axis is None else self._strides[axis]

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def numel(self) -> Any:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return _element(self.dtype).size

    def contiguous(self) -> "Tensor":
        return self if self.is_contiguous() else tensor(*self.shape, dtype=self.dtype, values=self._values)

    def view(self, *shape: Any) -> "Tensor":
        if not self.is_contiguous():
            raise AscendcoreError("view and reshape are followed only for a contiguous tensor(); pass their result in")
        fitted = _fitted(_extents(shape), self.shape)
        return Tensor(fitted, self.dtype, _dense(fitted), self._values, self._base or self)

    reshape = view

    @property
    def span(self) -> Term:
        """The number of elements in its storage."""
        if self._base:
            return self._base.span
        shape, strides = list(map(term_of, self.shape)), list(map(term_of, self._strides))
        if strides == list(map(term_of, _dense(self.shape))):
            return term_of(self.numel())
        last = functools.reduce(plus, (times(minus(n, 1), stride) for n, stride in zip(shape, strides, strict=True)))
        return select(algebra.any_of(algebra.equal(extent, 0) for extent in shape), exact(0), plus(last, 1))

    @property
    def limits(self) -> tuple[Term, Term] | None:
        return self._values and (term_of(self._values[0]), term_of(self._values[1]))

    def buffer(self, name: str) -> Buffer:
        storages, element = current_trial(f"the tensor {name!r}").storages, _element(self.dtype)
        address = _FIRST_ADDRESS + storages.setdefault(self._base or self, len(storages)) * MAX_TENSOR_BYTES
        stop = min(interval(self.span)[1], MAX_TENSOR_BYTES // element.size)
        return Buffer(name, element, address, 0, stop, True, self)

    def new_empty(self, count: Integer, dtype: object) -> "Tensor":
        return Tensor((count,), dtype, (1,), None)

    @classmethod
    def __torch_function__(cls, function: Any, types: object, args: Any = (), kwargs: Any = None) -> "Tensor":
        """Supports the functions with which a launching function usually allocates its output."""
        if function.__name__ not in ("empty_like", "zeros_like", "ones_like", "full_like") or not args:
            raise _needs_elements(function.__name__)
        like = args[0]
        if not like.is_contiguous():
            raise AscendcoreError(f"{function.__name__} is followed only for a contiguous tensor(); pass its result in")
        return tensor(*like.shape, dtype=(kwargs or {}).get("dtype") or like.dtype, strides=like.stride())

    def is_contiguous(self) -> bool:
        axes = zip(self.shape, self._strides, _dense(self.shape), strict=True)
        return all(stride == dense or extent == 1 for extent, stride, dense in axes) or 0 in self.shape

    def __setitem__(self, place: object, value: object) -> None:
        """A tuner may clear it."""
        if self._values:
            note_unfollowed(user_caller(), "it writes to a tensor() whose `values` are given")

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):  # `hasattr` hides the error, and a real tensor may have the attribute
            note_unfollowed(user_caller(), f"a tensor() has no attribute {name!r}")
        raise AttributeError(f"a tensor() has no attribute {name!r}")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """It must not pose as a torch tensor: torch's C++ would believe that, and crash."""
        return np.ndarray if _is_numpy(self.dtype) and user_caller() else Tensor

    def __repr__(self) -> str:
        note_unfollowed(user_caller(), "the text of a tensor depends on its elements")
        return f"tensor({', '.join(text(term_of(each)) for each in self.shape)})"

    def __bool__(self) -> bool:
        if user_caller():
            raise _needs_elements("bool()")
        return True

    def __eq__(self, other: object) -> bool:
        if user_caller() and isinstance(other, numbers.Number | Tensor):
            raise _needs_elements("a comparison")
        return self is other

    __hash__ = object.__hash__

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise _needs_elements("NumPy")

    def on_meta(self, torch: Any) -> Any:
        """The torch tensor that this stands for, once its sizes are ints. One with a NumPy dtype stands for none."""
        if _is_numpy(self.dtype):
            return self
        if self._base is not None:
            return self._base.as_strided(self.shape, self._strides)  # which has been converted already
        dtype = getattr(torch, _element(self.dtype).name)
        return torch.empty_strided(self.shape, self._strides, dtype=dtype, device="meta")


def _extents(given: tuple[Any, ...]) -> tuple[Any, ...]:
    """As in torch, a shape is several arguments or one sequence."""
    return tuple(given[0]) if len(given) == 1 and isinstance(given[0], tuple | list) else given


def _fitted(asked: tuple[Any, ...], before: tuple[Integer, ...]) -> tuple[Integer, ...]:
    """The requested shape, with the extent in place of a -1."""
    if not all(isinstance(each, numbers.Integral) for each in asked):
        raise AscendcoreError(f"a view of a tensor() takes integers or sizes, not {asked!r}")
    known, old, new = [each for each in asked if each >= 0], list(map(term_of, before)), []
    for extent in known:  # what cancels needs no division, which is hard for the solver
        if term_of(extent) in old and extent > 0:
            old.remove(term_of(extent))
        else:
            new.append(extent)
    have, want = math.prod(map(Size, old)), math.prod(new)
    missing = [each for each in asked if each < 0]
    if not (missing == [-1] and want > 0 and have % want == 0 if missing else have == want):
        raise RuntimeError(f"a tensor of shape {before} cannot be viewed as {asked}")
    return tuple(each if each >= 0 else have // want for each in asked)


def _dense(shape: Sequence[Any]) -> tuple[Integer, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _is_numpy(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) or (isinstance(dtype, type) and issubclass(dtype, np.generic))


def _element(dtype: Any) -> DType:
    name = np.dtype(dtype).name if _is_numpy(dtype) else str(dtype).removeprefix("torch.")
    if name not in dtypes.BY_NAME:
        raise AscendcoreError(unknown_name("dtype", name, dtypes.BY_NAME))
    return dtypes.BY_NAME[name]


def tensor(
    *shape: Integer,
    dtype: object = "float32",
    strides: Sequence[Integer] | None = None,
    values: tuple[Integer, Integer] | None = None,
) -> Tensor:
    """A tensor whose storage is just large enough. Without `strides`, which count elements, it is contiguous.

    `dtype` is a name, or NumPy's or torch's. `values` are the least and greatest integer that it may hold.
    """
    shape = _extents(shape)
    if strides is not None and not isinstance(strides, Sequence):
        raise AscendcoreError(f"strides are a tuple with an integer or a size for each axis, not {strides!r}")
    for each in (*shape, *(strides or ())):
        if not isinstance(each, numbers.Integral) or interval(term_of(each))[0] < 0:
            raise AscendcoreError(f"extents and strides are integers or sizes that cannot be negative, not {each!r}")
    if strides is not None and len(strides) != len(shape):
        raise AscendcoreError(f"a tensor of {len(shape)} axes needs as many strides, not {len(strides)}")
    element = _element(dtype)
    if values is not None:
        is_pair = isinstance(values, Sequence) and len(values) == 2
        is_pair = is_pair and all(isinstance(each, numbers.Integral) for each in values)
        ends = [end for each in values for end in interval(term_of(each))] if is_pair else []
        if not (ends and element.is_int and element.min <= ends[0] <= ends[-1] <= element.max):
            raise AscendcoreError(f"values are a least and then a greatest integer of {element}, not {values!r}")
    made = Tensor(shape, dtype, _dense(shape) if strides is None else tuple(strides), values)
    if interval(made.span)[0] * element.size > MAX_TENSOR_BYTES:  # no size would be left, and anything would be proved
        raise AscendcoreError(f"a tensor holds at most 2**52 bytes, and one of shape {shape} needs more")
    return made
