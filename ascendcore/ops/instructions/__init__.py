"""The instructions of one core, as Ascend C has them. Each has a default made of loads and stores."""

from ascendcore.ops.instructions.advanced import RMS_NORM_FIELDS, math_function, quant, rms_norm, scaled_add, softmax
from ascendcore.ops.instructions.copies import data_copy, data_copy_pad
from ascendcore.ops.instructions.cores import (
    block_flag,
    block_turn,
    core_fact,
    cross_core_set_flag,
    cross_core_wait_flag,
)
from ascendcore.ops.instructions.cube import copy_accumulator, mmad
from ascendcore.ops.instructions.dequant import dequantize, set_deq_table
from ascendcore.ops.instructions.fractals import (
    copy_nd_to_nz,
    copy_nz_to_nd,
    fill_blocks,
    load_fractals,
    load_patches,
    load_sparse,
)
from ascendcore.ops.instructions.gather import bilinear_interpolation, brcb, gather, gatherb, scatter
from ascendcore.ops.instructions.handles import BLOCK_BYTES, MAX_BYTES, LocalView, element, is_local, memory_of, view_of
from ascendcore.ops.instructions.lists import (
    Descriptor,
    descriptor_check,
    list_tensor_desc,
    list_tensor_desc_get_data_ptr,
    list_tensor_desc_get_desc,
    list_tensor_desc_get_size,
    list_tensor_desc_init,
    tensor_desc,
    tensor_desc_get_data_obj,
    tensor_desc_get_data_ptr,
    tensor_desc_get_dim,
    tensor_desc_get_index,
    tensor_desc_get_shape,
    tensor_desc_set_shape_addr,
)
from ascendcore.ops.instructions.matmul_products import (
    matmul_all,
    matmul_batch,
    matmul_block,
    matmul_count_blocks,
    matmul_fetch,
    matmul_fetch_batch,
)
from ascendcore.ops.instructions.matmul_state import matmul, matmul_blank, matmul_call, matmul_init
from ascendcore.ops.instructions.pools import init_pool, pool, pool_reset
from ascendcore.ops.instructions.printing import dump_tensor, printf
from ascendcore.ops.instructions.queues import (
    alloc_tensor,
    buffer_tensor,
    deque,
    deque_in_place,
    enque,
    event_id,
    free_tensor,
    init_buffer,
    pipe,
    pipe_reset,
    queue,
    queue_query,
)
from ascendcore.ops.instructions.reduce import reduce_all, reduce_groups
from ascendcore.ops.instructions.repeats import Form, lanes_in_repeat
from ascendcore.ops.instructions.scalars import count_bits, scalar_cast
from ascendcore.ops.instructions.selection import (
    compare_to_register,
    gather_mask,
    move_cmp_mask,
    select_by_register,
    vector_compare,
    vector_select,
)
from ascendcore.ops.instructions.slices import copy_slices
from ascendcore.ops.instructions.sorts import merge_pairs, sort_pairs, split_pairs
from ascendcore.ops.instructions.sync import (
    PIPES,
    await_pipe,
    cache_flush,
    cache_hint,
    data_sync_barrier,
    directive,
    pipe_barrier,
    set_atomic,
    set_flag,
    set_mask_mode,
    set_pad_value,
    set_vector_mask,
    signal_pipe,
    sync_all,
    use_pipe,
    wait_flag,
)
from ascendcore.ops.instructions.tensors import (
    array,
    array_get,
    array_set,
    auto_tensor,
    get_user_tag,
    get_value,
    global_address,
    global_tensor,
    local_address,
    local_tensor,
    reinterpret_tensor,
    resize_tensor,
    set_user_tag,
    set_value,
)
from ascendcore.ops.instructions.tilings import TILING_FIELDS, MatmulKind
from ascendcore.ops.instructions.transpose import trans_data_to_5hd, transpose
from ascendcore.ops.instructions.vector import VECTOR, vector

__all__ = [
    "BLOCK_BYTES", "MAX_BYTES", "PIPES", "RMS_NORM_FIELDS", "TILING_FIELDS", "VECTOR", "Descriptor", "Form",
    "LocalView", "MatmulKind", "alloc_tensor", "array", "array_get", "array_set", "auto_tensor", "await_pipe",
    "bilinear_interpolation", "block_flag", "block_turn", "brcb", "buffer_tensor", "cache_flush", "cache_hint",
    "compare_to_register", "copy_accumulator", "copy_nd_to_nz", "copy_nz_to_nd", "copy_slices", "core_fact",
    "count_bits", "cross_core_set_flag", "cross_core_wait_flag", "data_copy", "data_copy_pad", "data_sync_barrier",
    "dequantize", "deque", "deque_in_place", "descriptor_check", "directive", "dump_tensor", "element", "enque",
    "event_id", "fill_blocks", "free_tensor", "gather", "gather_mask", "gatherb", "get_user_tag", "get_value",
    "global_address", "global_tensor", "init_buffer", "init_pool", "is_local", "lanes_in_repeat", "list_tensor_desc",
    "list_tensor_desc_get_data_ptr", "list_tensor_desc_get_desc", "list_tensor_desc_get_size", "list_tensor_desc_init",
    "load_fractals", "load_patches", "load_sparse", "local_address", "local_tensor", "math_function", "matmul",
    "matmul_all", "matmul_batch", "matmul_blank", "matmul_block", "matmul_call", "matmul_count_blocks", "matmul_fetch",
    "matmul_fetch_batch", "matmul_init", "memory_of", "merge_pairs", "mmad", "move_cmp_mask", "pipe", "pipe_barrier",
    "pipe_reset", "pool", "pool_reset", "printf", "quant", "queue", "queue_query", "reduce_all", "reduce_groups",
    "reinterpret_tensor", "resize_tensor", "rms_norm", "scalar_cast", "scaled_add", "scatter", "select_by_register",
    "set_atomic", "set_deq_table", "set_flag", "set_mask_mode", "set_pad_value", "set_user_tag", "set_value",
    "set_vector_mask", "signal_pipe", "softmax", "sort_pairs", "split_pairs", "sync_all", "tensor_desc",
    "tensor_desc_get_data_obj", "tensor_desc_get_data_ptr", "tensor_desc_get_dim", "tensor_desc_get_index",
    "tensor_desc_get_shape", "tensor_desc_set_shape_addr", "trans_data_to_5hd", "transpose", "use_pipe", "vector",
    "vector_compare", "vector_select", "view_of", "wait_flag",
]  # fmt: skip
