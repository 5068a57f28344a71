"""Arrays and tensors as the memory that a kernel sees. Nothing is copied."""

import abc
import functools
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ascendcore.backend.unwritten import ALLOCATED_AT, holds_pattern
from ascendcore.diagnostics import Location, Refusal
from ascendcore.ir import DType, dtypes

_NOT_BUILT = ("float8",)
_FIRST_UNREAL_ADDRESS = 2**60
_ALIGNMENT = 512
NO_MEMORY_HINT = "allocate it on the CPU; a meta tensor can only be analysed"
BLOCKED_FORMAT = "_ascendcore_blocked_format"
"""The attribute of a torch storage whose elements the device would keep in blocks, in another order than here."""

_exposed: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class _Nowhere:
    """Gives each storage that has no memory a range of addresses, above all real ones, so that aliases still show."""

    def __init__(self) -> None:
        self._addresses: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self._next = _FIRST_UNREAL_ADDRESS

    def address(self, storage: Any) -> int:
        if storage not in self._addresses:
            self._addresses[storage] = self._next
            self._next += (storage.nbytes() // _ALIGNMENT + 1) * _ALIGNMENT
        return self._addresses[storage]


_nowhere = _Nowhere()


@attrs.define(eq=False)
class Buffer:
    """One argument. Offsets count elements from its first one; those in `range(start, stop)` are in its storage."""

    name: str
    dtype: DType
    address: int
    start: int
    stop: int
    writable: bool
    owner: object
    """The array or tensor, which keeps the memory alive."""
    allocated_at: Location | None = None
    """The call of `torch.empty` that gave the storage, if that was on `npu` and for a backend that `sees_unwritten`."""
    is_temporary: bool = False
    """Whether the launch allocated it for the kernel's own use, so that the host never sees it."""

    @property
    def bytes(self) -> range:
        """The addresses of the storage."""
        size = self.dtype.size
        return range(self.address + self.start * size, self.address + self.stop * size)

    @property
    def has_memory(self) -> bool:
        """A torch `meta` tensor has bounds and none."""
        return self.address < _FIRST_UNREAL_ADDRESS

    @property
    def layout(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The shape of the view that was passed, and its strides in elements. A bare storage is a view of itself."""
        view: Any = self.owner
        if isinstance(view, np.ndarray):
            return view.shape, tuple(stride // view.itemsize for stride in view.strides)
        return (tuple(view.shape), view.stride()) if hasattr(view, "stride") else ((self.stop,), (1,))

    def overlaps(self, other: "Buffer") -> bool:
        ours, theirs = self.bytes, other.bytes
        return ours.start < theirs.stop and theirs.start < ours.stop

    def retyped(self, dtype: DType) -> "Buffer":
        """As the op `retype` defines it."""
        if dtype is self.dtype and not self.address % dtype.size:
            return self
        address, size = self.address - self.address % dtype.size, dtype.size
        start = -((address - self.bytes.start) // size)
        return attrs.evolve(
            self, dtype=dtype, address=address, start=start, stop=max(start, (self.bytes.stop - address) // size)
        )

    def storage(self) -> NDArray[Any]:
        """The whole storage as a flat array. Offset 0 is at `-start`."""
        if not self.has_memory:
            raise Refusal(f"argument {self.name!r} is on meta, so it has no memory", hint=NO_MEMORY_HINT)
        if not (span := self.bytes):
            return np.empty(0, self.dtype.numpy)
        interface = {"version": 3, "typestr": "|u1", "shape": (len(span),), "data": (span.start, not self.writable)}
        return np.asarray(types.SimpleNamespace(__array_interface__=interface, owner=self.owner)).view(self.dtype.numpy)

    def unwritten(self, offsets: NDArray[Any] | None = None) -> NDArray[np.bool_]:
        """Whether nothing has written the elements at `offsets`, or else each of `storage()`, since `allocated_at`.

        A narrow element counts as written once any of its four aligned bytes is.
        """
        if self.allocated_at is None:
            return np.zeros(self.stop - self.start if offsets is None else np.shape(offsets), bool)
        return holds_pattern(self.storage(), None if offsets is None else np.asarray(offsets, np.int64) - self.start)


class StandIn(abc.ABC):
    """A plugin's own kind of tensor. Its `shape` and `stride()` may hold any `numbers.Integral`, as may a launch."""

    @abc.abstractmethod
    def buffer(self, name: str) -> Buffer:
        """What a kernel gets for it, as the argument `name`."""

    @abc.abstractmethod
    def new_empty(self, count: int, dtype: str) -> "StandIn":
        """A vector of this kind, for a launch's temporaries."""


def expose(storage: Any) -> None:
    """Lets kernels reach a torch storage by its address, for as long as it lives."""
    _exposed[id(storage)] = storage


def reachable_by_address() -> list[Buffer]:
    """What `find_buffer` searches after the arguments. The last one stands for every other address."""
    storages = [(storage, storage.data_ptr()) for storage in list(_exposed.values())]
    found = [
        Buffer(f"the tensor at {at:#x}", dtypes.uint8, at, 0, each.nbytes(), True, each) for each, at in storages if at
    ]
    return [*found, Buffer("nothing", dtypes.uint8, 0, 0, 0, writable=True, owner=None)]


def as_buffer(name: str, argument: object, *, is_logical: bool = False) -> Buffer | None:
    """The buffer behind a NumPy array or a torch tensor. None for anything else.

    A tensor in a blocked format is refused, unless the kernel `is_logical`: it never sees the device's order.
    """
    if isinstance(argument, np.ndarray):
        return _from_array(name, argument)
    if (torch := sys.modules.get("torch")) and isinstance(argument, torch.Tensor):  # whoever has one imported it
        return _from_tensor(name, argument, is_logical)
    return argument.buffer(name) if isinstance(argument, StandIn) else None


def buffer_reader(kind: type) -> Callable[[str, Any], Buffer] | None:
    """What `as_buffer` comes to for every array or tensor of one type."""
    if issubclass(kind, np.ndarray):
        return _from_array
    torch = sys.modules.get("torch")
    return _from_tensor if torch and issubclass(kind, torch.Tensor) else None


_OUR_TYPES: dict[object, DType] = {}
"""For each type of NumPy's or torch's that has been met."""


def _dtype(name: str, foreign: object) -> DType:
    dtype = foreign.name if isinstance(foreign, np.dtype) else str(foreign).removeprefix("torch.")
    if dtype in dtypes.BY_NAME:
        return _OUR_TYPES.setdefault(foreign, dtypes.BY_NAME[dtype])
    raise Refusal(
        f"argument {name!r} has elements of {dtype}, which a kernel cannot use",
        code="unsupported" if dtype.startswith(_NOT_BUILT) else "compile",
        hint=f"convert it to one of {', '.join(dtypes.BY_NAME)}",
    )


def _from_array(name: str, array: NDArray[Any]) -> Buffer:
    dtype, address = _OUR_TYPES.get(array.dtype) or _dtype(name, array.dtype), array.ctypes.data
    if not array.dtype.isnative or address % dtype.size:
        text = f"argument {name!r} is not aligned, or not in this machine's byte order"
        raise Refusal(text, hint=f"pass {name}.astype('{dtype}')")
    root, link = array, array.base
    while link is not None:  # `as_strided` puts an object that is no array into the chain
        root = link if isinstance(link, np.ndarray) else root
        link = getattr(link, "base", None)
    is_its_own_span = not root.size or (root is array and array.flags.forc)
    low, high = (address, address + root.nbytes) if is_its_own_span else _byte_bounds(root)
    start, stop = -((address - low) // dtype.size), (high - address) // dtype.size
    return Buffer(name, dtype, address, start, stop, array.flags.writeable, array)


def _byte_bounds(array: NDArray[Any]) -> tuple[int, int]:
    """NumPy's own function for this has no import path that 1.26 and 2 share."""
    first = array.__array_interface__["data"][0]
    reaches = [(extent - 1) * stride for extent, stride in zip(array.shape, array.strides, strict=True)]
    backward = sum(each for each in reaches if each < 0)
    return first + backward, first + sum(reaches) - backward + array.itemsize


@functools.cache
def _torch() -> tuple[Any, Any]:
    """Its module has a `__getattr__`, which makes every name in it slow to find."""
    torch = sys.modules["torch"]
    return torch._C.DisableTorchFunction, torch.Tensor


def _from_tensor(name: str, tensor: Any, is_logical: bool = False) -> Buffer:
    """Nothing is kept from an earlier launch, since a storage may be resized or replaced at any time."""
    without_modes, plain_type = _torch()
    with without_modes():  # to see the memory itself, and not the NPU that it poses as
        dtype = _OUR_TYPES.get(tensor.dtype) or _dtype(name, tensor.dtype)
        try:
            storage = tensor.untyped_storage()
            origin = storage.data_ptr() if tensor.is_cpu and type(tensor) is plain_type else _origin(tensor, storage)
            first, size = tensor.storage_offset(), storage.nbytes()
        except (RuntimeError, NotImplementedError):  # it is sparse, or inside a transform
            origin = None
        if origin is None or (size and not origin):
            raise _without_memory(name, tensor)
    notes, element = storage.__dict__, dtype.size
    if BLOCKED_FORMAT in notes and (blocked := notes[BLOCKED_FORMAT]) and not is_logical:
        text = f"argument {name!r} is in the format {blocked}, and ascendcore does not lay memory out in it"
        raise Refusal(text, code="unsupported", hint=f"pass torch_npu.npu_format_cast({name}, torch_npu.Format.ND)")
    if origin % element:
        raise Refusal(f"argument {name!r} is not aligned", hint=f"pass {name}.clone()")
    address, stop = origin + first * element, size // element - first
    return Buffer(name, dtype, address, -first, stop, True, tensor, notes.get(ALLOCATED_AT))


def _is_dense_and_here(tensor: Any) -> bool:
    return (tensor.is_cpu or tensor.is_meta) and tensor.layout is sys.modules["torch"].strided


def _origin(tensor: Any, storage: Any) -> Any:
    """The address of the storage, or None. A subclass may claim to be on the CPU while its storage is not."""
    if not _is_dense_and_here(tensor):
        return None
    if tensor.is_meta:
        return _nowhere.address(storage)
    return storage.data_ptr() if storage.device.type == "cpu" else None if storage.nbytes() else 0


def _without_memory(name: str, tensor: Any) -> Refusal:
    if _is_dense_and_here(tensor):
        text = f"argument {name!r} has no memory of its own"
        return Refusal(text, hint="launch outside torch's tracing and transforms")
    text = f"argument {name!r} is not a dense tensor in CPU memory: it is {tensor.layout} on {tensor.device}"
    return Refusal(text, hint="allocate it on the CPU, or pass its .to_dense().cpu()")
