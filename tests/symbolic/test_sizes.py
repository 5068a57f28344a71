"""`prove` for all sizes."""

import itertools
import operator

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import ascendcore
from ascendcore.backend import collecting
from ascendcore_symbolic import prove, size, tensor
from ascendcore_symbolic.sizes import Trial
from support import fails


@triton.jit
def fill(out, n, BLOCK: tl.constexpr, IS_EVEN: tl.constexpr = False):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if IS_EVEN:
        tl.store(out + i, 1.0)
    else:
        tl.store(out + i, 1.0, mask=i < n)


def filled(n, kernel=fill, extent=None, **options):
    out = tensor(n if extent is None else extent)
    return prove(kernel, lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),), out, n, **options)


def broken(proof):
    assert proof.answer == "refuted", proof
    return proof.diagnostic.code, dict(proof.sizes)


def test_each_access_has_a_verdict():
    proof = filled(size("n", 1, 10**6), BLOCK=64)
    assert [(each.subject, each.answer) for each in proof.verdicts] == [("store out", "proved")]
    assert (bool(proof), proof.sizes, proof.diagnostic, proof.require()) == (True, {}, None, None)


def test_the_smallest_sizes_are_given():
    proof = filled(size("n", 64, 10**6), BLOCK=64, IS_EVEN=True)
    assert broken(proof) == ("out-of-bounds", {"n": 65})
    with fails("out-of-bounds", "the smallest sizes that break it: n = 65", "offset 65", at="1.0)"):
        proof.require()


def test_conditions_narrow_the_sizes():
    n = size("n", 1, 10**6)
    assert filled(n, BLOCK=64, IS_EVEN=True, assume=n % 64 == 0)
    assert filled(64 * size("blocks", 1, 10**4), BLOCK=64, IS_EVEN=True)
    assert broken(filled(n, BLOCK=64, IS_EVEN=True, assume=[n % 32 == 0, n > 100])) == ("out-of-bounds", {"n": 160})


def test_the_grid_limit():
    proof = filled(size("n", 1, 10**8), BLOCK=64)
    assert broken(proof) == ("grid-limit", {"n": 65535 * 64 + 1})
    assert "has 65536 programs" in proof.diagnostic.text
    with collecting() as findings:
        assert broken(filled(size("n", 1, 10**8), BLOCK=64))[0] == "grid-limit"
    assert not findings


def test_an_argument_changes_its_type_at_two_to_the_31(monkeypatch):
    monkeypatch.setenv("TRITON_ALL_BLOCKS_PARALLEL", "1")
    assert filled(size("n", 1, 2**31), BLOCK=1024)
    assert broken(filled(size("n", 1, 2**33), BLOCK=1024)) == ("int-overflow", {"n": 2**31 + 1})


@pytest.mark.parametrize(("multiple", "sizes"), [(64, {}), (32, {"n": 32})])
def test_each_answer_of_a_heuristic_is_a_case(multiple, sizes):
    guided = triton.heuristics({"IS_EVEN": lambda args: args["n"] % multiple == 0})(fill)
    tuned = triton.autotune([triton.Config({"BLOCK": 64})] * 2, key=["n"], reset_to_zero=["out"])(guided)
    proof = filled(size("n", 1, 10**6), tuned)
    assert (bool(proof), proof.sizes) == (not sizes, sizes)


@triton.jit
def double(x, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(x + i, tl.load(x + i, mask=i < n) * 2, mask=i < n)


def test_the_first_size_that_does_not_fit_on_chip():
    n = size("n", 10**4, 10**5)
    with ascendcore.use(ignore=["ub-at-risk"]):
        proof = prove(double, (1,), tensor(n), n, triton.next_power_of_2(n))
    assert broken(proof) == ("ub-overflow", {"n": 32769})  # 2**16 floats are 256 KiB, and the chip has 192


@triton.jit
def copy_rows(x, out, stride, n):
    lane = tl.arange(0, 64)
    row = tl.load(x + tl.program_id(0) * stride + lane, mask=lane < n)
    tl.store(out + tl.program_id(0) * stride + lane, row, mask=lane < n)


def test_strides():
    rows, n, stride = size("rows", 1, 1000), size("n", 1, 64), size("stride", 1, 1000)
    x, out = (tensor((rows, n), strides=(stride, 1), dtype=torch.float16) for _ in range(2))
    assert prove(copy_rows, (rows,), x, out, x.stride(0), n)  # overlapping rows get equal values
    assert broken(prove(copy_rows, (rows,), x, x, stride, n)) == ("race", {"rows": 2, "n": 2, "stride": 1})
    assert prove(copy_rows, (rows,), x, x, stride, n, assume=stride >= n)
    dense = tensor(rows, n, dtype=np.float16)
    assert broken(prove(copy_rows, (rows,), x, dense, stride, n))[1] == {"rows": 2, "n": 1, "stride": 2}


@triton.jit
def look_up(table, ids, out):
    tl.store(out + tl.program_id(0), tl.load(table + tl.load(ids + tl.program_id(0))))


def test_the_values_of_a_tensor():
    n, words = size("n", 1, 1000), size("words", 1, 10**6)

    def attempt(values):
        return prove(look_up, (n,), tensor(words), tensor(n, dtype="int32", values=values), tensor(n))

    assert attempt((0, words - 1))
    assert "with ids[0] = -1" in repr(attempt((-1, words - 1)))
    assert "must lie in 0 to words - 1" in repr(attempt(None))
    assert [attempt(values).answer for values in ((0, words), None)] == ["refuted", "unproved"]


def test_a_function_that_launches_kernels():
    def launcher(x):
        if x.numel() > 4096:
            fill[(x.numel() // 1024 + 1,)](x, x.numel(), 1024, x.size(0) > 70)
        else:
            fill[(1,)](x, x.numel(), 4096)

    assert broken(prove(launcher, None, tensor(size("rows", 1, 100), 100))) == ("out-of-bounds", {"rows": 71})


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "floordiv", "mod", "lt", "le", "gt", "ge", "eq", "ne", "and_", "or_"]
)
def test_sizes_compute_as_python_does(name):
    function, a, b = getattr(operator, name), size("a", -9, 9), size("b", -9, 9)
    for x, y in itertools.product((-7, -4, 0, 6), (-4, -1, 3, 6)):
        with Trial({a.term: x, b.term: y}).running():
            assert [int(each) for each in (function(a, b), function(a, y), function(x, b))] == [function(x, y)] * 3
            assert [int(each) for each in (a.bit_length(), a >> 1, 1 << abs(a))] == [
                x.bit_length(),
                x >> 1,
                2 ** abs(x),
            ]


def test_powers_and_floats_of_sizes():
    def results(a):
        return [
            a**3,
            2**a,
            3**a,
            a ^ 3,
            ~a,
            +a,
            *divmod(a, -4),
            *divmod(-9, a),
            a / 2,
            1 / a,
            a**-0.5,
            a * 0.5,
            a < 5.5,
            a == 5.0,
        ]

    a = size("a", 1, 9)
    with Trial({a.term: 5}).running():
        assert results(a) == results(5)
    assert broken(filled(a, extent=1, BLOCK=8, assume=~(a < 4))) == ("out-of-bounds", {"a": 4})


def test_a_launching_function_makes_its_output_and_has_its_own_errors():
    def launch(x, extra):
        assert x.numel() < 100
        fill[(1,)](torch.empty_like(x), x.numel() + extra, 128)

    assert prove(launch, None, tensor(size("n", 1, 99)), 0)
    assert broken(prove(launch, None, tensor(size("n", 1, 99)), 1)) == ("out-of-bounds", {"n": 1})
    with pytest.raises(AssertionError, match="sizes that break it: n = 100"):
        prove(launch, None, tensor(size("n", 1, 100)), 0)


@triton.jit
def from_the_first(x, out):
    tl.store(out + tl.program_id(0), tl.load(x) + 1)


def test_a_view_has_the_storage_of_its_tensor():
    def launch(x, extra=0):
        rows = x.contiguous().view(-1, x.shape[-1])
        copy_rows[(rows.shape[0] + extra,)](rows, torch.empty_like(rows), rows.stride(0), rows.shape[1])

    def by_eights(x, out):
        rows = out.reshape((-1, 8))
        from_the_first[(rows.shape[0],)](x, rows)

    x = tensor(size("batch", 1, 64), size("length", 1, 512), size("n", 1, 64))
    assert prove(launch, None, x)
    assert broken(prove(launch, None, x, 1)) == ("out-of-bounds", {"batch": 1, "length": 1, "n": 1})
    x = tensor(8 * size("rows", 1, 99))
    assert prove(by_eights, None, tensor(1), x)
    assert broken(prove(by_eights, None, x, x)) == ("race", {"rows": 2})
    with pytest.raises(RuntimeError, match="sizes that break it: n = 9"):
        prove(by_eights, None, tensor(1), tensor(size("n", 8, 9)))


@pytest.mark.parametrize("before", [(2, 3, 4), (0, 3), (1,), ()])
@pytest.mark.parametrize("after", [(-1,), (3, -1), (4, 6), (-1, 0), (0, 3), (-1, -1), (-2, 3), (1, 1), (5, -1)])
def test_a_view_takes_the_shapes_that_torch_does(before, after):
    def outcome(x):
        try:
            return tuple(map(int, x.view(after).shape))
        except RuntimeError:
            return None

    assert outcome(tensor(before)) == outcome(torch.empty(before))


N = size("n", 1, 10**6)


@triton.jit
def hidden(x):
    tl.store(x + tl.arange(0, int(N)), 1.0)


@pytest.mark.parametrize(
    ("attempt", "text"),
    [
        (lambda: size("n", 5, 4), "a least and then a greatest"),
        (lambda: size("n", 1, 1e6), "a least and then a greatest"),
        (lambda: size(1, 2, 3), "its name first"),
        (lambda: tensor(N, strides=N), "strides are a tuple"),
        (lambda: prove(None, None), "takes a kernel or a function"),
        (lambda: prove(fill, (1,), tensor(N * 2**40), 8, 8, assume=N > 2000), "more than 2\\*\\*52 bytes"),
        (lambda: tensor(N + 2**50), "at most 2\\*\\*52 bytes"),
        (lambda: tensor(N, dtype="int32", values=5), "a least and then a greatest"),
        (lambda: filled(N, BLOCK=8, assume="n > 8"), "a comparison of sizes"),
        (lambda: prove(len, (1,), ()), "takes no grid"),
        (lambda: prove(torch.exp, None, tensor(N)), "exp needs elements"),
        (lambda: tensor(N - 2), "cannot be negative"),
        (lambda: tensor(N, strides=(1, 1)), "as many strides"),
        (lambda: tensor(N, dtype="float23"), "did you mean 'float32'"),
        (lambda: tensor(N, values=(0, 1)), "integer of float32"),
        (lambda: range(N), "n has no single value"),
        (lambda: fill[(1,)](tensor(8), 8, 8), "pass it to prove"),
        (lambda: fill[(1,)](np.zeros(8), N, 8), "pass it to prove"),
        (lambda: filled(N, BLOCK=8, assume=N < 0), "no sizes meet"),
        (lambda: filled(N, extent=size("n", 1, 5), BLOCK=1024), "two sizes have one name"),
        (lambda: prove(fill, (1,), tensor(N)), "bad launch"),
        (lambda: prove(len, None, ()), "launched no kernel"),
        (lambda: prove(range, None, N), "more than 256 cases"),
        (lambda: prove(hidden, (1,), tensor(1)), "not an argument of its own"),
    ],
)
def test_bad_input(attempt, text):
    with pytest.raises(ascendcore.AscendcoreError, match=text):
        attempt()


@triton.jit
def swap_axes(x, out, heads, length, width, step):
    batch, head = tl.program_id(1) // heads, tl.program_id(1) % heads
    s, d = tl.program_id(0) * 32 + tl.arange(0, 32)[:, None], tl.arange(0, 128)[None, :]
    mask = (s < length) & (d < width)
    tile = tl.load(x + ((batch * heads + head) * length + s) * width + d, mask=mask)
    tl.store(out + batch * length * heads * width + s * step + head * width + d, tile, mask=mask)


def test_products_of_four_sizes():
    b, h, s, d = size("b", 1, 8), size("h", 1, 32), size("s", 1, 8000), size("d", 1, 128)

    def attempt(step):
        return prove(swap_axes, (triton.cdiv(s, 32), b * h), tensor(b, h, s, d), tensor(b, s, h, d), h, s, d, step)

    assert attempt(h * d)
    assert broken(attempt(h * d - 1)) == ("race", {"b": 1, "h": 1, "s": 33, "d": 1})
