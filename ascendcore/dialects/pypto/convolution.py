"""`pypto.conv`, as a product of the weights and the input's patches."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.dialects.pypto import arrays, device_rules, sizes, types
from ascendcore.dialects.pypto.arrays import Array, require_array
from ascendcore.dialects.pypto.elementwise import OPERATIONS as ELEMENTWISE
from ascendcore.dialects.pypto.elementwise import cast_to
from ascendcore.dialects.pypto.linalg import product
from ascendcore.dialects.pypto.options import without_vector_tiles
from ascendcore.dialects.pypto.shape import fillpad, reshape
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.dialects.pypto.symbolic import size
from ascendcore.ir import dtypes

_FLOATS = (dtypes.float16, dtypes.bfloat16, dtypes.float32)
_EXTENSIONS = ("bias_tensor", "relu_type", "scale", "scale_tensor")


@attrs.frozen
class _Axis:
    """How the weights slide along one axis of the image."""

    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    def outputs(self, extent: Any) -> Any:
        return size(
            (extent + self.before + self.after - self.dilation * (self.taps - 1) - 1 + self.stride) // self.stride
        )


def _axes(weight: Array, strides: Sequence[int], paddings: Sequence[int], dilations: Sequence[int]) -> list[_Axis]:
    rank = weight.rank - 2
    for what, given, count, least in (
        ("strides", strides, rank, 1),
        ("dilations", dilations, rank, 1),
        ("paddings", paddings, 2 * rank, 0),
    ):
        is_right = len(given) == count and all(isinstance(each, int) and each >= least for each in given)
        require(is_right, f"{what} must be {count} integers of at least {least}, not {given!r}")
    fields = zip(map(int, weight.shape[2:]), strides, dilations, paddings[::2], paddings[1::2], strict=True)
    return [_Axis(*each) for each in fields]


def _patches(input: Array, axes: Sequence[_Axis], outputs: Sizes) -> Array:
    """`[batch, channels, *taps, *outputs]`, with 0 outside the input's valid part."""
    spatial = (size(extent + axis.before + axis.after) for extent, axis in zip(input.shape[2:], axes, strict=True))
    padded = arrays.empty(input.dtype, (*input.shape[:2], *spatial), is_zeroed=True)
    arrays.write(padded, (0, 0, *(axis.before for axis in axes)), input)
    shape = (*input.shape[:2], *(axis.taps for axis in axes), *outputs)
    moves = [{0: 1}, {1: 1}, *({2 + k: axis.dilation, 2 + len(axes) + k: axis.stride} for k, axis in enumerate(axes))]
    return arrays.strided(
        padded, shape, shape, tuple(tuple(move.get(k, 0) for k in range(len(shape))) for move in moves)
    )


def conv(
    input_conv: Array, weight: Array, out_dtype: object, strides: Sequence[int], paddings: Sequence[int],
    dilations: Sequence[int], *, groups: int = 1, transposed: bool = False, output_paddings: object = None,
    extend_params: Mapping[str, Any] | None = None,
) -> Array:  # fmt: skip
    input, extras, dtype = require_array(input_conv), extend_params or {}, types.in_ir(out_dtype)
    for name in extras.keys() - _EXTENSIONS:
        raise Refusal(unknown_name("key of extend_params", name, _EXTENSIONS))
    require(
        not (transposed or extras.get("scale") or extras.get("scale_tensor")), "conv cannot be transposed or scaled"
    )
    require(require_array(weight).rank == input.rank in (3, 4, 5), f"conv cannot slide {weight} over {input}")
    require(input.dtype is weight.dtype is dtype in _FLOATS, f"conv takes and gives one of {_FLOATS}")
    require(isinstance(groups, int) and groups > 0, f"groups must be at least 1, not {groups!r}")
    (batch, channels), filters = input.shape[:2], weight.shape[0]
    sizes.require_same(channels, size(weight.shape[1] * groups), "the input has {} channels, and the weights take {}")
    sizes.demand(filters % groups == 0, "compile", f"{{}} filters cannot be split into {groups} groups", filters)
    axes = _axes(weight, strides, paddings, dilations)
    outputs, live = ([*map(_Axis.outputs, axes, each[2:])] for each in (input.shape, input.valid))
    sizes.demand(sizes.least(*outputs) > 0, "compile", f"the weights {weight} are larger than the padded input {input}")
    device_rules.check_conv_tiles()
    with without_vector_tiles():  # the cube unit does all of this
        depth, places = sizes.product(weight.shape[1:]), sizes.product(outputs)
        columns = reshape(_patches(input, axes, tuple(outputs)), [batch, groups, depth, places])
        rows = reshape(fillpad(weight), [1, groups, size(filters // groups), depth])
        valid = (input.valid[0], weight.valid[0], *map(sizes.clamped, live, outputs))
        result = arrays.reshaped(product(rows, columns, tiling=()), (batch, filters, *outputs), valid)
        if (bias := extras.get("bias_tensor")) is not None:
            column = reshape(cast_to(require_array(bias, "the bias"), result.dtype), [filters, *[1] * len(axes)])
            result = ELEMENTWISE["add"](result, column)
        is_rectified = extras.get("relu_type") is types.ConvReLuType.RELU
        return cast_to(ELEMENTWISE["relu"](result) if is_rectified else result, dtype)


OPERATIONS = {"conv": conv}
