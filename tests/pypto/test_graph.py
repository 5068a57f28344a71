"""The passes over the tensor graph: fusion, reuse of memory, and parallel trips."""

import random
import tracemalloc

import numpy as np
import pypto
import pytest

import ascendcore
from ascendcore import hookimpl, ops, plugins
from support import fails, load_module, same

D, FP32 = pypto.DYNAMIC, pypto.DT_FP32
ROWS = pypto.Tensor([D, 8], FP32)
X = np.random.default_rng(0).integers(-4, 5, (12, 8)).astype(np.float32)


def built(kernel, *arguments):
    """The ops of the kernel that this launch runs."""

    class Listener:
        @hookimpl
        def ascendcore_launching(self, kernel):
            found.extend(kernel.body.walk())

    found = []
    with plugins.registered(Listener(), "listener"):
        kernel(*arguments)
    return found


def count(every_op, spec):
    return sum(op.spec is spec for op in every_op)


def test_views_and_elementwise_ops_fuse_into_their_reader():
    @pypto.frontend.jit
    def kernel(x, out):
        out[:] = pypto.sum(pypto.exp(x[2:10].transpose(0, 1) * 0.5) + x[0:1], 1, True)

    every_op = built(kernel, X, out := np.zeros((8, 1), np.float32))
    assert (count(every_op, ops.reduce_tensors), count(every_op, ops.map_tensors)) == (1, 1)
    np.testing.assert_allclose(out, (np.exp(X[2:10].T / 2) + X[:1]).sum(1, keepdims=True), rtol=1e-5)


def test_a_chain_reuses_its_temporaries():
    @pypto.frontend.jit
    def chain(x, out):
        for _ in range(32):
            x = x - pypto.amax(x, 1, True) * 0.5 + x * 0.0
        out[:] = x

    x, out = np.ones((2, 1024, 1024), np.float32)
    tracemalloc.start()
    chain(x, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * x.nbytes
    assert (out == 0.5**32).all()


LOOPS = {
    "out[i : i + 1] = x[i : i + 1] * 2.0": True,
    "out[i : i + 1] = out[i : i + 1] + x[0:1]": True,
    "out[10 - i : 11 - i] = x[i : i + 1]": True,
    "out[i : i + 2] = x[i : i + 2] + out[i : i + 2]": False,
    "out[i + 1 : i + 2] = out[i : i + 1] + 1.0": False,
    "out[0:1] = out[0:1] + x[i : i + 1]": False,
    "out[i // 2 : i // 2 + 1] = x[i : i + 1]": False,
    "out[i : i + 1] = out[0:1] + x[i : i + 1]": False,
}


@pytest.mark.parametrize(("trip", "is_parallel"), LOOPS.items())
def test_only_independent_trips_run_together(tmp_path, trip, is_parallel):
    source = f"def run(x, out, loop):\n    for i in loop(10):\n        {trip}\n"
    run, (out, expected) = load_module(tmp_path, source).run, np.array([X[::-1]] * 2)
    assert count(built(pypto.frontend.jit(run), X, out, pypto.loop), ops.parallel_loop) == is_parallel
    run(X, expected, range)
    same(out, expected)


def test_arguments_that_overlap_keep_the_trips_in_order():
    @pypto.frontend.jit
    def shift(x, out):
        for i in pypto.loop(11):
            out[i : i + 1] = x[i : i + 1]

    shift((both := X.copy())[:-1], both[1:])
    assert (both == X[0]).all()


@pypto.frontend.jit
def ragged_products(x: ROWS, lengths, starts, out: ROWS):
    for b in pypto.loop(lengths.shape[0], parallel=True):
        total = pypto.zeros(8, 8)
        for j in pypto.loop(0, lengths[b], 4):
            part = pypto.view(x, [4, 8], [starts[b] + j, 0], valid_shape=[lengths[b] - j, 8])
            total[:] = total + pypto.matmul(part, part + 1.0, FP32, a_trans=True)
        out[b * 8 :] = total - pypto.amax(total, 1, True)


def test_parallel_trips_that_differ_in_length_and_place(backend):
    lengths, starts = np.random.default_rng(1).integers(0, 7, (2, 300), np.int32)
    out = np.zeros((2400, 8), np.float32)
    with ascendcore.use(threads=3):
        ragged_products(X, lengths, starts, out)
        totals = np.array(
            [(part := X[first : first + n]).T @ (part + 1) for first, n in zip(starts, lengths, strict=True)]
        )
        assert (out.reshape(300, 8, 8) == totals - totals.max(2, keepdims=True)).all()
        starts[200], lengths[200] = -1, 1
        with fails("out-of-bounds", "the view starts at -1"):
            ragged_products(X, lengths, starts, out)


def test_products_of_several_blocks_on_cpp():
    @pypto.frontend.jit
    def products(a, b, half_a, half_b, byte_a, byte_b, out, half_out, byte_out):
        out[:] = pypto.matmul(a, b, FP32)
        half_out[:] = pypto.matmul(half_a, half_b, FP32, b_trans=True)
        byte_out[:] = pypto.matmul(byte_a, byte_b, pypto.DT_INT32, a_trans=True)

    a, b = (np.random.default_rng(2).integers(-100, 101, shape) for shape in ((107, 300), (300, 265)))
    given = zip((a, b, a, b.T, a.T, b), ("f4", "f4", "f2", "f2", "i1", "i1"), strict=True)
    outs = [np.zeros((107, 265), dtype) for dtype in ("f4", "f4", "i4")]
    with ascendcore.use("cpp", threads=2, always_optimize=True):
        products(*(np.ascontiguousarray(each, dtype) for each, dtype in given), *outs)
    assert all((out == a @ b).all() for out in outs)


def test_an_unroll_list_is_built_once_if_the_body_ignores_the_factor():
    @pypto.frontend.jit
    def kernel(x: ROWS, out: ROWS, factors):
        for i, _ in pypto.loop_unroll(x.shape[0], unroll_list=factors):
            out[i:] = x[i : i + 1]

    every_op = built(kernel, X[:11], out := np.zeros((11, 8), np.float32), [4, 2])
    assert count(every_op, ops.map_tensors) == 1
    same(out, X[:11] * np.isin(np.arange(11), [0, 4, 8, 10])[:, None] + np.float32(0))


STEPS = (
    "{t} = {a} + {b}",
    "{t} = {a} * 0.5",
    "{t} = turned({a})",
    "{t} = {a} - {b}.sum(1).reshape([4, 1])",
    "{t} = copied({a}.reshape([2, 8])).reshape([4, 4])",
    "{t}[:] = {a} - {b}",
    "{t}[:] = turned({a})",
    "{t}[1:3] = {a}[0:2] + 1.0",
    "{t}[{i} : {i} + 1] = {a}[3:4] - {b}[{i} : {i} + 1]",
    "alias({t}, [16])[2:6] = {a}.reshape([16])[5:9] * 2.0",
)


def _program(choices, depth=0):
    """Lines that mean the same for NumPy's arrays and for PyPTO's tensors."""
    for _ in range(choices.randint(2, 5)):
        if depth < 2 and choices.random() < 0.3:
            yield choices.choice(["for j in loop(2):", "if i != 1:"]) if depth else "for i in loop(3):"
            yield from (f"    {line}" for line in _program(choices, depth + 1))
        else:
            names = dict(zip("ab", choices.choices(["x", "y", "t", "u", "v"], k=2), strict=True))
            step = choices.choice(STEPS)
            target = choices.choice(["t", "u", "v", *(() if step.startswith("{t} =") else ("x", "y"))])
            yield step.format(t=target, i="i" if depth else 2, **names)


@pytest.mark.parametrize("seed", range(25))
def test_random_programs_keep_the_meaning_of_eager_arrays(tmp_path, seed):
    lines = ["t, u, v = x + 1.0, y * 2.0, x - y", *_program(random.Random(seed)), "y[:] = y + t - u * v"]
    body = "".join(f"    {line}\n" for line in lines)
    run = load_module(tmp_path, f"def run(x, y, loop, turned, copied, alias):\n{body}").run
    ours, theirs = (X[:4].reshape(2, 4, 4).copy() for _ in range(2))
    in_place = lambda t, shape: t.reshape(shape, inplace=True)  # noqa: E731
    pypto.frontend.jit(run)(*ours, pypto.loop, lambda t: t.transpose(0, 1), pypto.clone, in_place)
    run(*theirs, range, lambda t: t.T.copy(), np.copy, np.reshape)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, err_msg=body)
