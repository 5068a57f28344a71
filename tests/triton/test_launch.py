import types

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from torch._subclasses import FakeTensorMode

import ascendcore
from support import fails, load_module, same


@triton.jit(do_not_specialize=["n"])
def fill(out, n, value=2.5, BLOCK: tl.constexpr = 4, bias=None):
    lane = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if bias is not None:
        value += tl.load(bias)
    tl.store(out + lane, value, mask=lane < n)


def test_defaults_keywords_options_and_a_callable_grid():
    out = np.zeros(10)
    fill[lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),)](out, n=np.int64(9), num_warps=4, multibuffer=True)
    same(out, [2.5] * 9 + [0])
    fill[[1]](out, 10, 1.0, BLOCK=16, bias=np.ones(1))
    same(out, [2] * 10)


@triton.jit
def store_constant(out, VALUE: "tl.constexpr"):
    tl.store(out, tl.full((), 1, tl.int8) * 100 * 2 * VALUE)


def test_constants_that_python_finds_equal_are_compiled_apart():
    out = np.zeros(1)
    store_constant[(1,)](out, 1)
    assert out[0] == -56
    store_constant[(1,)](out, 0.0)
    assert np.signbit(out[0])
    store_constant[(1,)](out, 0)
    assert not np.signbit(out[0])


@pytest.mark.parametrize(
    ("grid", "args", "kwargs", "text"),
    [
        ((1,), ([0.0], 1), {}, "argument 'out' is a list"),
        ((1,), (np.zeros(1), "1"), {}, "argument 'n' is a str"),
        ((1,), (np.zeros(1, complex), 1), {}, "complex128"),
        ((1,), (np.zeros(1, ">f4"), 1), {}, "byte order"),
        ((1,), (np.frombuffer(bytearray(9), "f4", 2, 1), 1), {}, "not aligned"),
        ((1,), (torch.zeros(1, device="meta"), 1), {}, "on meta"),
        ((1,), (torch.zeros(1).to_sparse(), 1), {}, "not a dense tensor"),
        ((1,), (np.zeros(1), 2**64), {}, "64 bits"),
        ((1,), (np.zeros(1),), {}, "missing a required argument: 'n'"),
        ((1,), (np.zeros(1), 1), {"BLOKC": 4}, "did you mean 'BLOCK'"),
        ((1,), (np.zeros(1), 1), {"BLOCK": np.zeros(1)}, "cannot be a ndarray"),
        (4, (np.zeros(1), 1), {}, "a grid is a tuple"),
        ((1.5,), (np.zeros(1), 1), {}, "a grid is a tuple"),
        ((1, 1, 1, 1), (np.zeros(1), 1), {}, "a grid is a tuple"),
        ((-1,), (np.zeros(1), 1), {}, "extents from 0"),
    ],
)
def test_a_bad_launch(grid, args, kwargs, text):
    with fails("compile", text, at="def fill"):
        fill[grid](*args, **kwargs)


def test_a_tensor_with_no_memory():
    with FakeTensorMode():
        fake = torch.ones(4)
    with fails("compile", "no memory of its own"):
        fill[(1,)](fake, 4)
    with fails("compile", "no memory of its own"):
        torch.vmap(lambda row: fill[(1,)](row, 4))(torch.ones(2, 4))


@triton.jit
def declared(out, half: tl.float16, small: tl.int8):
    tl.store(out, half + small)


@pytest.mark.usefixtures("backend")
def test_a_declared_type_rounds_once_or_refuses():
    out = np.zeros(1)
    declared[(1,)](out, 1 + 2**-11 + 2**-40, 0)
    assert out[0] == 1 + 2**-10
    for arguments in ((1.0, 128), (1.0, 0.5), (10**400, 0)):
        with fails("compile", "cannot hold"):
            declared[(1,)](out, *arguments)


def test_a_kernel_cannot_be_called_without_a_grid():
    with pytest.raises(ascendcore.AscendcoreError, match=r"fill\[grid\]"):
        fill(np.zeros(1), 1)


def test_the_grid_limit(monkeypatch):
    out = np.zeros(65536)
    with fails("grid-limit", "65536 programs"):
        fill[(65536,)](out, 65536, BLOCK=1)
    monkeypatch.setenv("TRITON_ALL_BLOCKS_PARALLEL", "1")
    fill[(65536,)](out, 65536, BLOCK=1)
    assert out.all()


def test_an_empty_grid_warns_once(capsys):
    for _ in range(2):
        fill[(3, 0)](np.zeros(1), 1)
    assert capsys.readouterr().err.count("warning[empty-grid]") == 1


def test_host_helpers():
    assert [triton.next_power_of_2(n) for n in (1, 2, 3, 1000, 1024)] == [1, 2, 4, 1024, 1024]
    assert triton.cdiv(tl.constexpr(9), 4) == 3


def test_every_import_path_gives_the_same_op():
    import triton.language.extra.ascend.libdevice as wheel  # noqa: PLC0415
    from triton.language.extra.cann import extension  # noqa: PLC0415

    assert tl.insert_slice is extension.insert_slice
    assert wheel.index_select_simd is extension.index_select_simd


def test_any_object_with_an_address_and_a_dtype_is_a_pointer():
    whole = torch.zeros(6)
    last_four = types.SimpleNamespace(dtype=whole.dtype, data_ptr=lambda: whole.data_ptr() + 8)
    fill[(1,)](last_four, 4)
    same(whole, [0, 0, 2.5, 2.5, 2.5, 2.5])
    with fails("out-of-bounds", "offsets -2 to 3"):
        fill[(2,)](last_four, 5)


def test_a_library_can_generate_a_kernel_from_the_source_of_another(tmp_path):
    copy = load_module(tmp_path, f"@triton.jit\n{fill.src.replace('2.5', '7.0')}").fill
    out = np.zeros(2)
    copy[(1,)](out, 2)
    same(out, [7, 7])
    assert copy.cache_key != fill.cache_key
    assert fill.__globals__ is globals()


@triton.jit
def first_two(out, n):
    a, b = n, n + 1, n + 2
    tl.store(out, 10 * a + b)


def test_unpacking_drops_surplus_values():
    out = np.zeros(1, np.int32)
    first_two[(1,)](out, 3)
    assert out[0] == 34
