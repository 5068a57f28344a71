"""An embedding look-up and then a softmax, as Triton-Ascend kernels, on each backend."""

import timeit

import numpy as np

import ascendcore

ascendcore.activate()  # `ascendcore run` does this for a script that knows nothing of ascendcore

import triton  # noqa: E402
import triton.language as tl  # noqa: E402
import triton.language.extra.cann.extension as al  # noqa: E402


@triton.jit
def look_up(table, ids, out, tokens, vocabulary, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    token = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    index = tl.load(ids + token, mask=token < tokens, other=0)
    rows = al.index_select_simd(table, 0, index, (vocabulary, WIDTH), (-1, 0), (-1, WIDTH))
    tl.store(out + token[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :], rows, mask=token[:, None] < tokens)


@triton.jit
def softmax(x, out, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    grown = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, grown / tl.sum(grown, 0))


def with_kernels(table, ids, rows, out):
    tokens, width = rows.shape
    look_up[(triton.cdiv(tokens, 32),)](table, ids, rows, tokens, len(table), WIDTH=width, BLOCK=32)
    softmax[(tokens,)](rows, out, WIDTH=width)


def with_numpy(table, ids):
    rows = table[ids]
    grown = np.exp(rows - rows.max(1, keepdims=True))
    return grown / grown.sum(1, keepdims=True)


def milliseconds(function, *args, repeat=5):
    return 1000 * min(timeit.repeat(lambda: function(*args), number=1, repeat=repeat))


def main():
    rng = np.random.default_rng(0)
    table, ids = rng.standard_normal((32_000, 384), np.float32), rng.integers(0, 32_000, 10_000, np.int32)
    expected = with_numpy(table, ids)
    print(f"{len(ids)} rows of a {table.shape[0]} x {table.shape[1]} table, then a softmax of each")
    print(f"plain NumPy     {milliseconds(with_numpy, table, ids):6.1f} ms")
    for backend in ("numpy", "cpp"):
        rows, out = np.zeros_like(expected), np.zeros_like(expected)
        with ascendcore.use(backend):
            first = milliseconds(with_kernels, table, ids, rows, out, repeat=1)
            best = milliseconds(with_kernels, table, ids, rows, out)
        np.testing.assert_allclose(out, expected, rtol=1e-5)
        print(f"backend {backend:7} {best:6.1f} ms   (first run {first:.0f} ms)   matches NumPy")


if __name__ == "__main__":
    main()
