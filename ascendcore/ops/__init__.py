"""The core's ops, and helpers for building with them. Each module is one family."""

import importlib
from typing import Any

from ascendcore.ir import OpSpec
from ascendcore.ops.arithmetic import Num
from ascendcore.ops.atomics import atomic, atomic_cas
from ascendcore.ops.composite import div_toward_zero, fma, ldexp, logb, mul_high, nextafter, round_half_away
from ascendcore.ops.control import branch, carried_params, check, for_loop, while_loop
from ascendcore.ops.conversion import bitcast, cast, cast_saturating, cast_toward_zero
from ascendcore.ops.creation import constant, iota, num_programs, program_id
from ascendcore.ops.elementwise import all_of, apply, binary, compare, select, unary, where, within
from ascendcore.ops.gather import gather_out_to_ub, index_put, index_select, index_select_simd, scatter_ub_to_out
from ascendcore.ops.hints import compile_hint, debug_barrier
from ascendcore.ops.host import host_call
from ascendcore.ops.indexing import (
    concatenate,
    extract_scalar,
    extract_slice,
    flip,
    insert_slice,
    last_offsets,
    take,
    take_along,
)
from ascendcore.ops.linalg import dot
from ascendcore.ops.memory import load, load_window, store, store_window
from ascendcore.ops.onchip import alloc, copy, fixpipe, subview, to_buffer, to_tensor
from ascendcore.ops.paging import CACHE_MODES, index_out_cast
from ascendcore.ops.parallel import parallel_loop
from ascendcore.ops.pointers import buffer_address, find_buffer, retype
from ascendcore.ops.reduce import arg_reduce, histogram, identity, reduce, reduce_with
from ascendcore.ops.scan import scan, scan_with
from ascendcore.ops.shape import broadcast, broadcast_together, full, known, lanes, permute, reshape, uniform
from ascendcore.ops.sort import sort
from ascendcore.ops.special import bessel_i0, digamma, erfc, erfinv, gamma, lgamma
from ascendcore.ops.strided import argsort_tensor, map_tensors, reduce_tensors, scan_tensor, split_layouts
from ascendcore.ops.sync import (
    core_index,
    give_turn,
    pause,
    receive,
    scope,
    send,
    sub_vec_id,
    sync_block_all,
    sync_block_set,
    sync_block_wait,
    take_turn,
)
from ascendcore.ops.tensors import each_element, multiply_tensors, reduce_elements, tensor_view


def core_ops() -> list[OpSpec[..., Any]]:
    """All the core's ops. `instructions` is imported only now, so that finding plugins stays quick."""
    instructions = importlib.import_module(f"{__name__}.instructions")
    return [spec for spec in (*globals().values(), *vars(instructions).values()) if isinstance(spec, OpSpec)]


__all__ = [
    "CACHE_MODES", "Num", "all_of", "alloc", "apply", "arg_reduce", "argsort_tensor", "atomic", "atomic_cas",
    "bessel_i0", "binary", "bitcast", "branch", "broadcast", "broadcast_together", "buffer_address", "carried_params",
    "cast", "cast_saturating", "cast_toward_zero", "check", "compare", "compile_hint", "concatenate", "constant",
    "copy", "core_index", "core_ops", "debug_barrier", "digamma", "div_toward_zero", "dot", "each_element", "erfc",
    "erfinv", "extract_scalar", "extract_slice", "find_buffer", "fixpipe", "flip", "fma", "for_loop", "full", "gamma",
    "gather_out_to_ub", "give_turn", "histogram", "host_call", "identity", "index_out_cast", "index_put",
    "index_select", "index_select_simd", "insert_slice", "iota", "known", "lanes", "last_offsets", "ldexp", "lgamma",
    "load", "load_window", "logb", "map_tensors", "mul_high", "multiply_tensors", "nextafter", "num_programs",
    "parallel_loop", "pause", "permute", "program_id", "receive", "reduce", "reduce_elements", "reduce_tensors",
    "reduce_with", "reshape", "retype", "round_half_away", "scan", "scan_tensor", "scan_with", "scatter_ub_to_out",
    "scope", "select", "send", "sort", "split_layouts", "store", "store_window", "sub_vec_id", "subview",
    "sync_block_all", "sync_block_set", "sync_block_wait", "take", "take_along", "take_turn", "tensor_view",
    "to_buffer", "to_tensor", "unary", "uniform", "where", "while_loop", "within",
]  # fmt: skip
