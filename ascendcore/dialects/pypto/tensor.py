"""`pypto.Tensor`: an annotation on the host, and in a kernel a tensor that may change in place."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import attrs

from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.modules import NotBuilt
from ascendcore.dialects.pypto import (
    arrays,
    conversion,
    convolution,
    creation,
    device_rules,
    elementwise,
    indexing,
    linalg,
    paging,
    random,
    reduce,
    sizes,
    slicing,
    types,
    widening,
)
from ascendcore.dialects.pypto import shape as shapes
from ascendcore.dialects.pypto.arrays import Array
from ascendcore.dialects.pypto.copies import STALE, STALE_HINT, Memory
from ascendcore.dialects.pypto.modules import METHODS_NOT_BUILT
from ascendcore.dialects.pypto.scope import scope
from ascendcore.dialects.pypto.symbolic import Size, SymbolicScalar, combine
from ascendcore.dialects.pypto.types import TileOpFormat
from ascendcore.frontend import Cell, Traced
from ascendcore.ir import Values, dtypes
from ascendcore.ir.builder import OpenRegion, current, is_building
from ascendcore.ir.terms import Term

_SPELLINGS = {
    ("input_tensor", "input"): "add sub mul",
    ("a", "input"): "abs neg reciprocal relu sign signbit tanh",
    ("x", "input"): "fillpad pad tan",
    ("self", "input"): """
        acos asin atan bitwise_and bitwise_not cbrt ceil_div cos erf gathermask hypot isfinite isnan prelu prod sin
    """,
    ("other", "input"): "lrelu", ("pad", "padding"): "pad",
    ("y", "input"): "atan2", ("x", "other"): "atan2",
    ("input1", "input"): "bitwise_or", ("input2", "other"): "bitwise_or",
    ("first", "input"): "bitwise_xor", ("second", "other"): "bitwise_xor",
    ("perm", "dims"): "permute",
}  # fmt: skip
"""PyPTO's keyword and ours, and the operations that have it."""


def operation(fn: Callable[..., Any], name: str, *, is_in_place: bool = False) -> Callable[..., Any]:
    """A function of arrays as one of tensors. One that works in place gives back its first argument."""
    signature = inspect.signature(fn)
    spellings = dict(pair for pair, names in _SPELLINGS.items() if name in names.split())

    def call(*args: object, **kwargs: object) -> object:
        scope()
        kwargs = {spellings.get(keyword, keyword): value for keyword, value in kwargs.items()}
        try:
            first = next(iter(signature.bind(*args, **kwargs).arguments.values()), None)
        except TypeError as error:
            raise Refusal(f"bad call of {name}: {error}") from None
        if is_in_place:
            require_tensor(first, "the input").array_to_write()
        positional, named = _unwrapped(args), _unwrapped(kwargs)
        result = widening.call(name, fn, positional, named)
        device_rules.check_vector_tile(name, [*_arrays_in([positional, [*named.values()]])], [*_arrays_in(result)])
        if isinstance(result, tuple):
            return tuple(map(Tensor.holding, result))
        if is_in_place:
            return first
        tensor = Tensor.holding(result)
        if name not in ("cast", "unsqueeze"):
            return tensor
        others = dict(list(signature.bind(*args, **kwargs).arguments.items())[1:])
        return tensor.as_form_of(require_tensor(first, "the input"), lambda source: FUNCTIONS[name](source, **others))

    call.__name__ = call.__qualname__ = name
    return call


def _unwrapped(thing: Any) -> Any:
    if isinstance(thing, list | tuple):
        return [_unwrapped(member) for member in thing]
    if isinstance(thing, dict):
        return {key: _unwrapped(member) for key, member in thing.items()}
    return thing.array if isinstance(thing, Tensor) else thing


def _arrays_in(thing: object) -> Iterator[Array]:
    if isinstance(thing, Array):
        yield thing
    for member in thing if isinstance(thing, list | tuple) else ():
        yield from _arrays_in(member)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: operation(fn, name)
    for family in (elementwise, conversion, creation, random, shapes, reduce, linalg, convolution, indexing)
    for name, fn in family.OPERATIONS.items()
} | {name: operation(fn, name, is_in_place=True) for name, fn in indexing.IN_PLACE.items()}
"""Those that take a tensor first are also its methods."""


class Tensor(Traced):
    """Stands for one tensor of the graph. `move` may change its valid shape, so that is kept in a cell."""

    data: Any = None
    """The torch tensor, for one that `from_torch` made."""
    _array: Array | None = None
    _memory: Memory
    _region: OpenRegion | None = None
    """Where it was made. None for the host."""
    _is_argument = _may_be_argument = False
    _form_of: "Tensor | None" = None
    """The tensor whose elements it has, under another shape or type."""
    _form: "Callable[[Tensor], Tensor]"
    """The operation that made it from that one."""
    _is_alias = False
    _merged: Values = ()
    """Where control flow joins: a copy of it, its valid extents on the axes `_ragged`, and perhaps `_missed`."""
    _missed: Size = 0
    _ragged: Sequence[int] = ()
    _assumed: frozenset[Term] = frozenset()
    """Equalities of dynamic extents that must hold, because tensors with those extents were joined in this one."""

    def __init__(
        self, shape: Any = None, dtype: object = None, name: str = "", format: object = None, **_: object
    ) -> None:
        self.name, self.declared_shape, self.declared_dtype, self.declared_format = name, shape, dtype, format
        self._first_valid: list[Size] = []  # filled once the rank is known
        self._valid: Cell[list[Size]] = Cell(self._first_valid, "a valid shape")
        if is_building():
            self._region = current().open_region
            if self._has_declared_shape:
                scope()
                self._declare(types.in_ir(self.dtype), creation.new_shape(shape))

    def __class_getitem__(cls, parameters: Any) -> Self:
        fields: dict[str, Any] = {}
        kinds = {"shape": list | tuple, "dtype": types.DataType, "format": TileOpFormat, "name": str}
        for each in parameters if isinstance(parameters, tuple) else (parameters,):
            found = {field: each for field, kind in kinds.items() if isinstance(each, kind)}  # type: ignore[arg-type]
            fields |= each if isinstance(each, dict) else found
        return cls(**fields)

    @classmethod
    def holding(cls, array: Array) -> Self:
        """An operation that changes nothing gives its operand back, and the result must still be a new tensor."""
        tensor = cls()
        tensor.bind(arrays.copied(array) if array.value in scope().held else array)
        return tensor

    def bind(self, array: Array, *, is_argument: bool = False, memory: Memory | None = None) -> None:
        """Makes it stand for `array`. A tensor of the host does so until the kernel is built."""
        kernel = scope()
        if self._region is None:
            kernel.on_exit.append(functools.partial(vars(self).update, _array=None, _is_argument=False))
        kernel.held.add(array.value)
        self._array, self._is_argument = array, is_argument
        self._memory = memory or kernel.memories.new(frozenset([array.value]))
        self._first_valid[:] = array.valid

    def _as_copy_of(self, source: "Tensor", missed: Size = 0) -> Self:
        self._memory = scope().memories.new(self._memory.origins | source._memory.origins, missed)
        self._may_be_argument = source._is_argument or source._may_be_argument
        return self

    @property
    def _has_declared_shape(self) -> bool:
        return bool(self.declared_shape) and not any(map(is_open_extent, self.declared_shape))

    def _declare(self, dtype: dtypes.DType, shape: sizes.Sizes) -> None:
        """It exists from where it was made, though its shape may show only later, inside a loop."""
        region = self._region or scope().body
        with current().back_in(region) if region else contextlib.nullcontext():
            array = arrays.empty(dtype, shape, is_zeroed=True)
            self.bind(attrs.evolve(array, is_nz=self.declared_format is TileOpFormat.TILEOP_NZ))

    @property
    def array(self) -> Array:
        """What it holds now."""
        for equality in self._assumed:
            text = "this tensor is chosen at run time from tensors whose dynamic extents differ, which is not built"
            sizes.demand(SymbolicScalar(equality), "unsupported", text, hint="take views of one shape from them")
        array = self._unchecked
        if self._memory.may_be_stale:
            if isinstance(missed := self._memory.missed.get(), int):
                raise Refusal(STALE, code="unsupported", hint=STALE_HINT)
            sizes.demand(missed == 0, "unsupported", STALE, hint=STALE_HINT)
        return array

    @property
    def _unchecked(self) -> Array:
        scope()
        if self._array is None and self._has_declared_shape:
            require(self.data is None, f"{self.name} is not an argument of this kernel", "pass it as one")
            self._declare(types.in_ir(self.dtype), creation.new_shape(self.declared_shape))
        if self._array is None:
            raise Refusal("this tensor has no shape and no contents yet", hint="give it a shape, or move one into it")
        valid = self._valid.get()
        return self._array if valid is self._first_valid else attrs.evolve(self._array, valid=tuple(valid))

    @property
    def _owner(self) -> "Tensor":
        """The tensor whose memory it shares, or itself."""
        return self._form_of._owner if self._is_alias and self._form_of is not None else self

    def array_to_write(self) -> Array:
        if self._may_be_argument:
            text = "this tensor cannot be written to: it is decided at run time which argument it is, or it has gaps"
            raise Refusal(text, code="unsupported", hint="write to each argument under its own name and shape")
        self._owner._form_of = None  # a copy that is written to has elements of its own
        scope().unrounded.pop(self.array.value, None)
        self._array = self._array and attrs.evolve(self._array, viewed=None)
        scope().memories.write(self._memory)
        return self.array

    def move(self, other: "Tensor") -> None:
        if require_tensor(other, "what is moved")._owner is self._owner:  # as after scatter_update of an alias
            return
        source = other.array
        if self._array is None and not self._has_declared_shape:
            self._declare(source.dtype, source.shape)
        target = self.array_to_write()
        text = f"{source} cannot be moved into {target}"
        is_alike = source.dtype is target.dtype and sizes.expected(source.shape) == sizes.expected(target.shape)
        if not is_alike and not self._is_argument and self._region is current().open_region:
            self.bind(arrays.copied(source))  # no control flow has seen it, so it may change its type
            self._valid.set(self._first_valid)
            return
        if not sizes.all_same(source.shape, target.shape) and sizes.same(
            *map(sizes.product, (source.shape, target.shape))
        ):
            source = shapes.reshape(source, target.shape)
        require(source.rank == target.rank, text)
        for ours, theirs, live in zip(target.shape, source.shape, source.valid, strict=True):
            # Into an argument it is enough that the valid part fits, unless the shapes plainly differ.
            if not self._is_argument or (isinstance(ours, int) and isinstance(live, int) and sizes.same(live, theirs)):
                sizes.require_same(theirs, ours, f"{text}: {{}} is not {{}}")
        slicing.assemble(source, (0,) * target.rank, target)
        if not self._is_argument and not sizes.all_same(source.valid, target.valid):
            self._valid.set(list(source.valid))

    def assemble(self, input: "Tensor", offsets: Any) -> None:
        slicing.assemble(require_tensor(input, "the source").array, offsets, self.array_to_write())

    def _becoming(self, name: str, *args: object, **kwargs: object) -> Self:
        self.move(FUNCTIONS[name](*args, **kwargs))
        return self

    def fill_(self, other: object) -> Self:
        return self._becoming("full", self.shape, other, self.dtype)

    def scatter_(self, dim: int, index: "Tensor", src: object, *, reduce: str | None = None) -> Self:
        return self._becoming("scatter", self, dim, index, src, reduce=reduce)

    def tril_(self, diagonal: Size = 0) -> Self:
        return self._becoming("tril", self, diagonal)

    def triu_(self, diagonal: Size = 0) -> Self:
        return self._becoming("triu", self, diagonal)

    def axpy_(self, x: "Tensor", alpha: float = 1.0) -> Self:
        return self._becoming("add", self, FUNCTIONS["cast"](require_tensor(x, "x"), self.dtype) * alpha)

    def scatter_update(
        self, dim: int, index: "Tensor", src: "Tensor", *, cache_mode: str = "PA_BSND", block_size: int | None = None
    ) -> Self:
        operands = require_tensor(index, "the index").array, require_tensor(src, "the source").array
        paging.update_cache(self.array_to_write(), dim, *operands, cache_mode, block_size)
        return self

    def reshape(self, shape: Any, *, valid_shape: Any = None, inplace: bool = False) -> "Tensor":
        source = self.array
        result = shapes.alias(source, shape, valid_shape) if inplace else None
        form = functools.partial(Tensor.reshape, shape=shape, valid_shape=valid_shape, inplace=inplace)
        if result is None:
            copy = self.holding(shapes.reshape(source, shape, valid_shape=valid_shape)).as_form_of(self, form)
            return copy._as_copy_of(self) if inplace else copy
        if sizes.all_same(result.shape, source.shape) and sizes.all_same(result.valid, source.valid):
            return self
        scope().unrounded.pop(source.value, None)  # the alias may be written to
        alias = type(self)()
        alias.bind(result, is_argument=self._is_argument, memory=self._memory)
        alias._may_be_argument, alias._is_alias = self._may_be_argument, True
        return alias.as_form_of(self, form)

    def as_form_of(self, source: "Tensor", form: Callable[["Tensor"], "Tensor"]) -> Self:
        self._form_of, self._form = source, form
        return self

    def __getattr__(self, name: str) -> Any:
        if name in METHODS_NOT_BUILT:
            return NotBuilt(f"Tensor.{name}")
        if name not in FUNCTIONS or name in creation.OPERATIONS | random.OPERATIONS:
            raise AttributeError(f"a Tensor has no attribute {name!r}")
        return functools.partial(FUNCTIONS[name], self)

    # Where control flow joins, each side passes on a copy of its tensor, and the valid extents that may differ.

    def type_name(self) -> str:
        if self._array is None:
            return "an empty Tensor"
        extents = (str(extent or "DYNAMIC") for extent in sizes.expected(self._array.shape))
        return f"Tensor({self._array.dtype}[{', '.join(extents)}])"

    def is_view_of(self, other: Traced) -> bool:
        return self._form_of is other or (self._form_of is not None and self._form_of.is_view_of(other))

    def viewed_again(self, other: Traced) -> "Tensor":
        assert self._form_of is not None
        return self._form(self._form_of if self._form_of is other else self._form_of.viewed_again(other))

    def meeting(self, other: Traced) -> Self:
        if self._array is None:
            return self
        assert isinstance(other, Tensor)
        ragged = sorted({*self._ragged_axes(), *other._ragged_axes()})
        pairs = zip(self._array.shape, other._unchecked.shape, strict=True)
        assumed = self._assumed | other._assumed | {combine("eq", a, b).term for a, b in pairs if not sizes.same(a, b)}
        ours, theirs = self._memory, other._memory
        may_be_stale = ours.may_be_stale or theirs.may_be_stale
        has_news = may_be_stale != ours.may_be_stale or any(map(current().is_visible, theirs.origins - ours.origins))
        if self._merged and not has_news and (ragged, assumed) == (self._ragged, self._assumed):
            return self
        missed = self._missed if self._merged else ours.missed.get()
        merged, copy = type(self)(), self._array if self._merged else arrays.copied(self._unchecked)
        merged.bind(copy, memory=Memory(ours.origins | theirs.origins, Cell(int(may_be_stale))))
        merged._ragged, merged._assumed, merged._missed = ragged, assumed, missed
        merged._merged = (copy.value, *sizes.in_ir([*(copy.valid[axis] for axis in ragged), *[missed] * may_be_stale]))
        merged._may_be_argument = any(each._is_argument or each._may_be_argument for each in (self, other))
        return merged

    def _ragged_axes(self) -> Sequence[int]:
        pairs = enumerate(zip(self._unchecked.valid, self._unchecked.shape, strict=True))
        return self._ragged if self._merged else [axis for axis, pair in pairs if not sizes.same(*pair)]

    @property
    def ir_values(self) -> Values:
        return self._merged

    def with_ir_values(self, values: Values) -> Self:
        if not self._merged:
            is_as_made = self._array is None or (
                self._valid.peek() is self._first_valid and not self._memory.may_be_stale
            )
            return self if is_as_made else self._as_of_now()
        model = self._unchecked
        scalars = list(map(SymbolicScalar.of, values[1:]))
        missed = scalars.pop() if self._memory.may_be_stale else 0
        valid = dict(enumerate(model.shape)) | dict(zip(self._ragged, scalars, strict=True))
        # If the shapes differ it is empty, and an error only where it is used.
        valid[0] = sizes.product([valid[0], *map(SymbolicScalar, self._assumed)])
        joined = self.holding(arrays.copied(attrs.evolve(model, value=values[0], valid=tuple(valid.values()))))
        joined._assumed = self._assumed
        return joined._as_copy_of(self, missed)

    def _as_of_now(self) -> Self:
        frozen = type(self)()
        frozen.bind(self._unchecked, memory=Memory(self._memory.origins, Cell(self._memory.missed.get())))
        frozen._is_argument, frozen._may_be_argument = self._is_argument, self._may_be_argument
        frozen._region = self._region
        return frozen

    @property
    def shape(self) -> list[Any]:
        array = self.array if self._assumed else self._array
        return list(array.shape if array else self.declared_shape or ())

    @property
    def valid_shape(self) -> list[SymbolicScalar]:
        return list(map(SymbolicScalar, self.array.valid))

    @property
    def dtype(self) -> object:
        return types.FROM_IR[self._array.dtype] if self._array else self.declared_dtype or types.FROM_IR[dtypes.float32]

    @property
    def format(self) -> object:
        is_nz = self._array.is_nz if self._array else self.declared_format is TileOpFormat.TILEOP_NZ
        return TileOpFormat.TILEOP_NZ if is_nz else TileOpFormat.TILEOP_ND

    @property
    def dim(self) -> int:
        return len(self.shape)

    def is_empty(self) -> bool:
        return not self.shape

    def set_cache_policy(self, policy: types.CachePolicy, value: bool) -> None:
        vars(self).setdefault("_policies", {})[policy] = value

    def get_cache_policy(self, policy: types.CachePolicy) -> bool:
        return bool(vars(self).get("_policies", {}).get(policy))

    def __repr__(self) -> str:
        return f"Tensor({self.shape}, {self.dtype})"

    def __bool__(self) -> bool:
        raise Refusal("a Tensor is not a condition", hint="choose element by element with pypto.where")

    def __iter__(self) -> Any:
        raise Refusal("a Tensor is not iterable", hint="loop over its positions with pypto.loop")

    def __getitem__(self, key: Any, *, valid_shape: Any = None) -> Any:
        if slicing.is_whole(key):
            return self
        if isinstance(key, slice) and isinstance(key.stop, Tensor):
            return FUNCTIONS["gather"](self, key.start, key.stop)
        part = slicing.read(self.array, key, valid_shape)
        return self.holding(part) if isinstance(part, Array) else part

    def __setitem__(self, key: Any, value: Any) -> None:
        if slicing.is_whole(key):
            self.move(value)
        elif isinstance(key, slice) and isinstance(key.stop, Tensor):
            NotBuilt("assignment to `tensor[dim:index]`", hint="use pypto.scatter")()
        else:
            contents = _unwrapped(value)
            slicing.assign(self.array_to_write(), key, contents)

    def __pos__(self) -> Self:
        return self

    def __matmul__(self, other: "Tensor") -> Any:
        wide = self.array.dtype is dtypes.int8
        return FUNCTIONS["matmul"](self, other, types.FROM_IR[dtypes.int32] if wide else self.dtype)

    def __rsub__(self, other: object) -> Any:
        return -(self - other)

    def __rtruediv__(self, other: object) -> Any:
        return FUNCTIONS["reciprocal"](self) * other

    def __floordiv__(self, other: object) -> Any:
        return FUNCTIONS["floor"](self / other)

    __add__ = __radd__ = FUNCTIONS["add"]
    __mul__ = __rmul__ = FUNCTIONS["mul"]
    __sub__, __truediv__, __mod__ = FUNCTIONS["sub"], FUNCTIONS["div"], FUNCTIONS["remainder"]
    __pow__, __neg__ = FUNCTIONS["pow"], FUNCTIONS["neg"]
    __lt__, __le__, __gt__, __ge__ = FUNCTIONS["lt"], FUNCTIONS["le"], FUNCTIONS["gt"], FUNCTIONS["ge"]
    __eq__, __ne__ = FUNCTIONS["eq"], FUNCTIONS["ne"]
    __hash__ = object.__hash__


def is_open_extent(extent: object) -> bool:
    """Whether it is left to the launch, or to the first tensor that is moved in."""
    return isinstance(extent, types.StatusType) or (isinstance(extent, int) and extent == -1)


def require_tensor(thing: object, what: str) -> Tensor:
    if not isinstance(thing, Tensor):
        raise Refusal(f"{what} must be a Tensor, not {thing!r}")
    return thing
