"""One sequence is empty, so its row is -inf throughout."""

import numpy as np
import triton
import triton.language as tl


@triton.jit
def softmax(scores, lengths, out, width, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    column = tl.arange(0, BLOCK)
    length = tl.load(lengths + row)
    x = tl.load(scores + row * width + column, mask=column < length, other=-float("inf"))
    shifted = x - tl.max(x)
    grown = tl.exp(shifted)
    tl.store(out + row * width + column, grown / tl.sum(grown), mask=column < width)


lengths = np.int32([4000, 3100, 2500, 3900, 1800, 0, 3600, 2700, 4000, 2200, 3300, 1500])
scores = np.random.default_rng(0).standard_normal((12, 4000), np.float32)
softmax[(12,)](scores, lengths, np.zeros_like(scores), 4000, BLOCK=4096)
