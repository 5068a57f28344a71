"""`pypto.Tensor`: an annotation on the host, and in a kernel a tensor that may change in place."""

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

import attrs

from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.modules import NotBuilt
from ascendcore.dialects.pypto import (
    arrays,
    creation,
    elementwise,
    indexing,
    linalg,
    paging,
    reduce,
    sizes,
    slicing,
    types,
)
from ascendcore.dialects.pypto import shape as shapes
from ascendcore.dialects.pypto.arrays import Array
from ascendcore.dialects.pypto.modules import METHODS_NOT_BUILT
from ascendcore.dialects.pypto.scope import scope
from ascendcore.dialects.pypto.symbolic import Size, SymbolicScalar, combine
from ascendcore.frontend import Cell, Traced
from ascendcore.ir import Values, dtypes
from ascendcore.ir.builder import current, is_building
from ascendcore.ir.terms import Term

_SPELLINGS = {
    ("input_tensor", "input"): "add sub mul",
    ("a", "input"): "abs neg reciprocal relu tanh",
    ("x", "input"): "fillpad tan",
    ("self", "input"): "acos asin atan bitwise_and bitwise_not cbrt cos erf hypot isfinite isnan prod sin",
    ("y", "input"): "atan2", ("x", "other"): "atan2",
    ("input1", "input"): "bitwise_or", ("input2", "other"): "bitwise_or",
    ("first", "input"): "bitwise_xor", ("second", "other"): "bitwise_xor",
    ("perm", "dims"): "permute",
}  # fmt: skip
"""PyPTO's keyword and ours, and the operations that have it."""


def operation(fn: Callable[..., Any], name: str) -> Callable[..., Any]:
    """A function of arrays as one of tensors."""
    signature = inspect.signature(fn)
    spellings = dict(pair for pair, names in _SPELLINGS.items() if name in names.split())

    def call(*args: object, **kwargs: object) -> object:
        scope()
        kwargs = {spellings.get(keyword, keyword): value for keyword, value in kwargs.items()}
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            raise Refusal(f"bad call of {name}: {error}") from None
        result = fn(*_unwrapped(args), **_unwrapped(kwargs))
        return Tensor.holding(result) if isinstance(result, Array) else result

    call.__name__ = call.__qualname__ = name
    return call


def _unwrapped(thing: Any) -> Any:
    if isinstance(thing, list | tuple):
        return [_unwrapped(member) for member in thing]
    if isinstance(thing, dict):
        return {key: _unwrapped(member) for key, member in thing.items()}
    return thing.array if isinstance(thing, Tensor) else thing


FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: operation(fn, name)
    for family in (elementwise, creation, shapes, reduce, linalg, indexing)
    for name, fn in family.OPERATIONS.items()
}
"""Those that take a tensor first are also its methods."""


class Tensor(Traced):
    """One that is never written holds a formula. Any other has memory, and keeps its valid shape in a cell."""

    _array: Array | None = None
    _home: Hashable = None
    _has_memory = _is_argument = _may_be_argument = False
    _met: Values = ()
    _ragged: Sequence[int] = ()
    _assumed: frozenset[Term] = frozenset()
    """The equalities of dynamic extents on which its shape rests, since tensors met in it."""

    def __init__(
        self, shape: Any = None, dtype: object = None, name: str = "", format: object = None, **_: object
    ) -> None:
        self.name, self.format = name, format or types.TileOpFormat.TILEOP_ND
        self.declared_shape, self.declared_dtype = shape, dtype
        self._first_valid: list[Size] = []  # filled once the rank is known
        self._valid: Cell[list[Size]] = Cell(self._first_valid, "a valid shape")
        if is_building():
            self._home = current().location
            if shape and not any(map(_is_open, shape)):
                self._settle(arrays.allocate(types.in_ir(self.dtype), creation.new_shape(shape)))

    def __class_getitem__(cls, parameters: Any) -> Self:
        fields: dict[str, Any] = {}
        kinds = {"shape": list | tuple, "dtype": types.DataType, "format": types.TileOpFormat, "name": str}
        for each in parameters if isinstance(parameters, tuple) else (parameters,):
            found = {field: each for field, kind in kinds.items() if isinstance(each, kind)}  # type: ignore[arg-type]
            fields |= each if isinstance(each, dict) else found
        return cls(**fields)

    @classmethod
    def argument(cls, name: str, array: Array, home: Hashable) -> Self:
        tensor = cls(name=name)
        tensor._home, tensor._is_argument = home, True
        tensor._settle(array)
        return tensor

    @classmethod
    def holding(cls, array: Array) -> Self:
        tensor, kernel = cls(), scope()
        if tensor._home in kernel.changing:
            tensor._settle(arrays.copied(array))
            return tensor
        if not array.reads.isdisjoint(kernel.changing):
            array = arrays.copied(array)
        kernel.assumed_constant |= {tensor._home, *array.reads}
        tensor._array = array
        return tensor

    def _settle(self, memory: Array) -> None:
        self._array, self._has_memory = attrs.evolve(memory, reads=frozenset({self._home})), True
        self._first_valid[:] = memory.valid

    @property
    def array(self) -> Array:
        """What it holds now."""
        for equality in self._assumed:
            text = "this tensor is chosen at run time from tensors whose dynamic extents differ, which is not built"
            sizes.demand(SymbolicScalar(equality), "unsupported", text, hint="take views of one shape from them")
        return self._unchecked

    @property
    def _unchecked(self) -> Array:
        scope()
        if self._array is None:
            raise Refusal("this tensor has no shape and no contents yet", hint="give it a shape, or move one into it")
        return attrs.evolve(self._array, valid=tuple(self._valid.get())) if self._has_memory else self._array

    def _writable(self) -> Array:
        if self._may_be_argument:
            text = "which tensor this variable holds is decided at run time, so it cannot be written to"
            raise Refusal(text, code="unsupported", hint="write to each argument under its own name")
        scope().written.add(self._home)
        if not self._has_memory:  # the kernel will be built again
            self._settle(arrays.allocate(self.array.dtype, self.array.shape))
        return self.array

    def move(self, other: "Tensor") -> None:
        if require_tensor(other, "what is moved") is self:
            return
        source = other.array
        if self._array is None:
            self._settle(arrays.allocate(source.dtype, source.shape))
        target = self._writable()
        text = f"{source} cannot be moved into {target}"
        if source.rank != target.rank and sizes.same(sizes.product(source.shape), sizes.product(target.shape)):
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
        slicing.assemble(require_tensor(input, "the source").array, offsets, self._writable())

    def fill_(self, other: object) -> Self:
        self.move(FUNCTIONS["full"](self.shape, other, self.dtype))
        return self

    def scatter_(self, dim: int, index: "Tensor", src: object, *, reduce: str | None = None) -> Self:
        self.move(FUNCTIONS["scatter"](self, dim, index, src, reduce=reduce))
        return self

    def scatter_update(
        self, dim: int, index: "Tensor", src: "Tensor", *, cache_mode: str = "PA_BSND", block_size: int | None = None
    ) -> Self:
        operands = require_tensor(index, "the index").array, require_tensor(src, "the source").array
        cache = self._writable()
        slots, rows = (each if each.reads.isdisjoint(cache.reads) else arrays.copied(each) for each in operands)
        paging.update_cache(cache, dim, slots, rows, cache_mode, block_size)
        return self

    def reshape(self, shape: Any, *, valid_shape: Any = None, inplace: bool = False) -> "Tensor":
        result = shapes.reshape(self.array, shape, valid_shape=valid_shape)
        if not inplace or (self._has_memory and self._home not in result.reads):
            return self.holding(result)
        alias = type(self)()
        alias._home, alias._is_argument, alias._array = self._home, self._is_argument, result
        if self._has_memory:
            alias._settle(result)
        return alias

    def __getattr__(self, name: str) -> Any:
        if name in METHODS_NOT_BUILT:
            return NotBuilt(f"Tensor.{name}")
        if name not in FUNCTIONS or name in creation.OPERATIONS:
            raise AttributeError(f"a Tensor has no attribute {name!r}")
        return functools.partial(FUNCTIONS[name], self)

    # Where run-time paths meet, each stores its tensor, and the addresses and valid shapes are merged.

    def type_name(self) -> str:
        if self._array is None:
            return "an empty Tensor"
        extents = (str(extent or "DYNAMIC") for extent in sizes.expected(self._array.shape))
        return f"Tensor({self._array.dtype}[{', '.join(extents)}])"

    def meeting(self, other: Traced) -> Self:
        if self._array is None:
            return self
        assert isinstance(other, Tensor)
        ragged = sorted({*self._ragged_axes(), *other._ragged_axes()})
        pairs = zip(self._array.shape, other._unchecked.shape, strict=True)
        assumed = self._assumed | other._assumed | {combine("eq", a, b).term for a, b in pairs if not sizes.same(a, b)}
        if self._met and (ragged, assumed) == (self._ragged, self._assumed):
            return self
        met = type(self)()
        met._array = self._array if self._met else arrays.copied(self._unchecked)
        met._ragged, met._assumed = ragged, assumed
        met._met = sizes.in_ir((arrays.memory_of(met._array).base, *(met._array.valid[axis] for axis in ragged)))
        met._may_be_argument = any(each._is_argument or each._may_be_argument for each in (self, other))
        return met

    def _ragged_axes(self) -> Sequence[int]:
        pairs = enumerate(zip(self._unchecked.valid, self._unchecked.shape, strict=True))
        return self._ragged if self._met else [axis for axis, pair in pairs if not sizes.same(*pair)]

    @property
    def ir_values(self) -> Values:
        return self._met

    def with_ir_values(self, values: Values) -> Self:
        if not self._met:
            return self if self._valid.peek() is self._first_valid else self._as_of_now()
        base, *extents = map(SymbolicScalar.of, values)
        model = self._unchecked
        valid = dict(enumerate(model.shape)) | dict(zip(self._ragged, extents, strict=True))
        # If the shapes differ it is empty, and an error only where it is used.
        valid[0] = sizes.product([valid[0], *map(SymbolicScalar, self._assumed)])
        memory = attrs.evolve(arrays.memory_of(model), base=base)
        # A loop's next trip stores to the same place, so nothing may go on reading from it.
        merged = self.holding(arrays.copied(attrs.evolve(model, valid=tuple(valid.values()), element=memory)))
        merged._may_be_argument, merged._assumed = self._may_be_argument, self._assumed
        return merged

    def _as_of_now(self) -> Self:
        frozen = type(self)()
        frozen._home = self._home
        frozen._settle(self.array)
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
            slicing.assign(self._writable(), key, contents)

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


def _is_open(extent: object) -> bool:
    """Whether it is left to the first tensor that is moved in."""
    return isinstance(extent, types.StatusType) or (isinstance(extent, int) and extent == -1)


def require_tensor(thing: object, what: str) -> Tensor:
    if not isinstance(thing, Tensor):
        raise Refusal(f"{what} must be a Tensor, not {thing!r}")
    return thing


def array_to_write(tensor: Tensor) -> Array:
    return tensor._writable()
