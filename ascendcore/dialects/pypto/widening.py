"""The operations that the device does in float32 though their tensors are narrower.

PyPTO's compiler puts casts around them, in its pass `AutoCast`, and then drops those that undo each other. So in a
chain of such operations only the last result is rounded.
"""

from collections.abc import Callable
from typing import Any

from ascendcore import config
from ascendcore.dialects.pypto.arrays import Array
from ascendcore.dialects.pypto.elementwise import cast_to
from ascendcore.dialects.pypto.options import without_vector_tiles
from ascendcore.dialects.pypto.scope import scope
from ascendcore.ir import dtypes
from ascendcore.ir.builder import current

_SUMS = "add sub mul neg"
_BFLOAT16 = "div exp sqrt rsqrt reciprocal relu abs sign fmod remainder lrelu prelu expand_exp_dif sum prod amax amin"
_WIDENED = {
    (dtypes.float16, True): _SUMS.split(),
    (dtypes.float16, False): f"{_SUMS} fmod".split(),
    (dtypes.bfloat16, True): f"{_SUMS} {_BFLOAT16}".split(),
    (dtypes.bfloat16, False): f"{_SUMS} {_BFLOAT16} maximum minimum clip where triu tril copysign sinh cosh".split(),
}
"""By type, and by whether the chip is an A5."""


def call(name: str, fn: Callable[..., Any], positional: list[Any], named: dict[str, Any]) -> Any:
    """Builds the operation `name`, in float32 if the device would."""
    kinds = {each.dtype for each in (*positional, *named.values()) if isinstance(each, Array)} - {dtypes.bool_}
    if len(kinds) != 1 or name not in _WIDENED.get((narrow := kinds.pop(), config.settings().chip.family == "A5"), ()):
        return fn(*positional, **named)

    def widened(thing: object) -> object:
        if not (isinstance(thing, Array) and thing.dtype is narrow):
            return thing
        home, exact = scope().unrounded.get(thing.value, (None, None))
        return exact if home is current().open_region else cast_to(thing, dtypes.float32)

    with without_vector_tiles():  # the compiler's own casts are no steps of the kernel
        positional, named = list(map(widened, positional)), {key: widened(each) for key, each in named.items()}
    exact = fn(*positional, **named)
    with without_vector_tiles():
        result = cast_to(exact, narrow)
    scope().unrounded[result.value] = current().open_region, exact
    return result
