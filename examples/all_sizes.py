"""Finds the smallest batch that breaks a kernel, with no memory allocated: `ascendcore run examples/all_sizes.py`."""

import triton
import triton.language as tl

from ascendcore_symbolic import prove, size, tensor


@triton.jit
def clear(state, stride, n, BLOCK: tl.constexpr, INDEX: tl.constexpr):
    start = tl.program_id(0).to(INDEX) * stride
    for done in range(0, n, BLOCK):
        column = done + tl.arange(0, BLOCK)
        tl.store(state + start + column, 0.0, mask=column < n)


sequences, n = size("sequences", 1, 4096), size("n", 1, 2**20)
state = tensor(sequences, n)
for index in (tl.int32, tl.int64):
    print(prove(clear, (sequences,), state, state.stride(0), n, BLOCK=1024, INDEX=index))
