"""Every path under which Triton-Ascend's names can be imported. Its versions differ, so all are offered at once."""

from ascendcore.dialects.modules import StandIn


def _ours(names: str, not_built: str = "") -> StandIn:
    return StandIn(tuple(f"{__package__}.{name}" for name in names.split()), not_built)


_EXTENSION = "indexing gather conversion"
_EXTENSION_NOT_BUILT = """
    compile_hint multibuffer parallel scope sort sub_vec_id sub_vec_num sync_block_all sync_block_set sync_block_wait
    gather_out_to_ub scatter_ub_to_out index_put copy copy_from_ub_to_l1 fixpipe custom register_custom_op
    debug_barrier atan2 isfinited finitef
    atomic_add atomic_and atomic_cas atomic_max atomic_min atomic_or atomic_xchg atomic_xor
"""

_LANGUAGE = _ours(
    f"types tensor creation shape elementwise math reduce linalg memory control {_EXTENSION}",
    _EXTENSION_NOT_BUILT
    + """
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
_LIBDEVICE = _ours(f"math {_EXTENSION}", _LIBDEVICE_NOT_BUILT + _EXTENSION_NOT_BUILT)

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
    "triton.language.extra.cann.extension": _ours(_EXTENSION, _EXTENSION_NOT_BUILT),
    "triton.runtime": _ours("jit"),
    "triton.runtime.jit": _ours("jit"),
    "triton.compiler": _ours("host"),
    "triton.compiler.errors": _ours("host"),
    # torch imports these as soon as it finds a `triton`.
    "triton.compiler.compiler": StandIn(),
    "triton.backends": StandIn(),
    "triton.backends.compiler": StandIn(),
}
