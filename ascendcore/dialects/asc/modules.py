"""Every path under which PyAsc's names can be imported."""

import functools

from ascendcore.dialects.modules import ModuleContents, from_package

_ours = functools.partial(from_package, __package__)


_CORE = "types enums scalar control arrays tensors params"
_CORE_NOT_BUILT = """
    AippChannelPaddingParams AippColorSpaceConvParams AippDataTypeConvParams AippInputFormat AippPaddingParams
    AippParams AippSingleLineParams AippSwapParams AtomicDtype AtomicOp BlockMode CO2Layout CheckLocalMemoryIAParam
    DataCopyCO12DstParams DataCopyEnhancedParams DeqScale FixpipeConfig FixpipeParamsV220 InitConstValueParams
    LoadData2DParams LoadData2DParamsV2 LoadData2dTransposeParams LoadData2dTransposeParamsV2 LoadData3DParamsV1
    LoadData3DParamsV2 LoadData3DParamsV2Pro LoadDataRepeatParam LoadImageToLocalParams MmadParams MrgSort4Info
    MrgSortSrcList Nd2NzParams Nz2NdParamsFull QuantModes SliceInfo VdeqInfo inline pad_t
"""
_BASIC = "system bits sync masks copies vector selection reduce gather transpose lists"
_BASIC_NOT_BUILT = """
    add_deq_relu bilinear_interpolation cast_deq check_local_memory_ia data_cache_preload dump_acc_chk_point fixpipe
    get_arch_version get_cmp_mask get_gather_mask_remain_count get_hccl_context get_icache_preload_status
    get_mrg_sort_result get_program_counter get_sort_len get_sort_offset get_store_atomic_config get_sys_workspace
    get_system_cycle ib_set ib_wait icache_preload init_const_value init_soc_state load_data load_data_with_sparse
    load_data_with_transpose load_image_to_local metrics_prof_start metrics_prof_stop mmad mmad_with_sparse mrg_sort
    mrg_sort4 notify_next_block print_time_stamp proposal_concat proposal_extract rp_sort16 set_aipp_functions
    set_cmp_mask set_deq_scale set_fix_pipe_pre_quant_flag set_hccl_context set_hf32_mode set_hf32_trans_mode
    set_load_data_boundary set_load_data_padding_value set_load_data_repeat set_mm_layout_transform
    set_store_atomic_config set_sys_workspace sort sort32 wait_pre_block
"""
_LANGUAGE, _LANGUAGE_NOT_BUILT = f"{_CORE} {_BASIC} queues", f"{_CORE_NOT_BUILT} {_BASIC_NOT_BUILT} TBufPool"

_PARTS = {
    "core": _ours(f"{_CORE} system", _CORE_NOT_BUILT),
    "basic": _ours(_BASIC, _BASIC_NOT_BUILT),
    "fwk": _ours("queues", "TBufPool"),
    "adv": _ours(
        "advanced matmul matmul_types",
        """
        MatmulApiStaticTiling RmsNormTiling axpy concat digamma extract lgamma rmsnorm
        """,
    ),
}
_CORE_FILES = {"constexpr": "types", "dtype": "types", "ir_value": "scalar tensors", "struct": "structs"}
_FILES = {
    "core": "enums memory_allocator ops properties tensor types utils",
    "basic": """
        block_sync cache common list_tensor scalar set_atomic sys_var vec_binary vec_binary_scalar vec_brcb vec_cmpsel
        vec_duplicate vec_gather vec_gather_mask vec_reduce vec_scatter vec_ternary_scalar vec_transpose vec_unary
        vec_vconv
    """,
    "fwk": "tpipe",
    "adv": "activation math matmul normalization quantization tiling types",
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
    "asc.runtime.jit": _ours("jit", "MockTensor MockValue"),
}
