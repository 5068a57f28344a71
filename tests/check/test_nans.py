import asc
import numpy as np
import pypto
import pytest
import triton
import triton.language as tl
from triton.language.extra import libdevice

from ascendcore_numpy.check import nans
from support import bfloat16, load_module

INF, NAN = np.inf, np.nan


@pytest.fixture
def run(found, tmp_path):
    """Runs some lines on two programs of four lanes. `x` is loaded, and `y` is stored."""

    def run(lines, x, dtype=np.float32, scale=1.0):
        body = "".join(f"    {line}\n" for line in lines.split("; "))
        source = f"""
@triton.jit
def kernel(p, out, scale):
    i = tl.program_id(0) * 4 + tl.arange(0, 4)
    x = tl.load(p + i)
{body}    tl.store(out + i, y)
"""
        run.out = np.zeros(8, dtype)
        return found(load_module(tmp_path, source).kernel[(2,)], np.array([1, 2, 3, 4, *x], dtype), run.out, scale)

    return run


@pytest.mark.parametrize("dtype", [np.float32, np.float16, bfloat16])
def test_it_names_the_line_lane_operands_program_and_store(run, found, dtype):
    assert run("z = (x - 7) / (x - 7); y = z * 2 + 1", [5, 6, 7, 8], dtype) == [("nan-origin", "z = (x - 7) / (x - 7)")]
    for fragment in ("in lane [2]: 0 / 0", "program (1, 0, 0)", "stores it to out[6]"):
        assert fragment in found.text


@pytest.mark.parametrize(
    ("lines", "x", "said"),
    [
        ("z = tl.sqrt(x); y = z", [1, 1, 1, -4], "lane [3]: sqrt(-4)"),
        ("z = x * 0; y = tl.sum(z) + x", [1, INF, 1, 1], "lane [1]: inf * 0"),
        ("z = tl.sum(x); y = z + x", [INF, -INF, 1, 1], "this reduce makes a NaN"),
        ("z = tl.log(x); y = tl.cumsum(tl.flip(z, 0))", [1, -1, 1, 1], "lane [1]: log(-1)"),
        ("z = tl.log(x); y = tl.sqrt(x) + z", [1, -1, 1, 1], "log(-1)"),
        ("z = tl.log(x); y = (z.to(tl.int32, bitcast=True) | 1).to(tl.float32, bitcast=True)", [1, -1, 1, 1], "log"),
        ("z = tl.log(x); y = x; for k in range(tl.program_id(0)): y = y + z", [1, -1, 1, 1], "log(-1)"),
        ("z = tl.dot(x[:, None], tl.zeros((1, 4), tl.float32)); y = tl.sum(z, 1)", [1, 1, INF, 1], "lane [2, 0]"),
    ],
)
def test_a_nan_is_followed_to_its_first_cause(run, found, lines, x, said):
    assert run(lines, x) == [("nan-origin", lines.partition(";")[0])]
    assert said in found.text


@pytest.mark.parametrize(
    "lines",
    [
        "y = tl.where(x > 0, tl.sqrt(x), 0.0)",
        "y = tl.maximum(tl.sqrt(x), 0.0)",
        "z = tl.sqrt(x); y = tl.where(z != z, 0.0, z)",
        "y = x; tl.store(out + i, tl.sqrt(x), mask=x > 0)",
        "y = tl.where(x > 0, x, float('nan')) + 1",
    ],
)
def test_a_nan_that_is_dropped_or_meant_is_silent(run, lines):
    assert run(lines, [1, -1, 1, 1]) == []


def test_the_hint_tells_an_overflow_from_a_divisor_of_0(run, found):
    for x, hint in (0, "a divisor of 0"), (INF, "what overflowed"):
        run("y = x / x", [1, x, 1, 1])
        assert hint in found.text


def test_a_dropped_nan_does_not_take_the_blame_for_a_later_one(run):
    lines = "z = tl.where(x > 0, tl.sqrt(x), 0.0); y = z / z"
    assert run(lines, [1, -1, 1, 1]) == [("nan-origin", "y = z / z")]


def test_a_nan_from_an_argument_is_traced_to_its_load(run, found):
    assert run("y = x + 1", [1, NAN, 1, 1]) == [("nan-origin", "x = tl.load(p + i)")]
    assert "this loads a NaN from p[5]" in found.text


@pytest.mark.parametrize("lines", ["y = x * scale", "y = scale", "y = tl.load(p + i, mask=i < 3, other=scale)"])
def test_a_scalar_argument_is_named(run, found, lines):
    assert run(lines, [1, 1, 1, 1], scale=NAN) == [("nan-origin", "def kernel(p, out, scale):")]
    assert "the argument 'scale' is a NaN" in found.text


def test_a_scalar_argument_that_is_not_used_takes_no_blame(run):
    assert run("y = x + float('nan')", [1, 1, 1, 1], scale=NAN) == []


@triton.jit
def accumulate(x, out):
    part = tl.load(x + tl.program_id(0))
    tl.atomic_add(out + 1, part)
    tl.atomic_add(out + 1, 1.0)


@pytest.mark.parametrize(
    ("parts", "before", "said"),
    [
        ([INF, -INF], [0, 0], "makes a NaN in out[1]"),
        ([1, 2], [0, NAN], "finds a NaN in out[1]"),
        ([1, NAN], [0, 0], "loads a NaN from x[1]"),
        ([1, INF], [NAN, 0], ""),
    ],
)
def test_an_atomic_is_judged_by_what_it_leaves(found, parts, before, said):
    assert len(found(accumulate[(2,)], np.float32(parts), np.float32(before))) == bool(said)
    assert said in found.text


def test_past_its_memory_limit_it_still_names_the_line_and_lane(run, found, monkeypatch):
    monkeypatch.setattr(nans, "_OPERAND_BYTES_KEPT", 0)
    assert run("y = tl.sqrt(x)", [1, -1, -2, 1]) == [("nan-origin", "y = tl.sqrt(x)")]
    assert "lane [1]: sqrt(...)" in found.text


@triton.jit
def invert(x, out):
    i = tl.arange(0, 4)
    tl.store(out + i, libdevice.erfinv(tl.load(x + i)))


def test_a_load_names_the_earlier_kernel_that_stored_the_nan(found):
    first, second = np.zeros((2, 4), np.float32)
    found(invert[(1,)], np.float32([0, 0, 2, 0]), first)
    assert "lane [2]: erfinv(2)" in found.text
    found(invert[(1,)], first, second)
    assert "last written by program (0, 0, 0) of invert" in found.text


@asc.jit
def roots(x, out, kept: asc.ConstExpr[int]):
    x_gm, out_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    out_gm.set_global_buffer(out)
    a = asc.LocalTensor(x.dtype, asc.TPosition.VECIN, 0, 16)
    b = asc.LocalTensor(x.dtype, asc.TPosition.VECOUT, 64, 16)
    asc.data_copy(a, x_gm, 16)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.sqrt(b, a, 16)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(out_gm, b, kept)


def test_it_follows_a_nan_through_on_chip_memory(found):
    x = np.float32([1] * 12 + [-9] * 4)
    assert found(roots[1], x, np.zeros(16, np.float32), 8) == []
    assert found(roots[1], x, np.zeros(16, np.float32), 16) == [("nan-origin", "asc.sqrt(b, a, 16)")]
    assert "sqrt(-9)" in found.text


def test_a_temporary_of_pypto_is_inside_the_kernel(found):
    @pypto.frontend.jit
    def totals(x: pypto.Tensor([2, 8], pypto.DT_FP32), out: pypto.Tensor([2, 1], pypto.DT_FP32), guarded: bool):
        pypto.set_vec_tile_shapes(2, 8)
        logs = pypto.log(x)
        total = pypto.sum(logs, -1, True)
        out[:] = pypto.where(pypto.eq(total, total), total, 0.0) if guarded else total + 1.0

    x = np.ones((2, 8), np.float32)
    x[1, 3] = -1
    assert found(totals, x, np.zeros((2, 1), np.float32), True) == []
    assert found(totals, x, np.zeros((2, 1), np.float32), False) == [("nan-origin", "logs = pypto.log(x)")]
