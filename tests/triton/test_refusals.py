"""Kernels that break the dialect's rules are refused at their line."""

import numpy as np
import pytest

from support import fails, load_module

# The line at fault is the first that ends in "#", or else the only one.
COMPILE = {
    "v = lane + tl.arange(0, 6)": "cannot be broadcast together",
    "v = tl.arange(0, n)": "must be known at compile time",
    "v = tl.arange(4, 4)": "start < end",
    "v = tl.arange(0, 2**20 + 1)": "the limit is 1048576",
    "v = tl.arange(0, 2048)[:, None] + tl.arange(0, 1024)[None, :]": "the limit is 1048576",
    "v = tl.zeros((0,), tl.int32)": "at least 1",
    "v = tl.zeros((4,), float)": "expected a type",
    "v = tl.reshape(lane, 3, 3)": "sizes differ",
    "v = lane[0]": "can only be indexed",
    "v = tl.exp(lane)": "exp is for floats",
    "v = tl.load(x) // 2": "is for integers",
    "v = tl.load(x) & 1": "not defined for float32",
    "v = lane // lane.to(tl.uint32)": "differ in sign",
    "v = lane.to(tl.int8) + 300": "out of range",
    "v = x * 2": "expected numbers",
    "v = x + 0.5": "moves by integers",
    "v = tl.load(n)": "expected a pointer",
    "v = tl.load(x + lane, other=0)": "needs a mask",
    "v = tl.load(x + lane, mask=lane)": "must be int1",
    "v = tl.load(x, mask=lane < 2)": "cannot be broadcast",
    "v = tl.load(x + lane, maks=None)": "maks",
    "tl.store(x, lane)": "cannot be broadcast",
    "v = tl.sum(lane, 1)": "no axis 1",
    "v = tl.program_id(3)": "axes 0, 1 and 2",
    "v = tl.dot(lane[:, None].to(tl.float32), lane[:, None].to(tl.float32))": "cannot be multiplied",
    "v = lane.to(tl.int8, bitcast=True)": "widths differ",
    "v = tl.cast(lane, tl.int8, overflow_mode='clip')": "overflow_mode",
    "v = al.extract_slice(lane, (0, 0), (1,), (1,))": "needs 1 offsets",
    "v = al.insert_slice(lane, lane, (0,), (4,), (1,))": "sizes is [4]",
    "v = al.index_select_simd(x, 1, lane, (4, 4), (0, 0), (4, -1))": "before the last",
    "al.gather_out_to_ub(x, lane, 8, 1, (1,), (8,), (0,))": "dim must be from 0 to 0",
    "al.gather_out_to_ub(x, lane, n, 0, (1,), (8,), (0,))": "index_boundary must be known",
    "al.gather_out_to_ub(x, lane.to(tl.int16), 8, 0, (1,), (8,), (0,))": "int32 or int64",
    "al.gather_out_to_ub(x, lane.reshape(1, 1, 1, 1, 1, 8), 8, 0, (1,), (8,), (0,))": "rank 1 to 5",
    "al.scatter_ub_to_out(x, 1.0, lane, 8, 0, (1, 1), (8,), (0,))": "need 1 entries",
    "al.scatter_ub_to_out(x, lane, lane, 8, 0, (1,), (8,), (0,))": "must be float32[8]",
    "al.index_put(x, lane, tl.load(x + lane), 0, 8, (8,), (0,), (1,))": "rank 2 to 5",
    "al.index_put(x, lane, tl.zeros((4, 2), tl.float32), 0, 8, (4, 2), (0, 0), (2, 1))": "needs 4 indices",
    "al.sort(lane.reshape(2, 4), 0)": "last axis only",
    "al.sort(lane.to(tl.uint8))": "not uint8",
    "al.flip(lane, 1)": "no axis 1",
    "tl.atomic_and(x, 1)": "not defined for float32",
    "tl.atomic_add(x, 1, sem='eager')": "no memory semantic",
    "al.multibuffer(lane, 3)": "size of 2",
    "al.sync_block_set('cube', 'cube', 0)": "to itself",
    "al.sync_block_set('cube', 'scalar', 0)": "not 'scalar'",
    "al.sync_block_wait('cube', 'vector', 16)": "0 to 15, not 16",
    "al.sync_block_wait('cube', 'vector', 0, al.PIPE.PIPE_V)": "both pipes",
    "al.sync_block_all('some', 0)": "not 'some'",
    "al.custom('nameless')": "unknown custom op",
    "bl.alloc(tl.int1, (8,))": "cannot hold int1",
    "al.copy(bl.alloc(tl.int8, (32,)), bl.alloc(tl.int8, (64,)))": "cannot be copied",
    "bl.alloc(tl.int8, (64,)).subview((0,), (8,), (2,))": "strides of 1",
    "al.fixpipe(tl.zeros((4, 4), tl.float32), bl.alloc(tl.float32, (4, 4)))": "multiple of 32 bytes",
    "with al.scope(core_mode='both'): #\n    pass": "not 'both'",
    "with al.scope(core_mode='cube'): #\n    lane = lane * 0.5": "before the `with`",
    "with al.scope(core_mode='cube'):\n    return #": "not allowed inside",
    "v = []\nif n > 5:\n    v.append(1) #": "no attribute 'append'",
    "v = [k for k in range(n)]": "cannot run at run time",
    "b = bl.to_buffer(lane)\nfor i in range(n): #\n    b = bl.to_buffer(lane + i)": "made in a loop",
    "al.compile_hint(lane, 'overflow_mode', 'clip')": "no overflow_mode",
    "v = missing": "'missing' is not defined",
    "v = tl.cidv(n, 2)": "cidv",
    "v = 1 // 0": "ZeroDivisionError",
    "v = 0 < n < 5": "chained",
    "v = lambda: 0": "lambda",
    "lane[0] = 1": "only variables",
    "tl.static_assert(1 > 2, 'sorry')": "sorry",
    "kernel(x, n)": "nested more than",
    "if lane > 0: #\n    pass": "must be a scalar",
    "for i in range(n):\n    break #": "break",
    "for i in range(n):\n    return #": "not allowed inside a run-time loop",
    "for i in range(0, n, 0): #\n    pass": "cannot be 0",
    "v = 0\nfor i in range(n): #\n    v += 0.5": "'v' is int32 before the loop and fp32 after",
    "if n > 0: #\n    lane = lane.to(tl.int64)": "int64[8] on one side",
    "if n > 0:\n    v = 1\ntl.store(x, v) #": "not defined on every path",
}

UNSUPPORTED = {
    "v = tl.inline_asm_elementwise('', '', [lane], tl.int32, True, 1)": "inline_asm_elementwise",
    "tl.index_select(x, lane, 8, 8, (0,), (8,))": "index_select",
    "al.compile_hint(lane, 'bitwise_mask')": "bitwise_mask",
    "bl.to_buffer(lane).to_tensor(target_shape=(2, 4))": "target_shape",
    "al.fixpipe(tl.zeros((8, 16), tl.float32), bl.alloc(tl.float32, (8, 16)), al.FixpipeDMAMode.NZ2NZ)": "NZ2NZ",
    "v = tl.load(x + al.sub_vec_id())\nwith al.scope(core_mode='cube'):\n    tl.store(x, v) #": "differs between",
    "v = tl.zeros((1,) * 70, tl.int8)": "at most 20 axes",
    "for i in tl.static_range(300):\n    if n == i: #\n        return": "nested more than 64 deep",
    "v = lane.to(tl.float8e4b15)": "fp8e4b15",
    "for i in tl.static_range(10**12): #\n    pass": "at most 65536 trips",
}


MISALIGNED = {
    "bl.alloc(tl.float32, (4, 16)).subview((0, 4), (2, 8), (1, 1))": "byte 16",
    "bl.alloc(tl.float32, (4, 12)).subview((0, 0), (2, 8), (1, 1))": "byte 48",
}

CASES = {"compile": COMPILE, "unsupported": UNSUPPORTED, "misaligned": MISALIGNED}


@pytest.mark.parametrize(("code", "body", "text"), [(code, *case) for code in CASES for case in CASES[code].items()])
def test_refused(code, body, text, tmp_path):
    lines = body.splitlines()
    source = "@triton.jit\ndef kernel(x, n):\n    lane = tl.arange(0, 8)\n" + "".join(f"    {line}\n" for line in lines)
    kernel = load_module(tmp_path, source).kernel
    with fails(code, text, at=next((line for line in lines if line.endswith("#")), body).strip()):
        kernel[(1,)](np.zeros(8, np.float32), 3)
