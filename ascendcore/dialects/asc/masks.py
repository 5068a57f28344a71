"""The three ways to say which lanes an instruction works on, and the mask register behind them."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.enums import MaskMode, name_in
from ascendcore.dialects.asc.objects import State
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.scalar import integer, integers
from ascendcore.dialects.asc.types import DataType, element_type
from ascendcore.ir import Value, Values, dtypes
from ascendcore.ops import instructions
from ascendcore.ops.instructions import Form
from ascendcore.ops.instructions.numbers import in_range
from ascendcore.ops.instructions.repeats import lanes_in_repeat

__all__ = ["reset_mask", "set_mask_count", "set_mask_norm", "set_vector_mask"]

T = TypeVar("T")
Build: TypeAlias = Callable[[Form, Values], object]
"""Builds an instruction, given its operands `form` and `lanes`."""

_WORD_BITS = 64


def _word(given: object) -> Value:
    return integer(given, dtypes.uint64)


def _all_lanes() -> Values:
    return (_word(dtypes.uint64.max),) * 2


def _first_lanes(length: Value) -> Values:
    counts = length, ops.apply("max", ops.apply("sub", length, _WORD_BITS), 0)
    unsigned = (ops.cast(count, dtypes.uint64) for count in counts)
    return tuple(
        ops.where(ops.apply("ge", n, _WORD_BITS), _all_lanes()[0], ops.apply("sub", ops.apply("shl", 1, n), 1))
        for n in unsigned
    )


def _leave(words: Callable[[], Values]) -> None:
    """An instruction that sets the mask leaves it set."""
    if isinstance(core().mask.peek(), State):
        core().mask.set(State(words()))


def follow_mask(is_set_mask: object) -> None:
    """Before an instruction whose mask a later one is likely to take. Most kernels need no track of that register."""
    if is_set_mask:
        core().mask.set(State(_all_lanes()))


def by_count(count: object, build: Callable[[Form, Values], T]) -> T:
    result = build(Form.COUNT, integers(count))
    core().counts.set(False)
    _leave(_all_lanes)
    return result


def by_mask(mask: object, repeat_times: object, is_set_mask: object, build: Build) -> None:
    repeats, mode = integer(repeat_times), core().counts
    if not is_set_mask:
        words, forms = _preset(), (Form.PRESET_BITS, Form.PRESET_COUNTER)
    elif isinstance(mask, list | tuple):
        require(1 <= len(mask) <= 2, f"a mask of bits has one or two words, not {len(mask)}")
        words, forms = (*map(_word, mask), _word(0))[:2], (Form.BITS, Form.COUNTER)
        _leave(lambda: words)
    else:
        length = integer(mask)
        mode.obey(lambda counts: build(Form.COUNTER if counts else Form.LENGTH, (length, repeats)))
        as_count = ops.cast(length, dtypes.uint64), _word(0)
        _leave(lambda: mode.choose({True: as_count, False: _first_lanes(length)}))
        return
    count = ops.cast(words[0], dtypes.int64)
    mode.obey(lambda counts: build(forms[counts], (count, repeats) if counts else (*words, repeats)))


def _preset() -> Values:
    if (state := core().mask.get()) is None:
        text = "with is_set_mask=False this takes whatever mask an earlier instruction left"
        raise Refusal(text, code="unsupported", hint="call asc.set_vector_mask first")
    return state.values


def _set_length(length: object, *, dtype: DataType, mode: object) -> None:
    counts, element, given = name_in(MaskMode, mode) == "COUNTER", element_type(dtype), integer(length)
    instructions.set_vector_mask(element, counts, (given,))
    if not counts:
        in_range(f"the mask, for {element},", given, 1, lanes_in_repeat(element))
    core().mask.set(State((ops.cast(given, dtypes.uint64), _word(0)) if counts else _first_lanes(given)))


def _set_words(mask_high: object, mask_low: object, *, dtype: DataType, mode: object) -> None:
    words = _word(mask_high), _word(mask_low)
    instructions.set_vector_mask(element_type(dtype), name_in(MaskMode, mode) == "COUNTER", words)
    core().mask.set(State(words[::-1]))


set_vector_mask = overloaded("set_vector_mask", _set_length, _set_words)


def reset_mask() -> None:
    instructions.set_vector_mask(None, False, ())
    core().mask.set(State(_all_lanes()))


def _set_mode(*, counts: bool) -> None:
    instructions.set_mask_mode(counts)
    core().counts.set(counts)


def set_mask_count() -> None:
    _set_mode(counts=True)


def set_mask_norm() -> None:
    _set_mode(counts=False)
