"""Every path under which Triton-Ascend's names can be imported. Its versions differ, so all are offered at once."""

import functools

import attrs

from ascendcore.dialects.modules import OPEN, ModuleContents, from_package

_ours = functools.partial(from_package, __package__)


_EXTENSION = "indexing gather conversion extra_math hints sync"
_MLIR = """
    IteratorType affine_binary_op_expr affine_constant_expr affine_dim_expr affine_expr affine_map affine_symbol_expr
    AffineBinaryOpExpr AffineConstantExpr AffineDimExpr AffineExpr AffineMap AffineSymbolExpr
"""
_LANGUAGE_SOURCES = f"""
    types tensor creation shape elementwise math reduce scan linalg memory blocks descriptors atomics control random
    debug compile_time {_EXTENSION}
"""
_LANGUAGE_NOT_BUILT = """
    bitonic_merge constexpr_type extern extern_elementwise function_type index_select inline_asm_elementwise
    map_elementwise nv_tma_desc_type pi32_t str_to_ty tensor_descriptor_type tuple_type
"""
_INTERNALS = """
    TRITON_BUILTIN _aggregate _tensor_member_fn base_type base_value binary_op_type_legalization builtin check_bit_width
    dispatch is_builtin must_use_result slice_type sort_impl tensor_descriptor_base tensor_descriptor_base_type
"""
_CORE = _ours(_LANGUAGE_SOURCES, _LANGUAGE_NOT_BUILT + _INTERNALS)
_LIBDEVICE_SOURCES = f"math libdevice {_EXTENSION}"
_LIBDEVICE = _ours(_LIBDEVICE_SOURCES)
_ROUNDED = """
    add double2float double2int double2ll double2uint double2ull float2int float2ll float2uint float2ull fma int2float
    ll2double ll2float mul rcp sub uint2float ull2double ull2float
"""
_GENERIC_LIBDEVICE = (
    " ".join(f"{name}_{mode}" for name in _ROUNDED.split() for mode in ("rd", "rn", "ru", "rz"))
    + """
    brev byte_perm clz cospi cyl_bessel_i1 div_rd div_ru double2hiint double2loint double_as_longlong erfc erfcinv erfcx
    exp10 fast_exp10f fdim ffs float_as_uint hadd hiloint2double int2double_rn j0 j1 jn llround logb longlong_as_double
    mul24 mulhi norm3d norm4d normcdf normcdfinv popc rcbrt rcp64h remainder rhadd rhypot rnorm3d rnorm4d rsqrt_rn sad
    saturatef scalbn sinpi sqrt_rd sqrt_ru sqrt_rz uint2double_rn uint_as_float y0 y1 yn
"""
)
_COMPILER = _ours(
    "errors jit cache",
    "ASTSource AsmDict AttrsDescriptor IRSource LazyDict compile get_cache_key make_backend max_shared_mem",
)
_TENSORS = "MockTensor TensorWrapper reinterpret"
_TUNERS = """
    BaseAutotuner CubeAutotuner MixcvAutotuner VectorAutotuner get_autotune_cube_config get_autotune_cv_config
    get_autotune_vector_config
"""
_JIT = """
    BoundConstexprFunction ConstexprFunction DependenciesFinder JITCallable JitFunctionInfo KernelParam
    compute_cache_key create_function_from_signature create_specialize_impl get_full_name get_jit_fn_file_line
    mangle_type serialize_specialization_data type_canonicalisation_dict
"""
_ASCEND_UTILS = """
    convert_dtype_to_numpy convert_sigtype_to_int convert_torch_dtype_to_numpy downgrade_llir force_disable_ffts
    get_backend_func get_logger is_ffts_supported triton_enable_libdevice_simt triton_support_ffts
"""
_TESTING = """
    Mark cuda_memcheck do_bench_cudagraph do_bench_npu get_dram_gbps get_max_simd_tflops get_max_tensorcore_tflops
    nvsmi set_gpu_clock
"""
_OPEN = {
    "triton": "_C _filecheck _internal_testing _utils experimental knobs triton_patch",
    "triton.backends": "driver",
    "triton.backends.ascend": "backend_register compiler cpu_driver remote_driver",
    "triton.backends.ascend.runtime": "autoparser tile_generator utils",
    "triton.compiler": "code_generator make_launcher",
    "triton.extension.buffer.language": "builder semantic",
    "triton.language": "_utils semantic target_info",
    "triton.language.extra.cann.extension": "_utils builder builtin_custom_ops code_generator dispatch semantic",
    "triton.language.extra.kernels": "gather",
    "triton.runtime": """
        _allocation _async_compile ascend_interpreter autoparser autotiling_tuner build cache code_cache interpreter
        tile_generator utils
    """,
    "triton.tools": "build_extern compile disasm experimental_descriptor link mxfp ragged_tma",
}
"""The submodules of which nothing is built."""

_BUFFERS = _ours("onchip builtin")
_CANN = _ours(f"{_EXTENSION} custom builtin extension", _MLIR)
_CANN_FILES = "aux_ops core math_ops mem_ops vec_ops"

MODULES: dict[str, ModuleContents] = {
    "triton": _ours(
        "jit autotune errors host", f"AsyncCompileMode FutureKernel InterpreterError compile must_use_result {_TENSORS}"
    ),
    "triton.backends": _ours("backends", "BaseBackend DriverBase"),
    "triton.backends.ascend": _ours("", "do_bench_npu"),
    "triton.backends.ascend.driver": _ours("driver", "NPULauncher make_launcher ty_to_cpp"),
    "triton.backends.ascend.runtime": _ours(),
    "triton.backends.ascend.runtime.autotuner": _ours("autotune", "AutoTilingTuner"),
    "triton.backends.ascend.testing": _ours("", "do_bench_npu"),
    "triton.backends.ascend.utils": _ours("driver", _ASCEND_UTILS),
    "triton.backends.compiler": _ours("driver", "AttrsDescriptor BaseBackend Language register_descriptor"),
    "triton.compiler": _COMPILER,
    "triton.compiler.compiler": _COMPILER,
    "triton.compiler.errors": _ours("errors"),
    "triton.errors": _ours("errors"),
    # Gluon's kernels are decorated at import, also where they never run. Its language is not built.
    "triton.experimental.gluon": attrs.evolve(_ours("jit"), is_open=True),
    "triton.extension": _ours(),
    "triton.extension.buffer": _ours(),
    "triton.extension.buffer.language": _BUFFERS,
    "triton.extension.buffer.language.core": _BUFFERS,
    "triton.language": _ours(_LANGUAGE_SOURCES, _LANGUAGE_NOT_BUILT),
    "triton.language.core": _CORE,
    "triton.language.extra": _ours(),
    "triton.language.extra.ascend": _ours(),
    "triton.language.extra.ascend.libdevice": _LIBDEVICE,
    "triton.language.extra.cann": _ours(),
    "triton.language.extra.cann.extension": _CANN,
    **{f"triton.language.extra.cann.extension.{name}": _CANN for name in _CANN_FILES.split()},
    "triton.language.extra.cann.libdevice": _LIBDEVICE,
    "triton.language.extra.kernels": _ours("", "gather_2d_simd"),
    "triton.language.extra.libdevice": attrs.evolve(
        _ours(_LIBDEVICE_SOURCES, _GENERIC_LIBDEVICE), reason="is not in the device's own libdevice"
    ),
    "triton.language.math": _LIBDEVICE,
    "triton.language.random": _ours("random"),
    "triton.language.standard": _CORE,
    "triton.runtime": _ours(
        "jit autotune errors", f"InterpreterError RedisRemoteCacheBackend RemoteCacheBackend {_TENSORS}"
    ),
    "triton.runtime.autotuner": _ours("autotune errors", _TUNERS),
    "triton.runtime.driver": _ours("driver", "DriverConfig LazyProxy"),
    "triton.runtime.errors": _ours("errors", "InterpreterError PTXASError"),
    "triton.runtime.jit": _ours("jit", _JIT + _TENSORS),
    "triton.runtime.libentry": _ours("libentry", "LibEntry LibTuner"),
    "triton.testing": _ours("testing", _TESTING),
    "triton.tools": _ours(),
    "triton.tools.get_ascend_devices": _ours("target", "check_npu_smi_device get_ascend_devices"),
    "triton.tools.tensor_descriptor": _ours("", "TensorDescriptor"),
    **{f"{package}.{name}": OPEN for package, names in _OPEN.items() for name in names.split()},
}
