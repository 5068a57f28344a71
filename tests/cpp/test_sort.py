import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from support import same, tile

EXTENTS = (1, 5, 16, 33, 300)


@triton.jit
def sort_rows(x, out, EXTENTS: tl.constexpr):
    for k in tl.static_range(len(EXTENTS)):
        at = k * 900 + tile(3, EXTENTS[k])
        tl.store(out + at, tl.sort(tl.load(x + at), 1))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "u1", "i4", "u4", "i8", "u8"])
def test_any_bits_are_sorted_as_numpy_does(dtype):
    rng, size = np.random.default_rng(0), np.dtype(dtype).itemsize
    x = rng.integers(0, 256, (len(EXTENTS), 900 * size), np.uint8).view(dtype)
    ends = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0] if x.dtype.kind == "f" else [0, np.iinfo(dtype).max]
    x[:, ::7] = rng.choice(np.array(ends, dtype), x[:, ::7].shape)
    with ascendcore.use("cpp", always_optimize=dtype in ("f4", "u8")):
        sort_rows[(1,)](x, out := np.zeros_like(x), EXTENTS)
    for given, got, extent in zip(x, out, EXTENTS, strict=True):
        same(got[: 3 * extent], np.sort(given[: 3 * extent].reshape(3, extent)).ravel())
