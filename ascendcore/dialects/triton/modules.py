"""Every path under which Triton-Ascend's names can be imported. Its versions differ, so all are offered at once."""

import functools

from ascendcore.dialects.modules import StandIn, from_package

_ours = functools.partial(from_package, __package__)


_EXTENSION = "indexing gather conversion extra_math hints sync"
_MLIR = """
    IteratorType affine_binary_op_expr affine_constant_expr affine_dim_expr affine_expr affine_map affine_symbol_expr
    AffineBinaryOpExpr AffineConstantExpr AffineDimExpr AffineExpr AffineMap AffineSymbolExpr
"""
_LANGUAGE = _ours(
    "types tensor creation shape elementwise math reduce scan linalg memory blocks descriptors atomics control "
    f"random debug compile_time {_EXTENSION}",
    "bitonic_merge extern extern_elementwise index_select inline_asm_elementwise map_elementwise",
)
_LIBDEVICE = _ours(f"math libdevice special {_EXTENSION}")
_COMPILER = _ours("errors jit cache", "ASTSource compile")

MODULES: dict[str, StandIn] = {
    "triton": _ours("jit autotune errors host", "compile reinterpret"),
    "triton.backends": _ours(),
    "triton.backends.ascend": _ours(),
    "triton.backends.ascend.driver": _ours("driver"),
    "triton.backends.ascend.runtime": _ours(),
    "triton.backends.ascend.runtime.autotuner": _ours("autotune", "AutoTilingTuner"),
    "triton.backends.ascend.testing": _ours("", "do_bench_npu"),
    "triton.backends.ascend.utils": _ours("driver"),
    "triton.backends.compiler": _ours("driver"),
    "triton.compiler": _COMPILER,
    "triton.compiler.compiler": _COMPILER,
    "triton.compiler.errors": _ours("errors"),
    "triton.errors": _ours("errors"),
    "triton.extension": _ours(),
    "triton.extension.buffer": _ours(),
    "triton.extension.buffer.language": _ours("onchip builtin"),
    "triton.language": _LANGUAGE,
    "triton.language.core": _LANGUAGE,
    "triton.language.extra": _ours(),
    "triton.language.extra.ascend": _ours(),
    "triton.language.extra.ascend.libdevice": _LIBDEVICE,
    "triton.language.extra.cann": _ours(),
    "triton.language.extra.cann.extension": _ours(f"{_EXTENSION} custom builtin extension", _MLIR),
    "triton.language.extra.cann.libdevice": _LIBDEVICE,
    "triton.language.extra.kernels": _ours("", "gather_2d_simd"),
    "triton.language.extra.libdevice": _LIBDEVICE,
    "triton.language.math": _LIBDEVICE,
    "triton.language.random": _ours("random"),
    "triton.language.standard": _LANGUAGE,
    "triton.runtime": _ours("jit autotune errors"),
    "triton.runtime.autotuner": _ours("autotune errors"),
    "triton.runtime.driver": _ours("driver"),
    "triton.runtime.errors": _ours("errors"),
    "triton.runtime.jit": _ours("jit"),
    "triton.runtime.libentry": _ours("libentry"),
    "triton.testing": _ours("testing", "do_bench_cudagraph"),
    "triton.tools": _ours(),
    "triton.tools.get_ascend_devices": _ours("target"),
    "triton.tools.tensor_descriptor": _ours("", "TensorDescriptor"),
}
