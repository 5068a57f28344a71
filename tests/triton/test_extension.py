import types

import numpy as np
import pytest
import triton
import triton.extension.buffer.language as bl
import triton.language as tl
import triton.language.extra.cann.extension as al

import ascendcore
from ascendcore import hookimpl, plugins
from support import fails, mapped, same


@triton.jit
def hinted(x, out):
    for i in al.parallel(2, bind_sub_block=True):
        lane = i * 2 + tl.arange(0, 2)
        narrow = tl.load(x + lane).to(tl.int8)
        al.compile_hint(narrow, "overflow_mode", "saturate")
        tl.compile_hint(narrow, "tiling", [1, 2])
        al.multibuffer(narrow, 2)
        tl.debug_barrier()
        al.debug_barrier(al.SYNC_IN_VF.VV_ALL)
        tl.store(out + lane, narrow)


@pytest.mark.usefixtures("backend")
def test_hints_stay_in_the_ir_and_only_overflow_mode_changes_a_value():
    out = np.zeros(4, np.int32)
    text = hinted[(1,)](np.int32([300, -300, 5, -5]), out, multibuffer=False).asm["ttir"]
    same(out, [127, -128, 5, -5])
    for kept in (
        "'tiling', [1, 2]",
        "'multi_buffer', 2",
        "debug_barrier('VV_ALL')",
        "['parallel', 'bind_sub_block']",
        "multibuffer=False",
    ):
        assert kept in text


@triton.jit
def extra_math(y, x):
    return al.atan2(y, x), y.isfinited(), al.finitef(x)


@pytest.mark.usefixtures("backend")
def test_extra_math():
    y, x = np.float32([1, -0.0, -0.0, -2, np.inf]), np.float32([-1, -1, -0.0, np.nan, 1])
    angle, finite_y, finite_x = mapped(extra_math, (y, x), [np.float32, bool, bool])
    np.testing.assert_allclose(angle, [0.75 * np.pi, np.pi, 0, np.nan, np.pi / 2], rtol=1e-6)
    same([finite_y, finite_x], np.isfinite([y, x]))


@al.register_custom_op
class scaled:
    core, pipe, mode = al.CORE.VECTOR, al.PIPE.PIPE_V, al.MODE.SIMD


@triton.jit
def scaled_on_a_cpu(x, factor, out):
    return x * factor


@triton.jit
def calls_scaled(x):
    return (al.custom("scaled", x, 3, out=x),)


@pytest.mark.usefixtures("backend")
def test_a_users_custom_op_runs_once_a_plugin_supplies_it():
    supplier = types.SimpleNamespace(
        ascendcore_custom_op=hookimpl(lambda name: scaled_on_a_cpu if name == "scaled" else None)
    )
    with plugins.registered(supplier, "supplier"):
        same(mapped(calls_scaled, (np.arange(3),), [int])[0], [0, 3, 6])
    with fails("unsupported", "'scaled'", "ascendcore_custom_op"):
        mapped(calls_scaled, (np.arange(3),), [int])


@triton.jit
def gathers(x):
    al.gather_out_to_ub(x, tl.arange(0, 2), 2, 0, (1,), (2,), (0,))


@pytest.mark.parametrize(
    ("settings", "warns"), [({}, 0), ({"chip": "Ascend910B1"}, 1), ({"chip": "Ascend910_9599"}, 0)]
)
def test_an_op_is_missed_only_on_a_chip_that_the_user_named(settings, warns, capsys):
    with ascendcore.use(**settings):
        gathers[(1,)](np.zeros(2, np.float32))
    assert capsys.readouterr().err.count("warning[device-differs]: Ascend910B1 has no gather_out_to_ub") == warns


@triton.jit
def two_buffers(out, TOGETHER: tl.constexpr):
    first = bl.to_buffer(tl.full((30000,), 1, tl.int32))
    tl.store(out, tl.sum(first.to_tensor()))
    second = bl.to_buffer(tl.full((30000,), 2, tl.int32))
    tl.store(out + 1, tl.sum((first if TOGETHER else second).to_tensor()))


def test_explicit_buffers_must_fit_the_chip():
    out = np.zeros(2, np.int32)
    two_buffers[(1,)](out, False)
    same(out, [30000, 60000])
    with fails("ub-overflow", "240000 bytes of UB", "196608", at="second = "):
        two_buffers[(1,)](out, True)
    with ascendcore.use(chip="Ascend910_9599"):
        two_buffers[(1,)](out, True)
    same(out, [30000, 30000])


@triton.jit
def needed_again(out, trips):
    kept = bl.to_buffer(tl.full((30000,), 1, tl.int32))
    for _ in range(trips):
        tl.store(out, tl.sum(kept.to_tensor()))
        bl.to_buffer(tl.full((30000,), 2, tl.int32))


def test_a_buffer_that_the_next_trip_reads_is_still_alive():
    with fails("ub-overflow", "240000 bytes of UB"):
        needed_again[(1,)](np.zeros(1), 2)
