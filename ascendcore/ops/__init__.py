"""The core's ops, and helpers for building with them. Each module is one family."""

from typing import Any

from ascendcore.ir import OpSpec
from ascendcore.ops.control import branch, carried_params, check, for_loop, while_loop
from ascendcore.ops.conversion import bitcast, cast, cast_saturating, cast_toward_zero
from ascendcore.ops.creation import constant, iota, num_programs, program_id
from ascendcore.ops.elementwise import all_of, apply, binary, compare, select, unary, where, within
from ascendcore.ops.gather import index_select_simd
from ascendcore.ops.indexing import concatenate, extract_scalar, extract_slice, flip, insert_slice, last_offsets, take
from ascendcore.ops.linalg import dot
from ascendcore.ops.memory import load, load_window, store, store_window
from ascendcore.ops.reduce import arg_reduce, identity, reduce, reduce_with
from ascendcore.ops.shape import broadcast, broadcast_together, full, known, lanes, permute, reshape, uniform

CORE_OPS: tuple[OpSpec[..., Any], ...] = tuple(spec for spec in list(globals().values()) if isinstance(spec, OpSpec))

__all__ = [
    "CORE_OPS", "all_of", "apply", "arg_reduce", "binary", "bitcast", "branch", "broadcast", "broadcast_together",
    "carried_params", "cast", "cast_saturating", "cast_toward_zero", "check", "compare", "concatenate", "constant",
    "dot", "extract_scalar", "extract_slice", "flip", "for_loop", "full", "identity", "index_select_simd",
    "insert_slice", "iota", "known", "lanes", "last_offsets", "load", "load_window", "num_programs", "permute",
    "program_id", "reduce", "reduce_with", "reshape", "select", "store", "store_window", "take", "unary", "uniform",
    "where", "while_loop", "within",
]  # fmt: skip
