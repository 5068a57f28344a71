"""The instructions of one core, as Ascend C has them. Each has a default made of loads and stores."""

from ascendcore.ops.instructions.advanced import math_function, quant, softmax
from ascendcore.ops.instructions.copies import data_copy, data_copy_pad
from ascendcore.ops.instructions.cores import core_fact, cross_core_set_flag, cross_core_wait_flag
from ascendcore.ops.instructions.gather import brcb, gather, gatherb, scatter
from ascendcore.ops.instructions.handles import LocalView, element, is_local, memory_of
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
from ascendcore.ops.instructions.repeats import Form
from ascendcore.ops.instructions.scalars import count_bits, scalar_cast
from ascendcore.ops.instructions.selection import gather_mask, vector_compare, vector_select
from ascendcore.ops.instructions.sync import (
    PIPES,
    await_pipe,
    cache_flush,
    cache_hint,
    data_sync_barrier,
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
    "PIPES", "TILING_FIELDS", "VECTOR", "Descriptor", "Form", "LocalView", "MatmulKind", "alloc_tensor", "array",
    "array_get", "array_set", "auto_tensor", "await_pipe", "brcb", "buffer_tensor", "cache_flush", "cache_hint",
    "core_fact", "count_bits", "cross_core_set_flag", "cross_core_wait_flag", "data_copy", "data_copy_pad",
    "data_sync_barrier", "deque", "deque_in_place", "descriptor_check", "dump_tensor", "element", "enque", "event_id",
    "free_tensor", "gather", "gather_mask", "gatherb", "get_user_tag", "get_value", "global_address", "global_tensor",
    "init_buffer", "is_local", "list_tensor_desc", "list_tensor_desc_get_data_ptr", "list_tensor_desc_get_desc",
    "list_tensor_desc_get_size", "list_tensor_desc_init", "local_address", "local_tensor", "math_function", "matmul",
    "matmul_all", "matmul_batch", "matmul_blank", "matmul_block", "matmul_call", "matmul_count_blocks", "matmul_fetch",
    "matmul_fetch_batch", "matmul_init", "memory_of", "pipe", "pipe_barrier", "pipe_reset", "printf", "quant", "queue",
    "queue_query", "reduce_all", "reduce_groups", "reinterpret_tensor", "resize_tensor", "scalar_cast", "scatter",
    "set_atomic", "set_flag", "set_mask_mode", "set_pad_value", "set_user_tag", "set_value", "set_vector_mask",
    "signal_pipe", "softmax", "sync_all", "tensor_desc", "tensor_desc_get_data_obj", "tensor_desc_get_data_ptr",
    "tensor_desc_get_dim", "tensor_desc_get_index", "tensor_desc_get_shape", "tensor_desc_set_shape_addr",
    "trans_data_to_5hd", "transpose", "use_pipe", "vector", "vector_compare", "vector_select", "wait_flag",
]  # fmt: skip
