"""The state of the core that a kernel runs on: its pipe, and the modes that instructions obey."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import attrs

from ascendcore import ops
from ascendcore.chips import Chip
from ascendcore.diagnostics import Refusal
from ascendcore.dialects.asc.config import KernelType
from ascendcore.dialects.asc.objects import State
from ascendcore.dialects.asc.scalar import PlainValue, at_run_time
from ascendcore.frontend import Cell
from ascendcore.ir import DType, Value, Values, dtypes, region
from ascendcore.ir.dtypes import Space
from ascendcore.ops.instructions.handles import POSITIONS, space_named

T = TypeVar("T")

_current: contextvars.ContextVar["Core"] = contextvars.ContextVar("core")


class Mode(Generic[T]):
    """One of a few settings. It is known at compile time unless it was changed under run-time control flow."""

    def __init__(self, name: str, settings: Sequence[T]) -> None:
        self._settings = settings
        self._number: Cell[int | PlainValue] = Cell(0, name)
        self._used = {0}

    def set(self, setting: T) -> None:
        number = self._settings.index(setting)
        self._used.add(number)
        if isinstance(held := self._number.get(), PlainValue) or held != number:
            self._number.set(number)

    def obey(self, build: Callable[[T], object]) -> None:
        """Builds an instruction for each setting that the mode may have."""
        held = self._number.get()
        if not isinstance(held, PlainValue):
            build(self._settings[held])
            return

        def side(number: int) -> Values:
            build(self._settings[number])
            return ()

        for number in sorted(self._used):
            ops.branch((held == number).value, region(functools.partial(side, number)), region(tuple))

    def choose(self, options: Mapping[T, Values]) -> Values:
        """The option for the setting that the mode has."""
        held, chosen = at_run_time(self._number.get()), options[self._settings[0]]
        for number in sorted(self._used):
            pairs = zip(options[self._settings[number]], chosen, strict=True)
            chosen = tuple(ops.where((held == number).value, *pair) for pair in pairs)
        return chosen


ATOMIC_TYPES = (dtypes.float32, dtypes.float16, dtypes.int32, dtypes.int16, dtypes.int8)


@attrs.frozen
class Role:
    """The cores that a kernel is being traced for."""

    kind: str
    kernel_type: KernelType
    vector_cores: int = 1
    """In each block of the launch."""
    is_split: bool = False
    """Whether a block is one program with both kinds of core. If not, each core is a program, and any cube only serves
    the Matmul calls of its vector cores."""

    @property
    def programs_per_block(self) -> int:
        return 1 if self.is_split else self.vector_cores


@attrs.define
class Core:
    """Its registers start as constants, and become run-time values where control flow joins."""

    chip: Chip
    role: Role
    matmuls: int = 0
    """How many have been registered."""
    has_asked_its_kind: bool = False
    pipe: Cell[Any] = attrs.field(factory=lambda: Cell(None, "pipe"))
    counts: Mode[bool] = attrs.field(factory=lambda: Mode("mask_mode", (False, True)))
    mask: Cell[State | None] = attrs.field(factory=lambda: Cell(None, "mask"))
    """The low and the high word of the mask register, once `set_vector_mask` has made them matter."""
    pad_value: Cell[PlainValue | None] = attrs.field(factory=lambda: Cell(None, "pad_value"))
    atomic_function: Mode[str | None] = attrs.field(factory=lambda: Mode("atomic_mode", (None, "add", "min", "max")))
    atomic_type: Mode[DType] = attrs.field(factory=lambda: Mode("atomic_type", ATOMIC_TYPES))
    deq_scale: Cell[tuple[Any, ...]] = attrs.field(factory=lambda: Cell((0, 0.0, 0, 0), "deq_scale"))
    """The fields of a `dequant.Scale`."""
    has_cmp_mask: Cell[Any] = attrs.field(factory=lambda: Cell(False, "has_cmp_mask"))
    merged: Cell[tuple[Any, ...]] = attrs.field(factory=lambda: Cell((False, 0, 0, 0, 0), "merged"))
    """Whether the last merge could suspend, and how many pairs it took of each list."""
    hf32: Cell[tuple[Any, ...]] = attrs.field(factory=lambda: Cell((False, False), "hf32"))
    """Whether the mode is on, and whether ties go away from zero."""
    quant_word: Cell[tuple[Any, ...]] = attrs.field(factory=lambda: Cell((False, 0), "quant_word"))
    """Whether `set_fix_pipe_pre_quant_flag` has been called, and with what."""
    patches_are_plain: Cell[tuple[Any, ...]] = attrs.field(factory=lambda: Cell((True, True), "patches_are_plain"))
    """Whether `load_data` of an image has no boundary, and one repeat."""
    workspace: Cell[Any] = attrs.field(factory=lambda: Cell(None, "workspace"))
    address_types: dict[Value, DType] = attrs.field(factory=dict)
    """For the origin of each tensor that holds addresses, what they point at."""

    @property
    def banks(self) -> int:
        """How many cores of a program have memories of their own."""
        return 1 + self.role.vector_cores if self.role.is_split else 1

    def space(self, position: str) -> Space:
        name = POSITIONS[position]
        return space_named(name, self.chip, self.banks if name == "UB" else 1)


@contextlib.contextmanager
def running_on(core: Core) -> Iterator[Core]:
    token = _current.set(core)
    try:
        yield core
    finally:
        _current.reset(token)


def core() -> Core:
    if (found := _current.get(None)) is None:
        raise Refusal("this can only be called inside a kernel that is marked with asc.jit")
    return found
