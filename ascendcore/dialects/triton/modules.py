"""Every path under which Triton-Ascend's names can be imported. Its versions differ, so all are offered at once."""

from ascendcore.dialects.modules import StandIn


def _ours(names: str, not_built: str = "") -> StandIn:
    return StandIn(tuple(f"{__package__}.{name}" for name in names.split()), not_built)


_EXTENSION = "indexing gather conversion extra_math hints sync"
_MLIR = """
    IteratorType affine_binary_op_expr affine_constant_expr affine_dim_expr affine_expr affine_map affine_symbol_expr
    AffineBinaryOpExpr AffineConstantExpr AffineDimExpr AffineExpr AffineMap AffineSymbolExpr
"""

_LANGUAGE = _ours(
    f"types tensor creation shape elementwise math reduce linalg memory atomics control {_EXTENSION}",
    """
    advance associative_scan bitonic_merge cumprod cumsum device_print dot_scaled gather histogram index_select
    inline_asm_elementwise load_tensor_descriptor make_block_ptr make_tensor_descriptor map_elementwise
    pair_uniform_to_normal philox philox_impl rand rand4x randint randint4x randn randn4x store_tensor_descriptor topk
    uint_to_uniform_float
    """,
)

_LIBDEVICE_NOT_BUILT = """
    acos acosh asin asinh atan atanh copysign cosh cyl_bessel_i0 div_rz erfinv expm1 fast_dividef fast_expf
    float_as_int fmod gamma hypot ilogb isinf isnan ldexp lgamma log10 log1p nearbyint nextafter pow reciprocal relu
    rint round set_element signbit sinh tan trunc
"""
_LIBDEVICE = _ours(f"math {_EXTENSION}", _LIBDEVICE_NOT_BUILT)

MODULES: dict[str, StandIn] = {
    "triton": _ours("jit host", "autotune heuristics Config compile"),
    "triton.language": _LANGUAGE,
    "triton.language.core": _LANGUAGE,
    "triton.language.standard": _LANGUAGE,
    "triton.language.math": _LIBDEVICE,
    "triton.language.extra": StandIn(),
    "triton.language.extra.libdevice": _LIBDEVICE,
    "triton.language.extra.ascend": StandIn(),
    "triton.language.extra.ascend.libdevice": _LIBDEVICE,
    "triton.language.extra.cann": StandIn(),
    "triton.language.extra.cann.libdevice": _LIBDEVICE,
    "triton.language.extra.cann.extension": _ours(f"{_EXTENSION} custom extension", _MLIR),
    "triton.extension": StandIn(),
    "triton.extension.buffer": StandIn(),
    "triton.extension.buffer.language": _ours("onchip"),
    "triton.runtime": _ours("jit"),
    "triton.runtime.jit": _ours("jit"),
    "triton.compiler": _ours("host"),
    "triton.compiler.errors": _ours("host"),
    # torch imports these as soon as it finds a `triton`.
    "triton.compiler.compiler": StandIn(),
    "triton.backends": StandIn(),
    "triton.backends.compiler": StandIn(),
}
