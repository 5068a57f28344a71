"""Every path under which PyAsc's names can be imported."""

import functools

from ascendcore.dialects.modules import ModuleContents, from_package

_ours = functools.partial(from_package, __package__)


_CORE = "types enums scalar control arrays tensors params cube_params"
_CORE_NOT_BUILT = """
    AippChannelPaddingParams AippColorSpaceConvParams AippDataTypeConvParams AippInputFormat AippPaddingParams
    AippParams AippSingleLineParams AippSwapParams AtomicDtype AtomicOp CheckLocalMemoryIAParam LoadData2DParamsV2
    LoadData2dTransposeParamsV2 LoadData3DParamsV1 LoadData3DParamsV2Pro LoadImageToLocalParams inline
"""
_BASIC = "system bits sync masks atomics copies cube vector dequant selection reduce sorts gather transpose lists"
_BASIC_NOT_BUILT = """
    check_local_memory_ia get_arch_version get_gather_mask_remain_count get_hccl_context get_program_counter
    get_store_atomic_config get_system_cycle load_image_to_local mrg_sort4 proposal_concat proposal_extract rp_sort16
    set_aipp_functions set_hccl_context set_store_atomic_config
"""
_LANGUAGE, _LANGUAGE_NOT_BUILT = f"{_CORE} {_BASIC} queues", f"{_CORE_NOT_BUILT} {_BASIC_NOT_BUILT}"

_PARTS = {
    "core": _ours(f"{_CORE} system dequant sorts", _CORE_NOT_BUILT),
    "basic": _ours(_BASIC, _BASIC_NOT_BUILT),
    "fwk": _ours("queues"),
    "adv": _ours("advanced matmul matmul_types", "MatmulApiStaticTiling"),
}
_CORE_FILES = {"constexpr": "types", "dtype": "types", "ir_value": "scalar tensors", "struct": "structs"}
_FILES = {
    "core": "enums memory_allocator ops properties tensor types utils",
    "basic": """
        block_sync cache common list_tensor mm proposal scalar set_atomic sys_var vec_binary vec_binary_scalar vec_brcb
        vec_cmpsel vec_duplicate vec_gather vec_gather_mask vec_reduce vec_scatter vec_ternary_scalar vec_transpose
        vec_unary vec_vconv
    """,
    "fwk": "tpipe",
    "adv": "activation math matmul normalization quantization sort tiling types",
}
"""The modules that stand for their whole package."""

MODULES: dict[str, ModuleContents] = {
    "asc": _ours(f"{_LANGUAGE} jit", f"{_LANGUAGE_NOT_BUILT} CodegenOptions CompileOptions LaunchOptions"),
    "asc.language": _ours(_LANGUAGE, _LANGUAGE_NOT_BUILT),
    **{f"{parent}.{name}": part for parent in ("asc", "asc.language") for name, part in _PARTS.items()},
    **{f"asc.language.{part}.{name}": _PARTS[part] for part, names in _FILES.items() for name in names.split()},
    **{f"asc.language.core.{name}": _ours(sources) for name, sources in _CORE_FILES.items()},
    "asc.lib": _ours(),
    "asc.lib.host": _ours("host_tiling"),
    "asc.lib.runtime": _ours(
        "host",
        """
        CoreType DeviceInfoType DeviceModuleType Function Kernel Memory MemorySizes MsprofTaskType
        ProfilingCommandHandle acl_finalize acl_init c2c_ctrl_addr call_print_interface check_device_handle
        copy_data_from_device copy_data_to_device current_tick device_info free free_mem is_model launch_kernel
        magic_elf_value malloc memcpy msprof_task_type npu_utils register_device_binary_kernel register_function
        set_pro_switch unregister_device_binary_kernel
        """,
    ),
    "asc.runtime": _ours(),
    "asc.runtime.config": _ours("config"),
    "asc.runtime.jit": _ours("jit mocks", "MockValue"),
}
