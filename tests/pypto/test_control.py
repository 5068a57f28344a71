"""What run-time loops and conditions carry on, and what they refuse to."""

import textwrap
import types

import numpy as np
import pypto
import pytest

from support import fails, load_module, same

Any, Rows = pypto.Tensor(), pypto.Tensor([pypto.DYNAMIC, ...])
jit = pypto.frontend.jit
X = np.arange(24, dtype=np.float32).reshape(6, 4)


def flag(value):
    return np.array([value], np.int32)


def test_tensors_meet_whose_dynamic_extents_come_from_different_arguments(backend):
    @jit
    def kernel(x: Rows, y: Rows, choice: Any, out: Rows):
        total = x if choice[0] > 0 else y
        for _ in pypto.loop(2):
            total = y + total
        out[:] = total

    for rows, choice in ((6, 1), (3, 0)):
        x, y = X[:rows], X[:rows] * 10
        kernel(x, y, flag(choice), out := np.zeros_like(x))
        same(out, (x if choice else y) + 2 * y)


@pytest.mark.parametrize("choice", [0, 1])
def test_dynamic_extents_that_differ_matter_only_if_the_tensor_is_used(interpreter, choice):
    @jit
    def kernel(x: Rows, y: Rows, choice: Any, out: Rows, uses):
        if choice[0] > 0:
            part = x + 1.0
            out[0:] = part
        else:
            part = y + 1.0
            out[0:] = part
        if choice[0] > 1:
            part = x
        if uses:
            out[0:] = part * 2.0

    kernel(X, X[:2].copy(), flag(choice), out := np.zeros_like(X), False)
    same(out[:2], X[:2] + 1)
    with fails("unsupported", "dynamic extents differ", at="part * 2.0"):
        kernel(X, X[:2].copy(), flag(choice), out, True)


@pytest.mark.parametrize("factors", [[4, 2], [4, 3]])
@pytest.mark.parametrize("step", [1, 2, -1])
def test_loop_unroll_visits_each_index_once(factors, step):
    @jit
    def kernel(bounds: Any, visits: Any, begins: Any):
        for i, factor in pypto.loop_unroll(bounds[0], bounds[1], step, unroll_list=factors):
            for k in range(factor):
                visits[i + k * step] = visits[i + k * step] + 1
            if pypto.is_loop_begin(i):
                begins[0] = begins[0] + 1

    for bounds in ((0, 5), (1, 8), (0, 15), (5, 2), (13, 0)):
        kernel(np.array(bounds, np.int32), visits := np.zeros(16, np.int32), begins := flag(0))
        assert visits.tolist() == [int(i in range(*bounds, step)) for i in range(16)]
        assert begins[0] == visits.any()


def test_a_container_carries_nothing_out_of_a_run_time_block():
    def replaced(x, state):
        for _ in pypto.loop(2):
            state.parts[0] = state.parts[0] + x
        return state.parts[0]

    def appended(x, state):
        if x.shape[0] > 100:
            state.parts.append(x)
        return state.parts[-1]

    def left_behind(x, state):
        if x.shape[0] > 100:
            state.last = x + 1.0
        return state.last

    @jit
    def kernel(x: Rows, out: Rows, helper):
        out[:] = helper(x, types.SimpleNamespace(parts=[x * 2.0]))

    for helper in (replaced, appended, left_behind):
        with fails("unsupported", "run-time"):
            kernel(X, np.zeros_like(X), helper)


def test_a_block_may_keep_its_own_values_in_a_container():
    @jit
    def kernel(x: Rows, out: Rows):
        state = types.SimpleNamespace(row=None)
        for scale in (1.0, 2.0):
            for i in pypto.loop(x.shape[0]):
                state.row = x[i : i + 1] * scale
                out[i:] = out[i : i + 1] + state.row

    kernel(X, out := np.zeros_like(X))
    same(out, X * 3)


def test_a_variable_that_only_some_paths_set_is_unsupported():
    @jit
    def unset(x: Rows, out: Rows):
        for i in pypto.loop(x.shape[0]):
            row = x[i : i + 1]
        out[0:] = row

    @jit
    def none(x: Rows, out: Rows):
        row = None
        if x.shape[0] > 1:
            row = x[:1]
        out[0:] = row

    for kernel in (unset, none):
        with fails("unsupported", "'row'", at="out[0:]"):
            kernel(X, np.zeros_like(X))


def test_a_result_is_not_dropped_in_silence():
    @jit
    def kernel(x: Any):
        return x + 1.0

    with fails("compile", "cannot return"):
        kernel(X)


@pytest.mark.parametrize("inplace", [True, False])
def test_a_name_that_a_loop_gives_another_shape(inplace):
    @pypto.frontend.jit
    def kernel(out: pypto.Tensor([pypto.DYNAMIC, 8], pypto.DT_INT32)):
        ramp = pypto.arange(8)
        for i in pypto.loop(out.shape[0]):
            ramp = pypto.reshape(ramp, [1, 8], inplace=inplace)
            out[i:] = ramp + i

    kernel(out := np.zeros((3, 8), np.int32))
    assert (out == np.arange(8) + np.arange(3)[:, None]).all()


def test_an_index_in_an_attribute_or_a_list_serves_its_own_trip():
    @pypto.frontend.jit
    def kernel(x, out, reads_first):
        at, offsets = types.SimpleNamespace(row=0), [0, 0]
        for i in pypto.loop(4):
            offsets[0] = at.row if reads_first else 3 - i
            at.row = i
            pypto.assemble(x[at.row : at.row + 1], offsets, out)

    x, out = np.arange(8.0).reshape(4, 2), np.zeros((4, 2))
    kernel(x, out, False)
    assert (out == x[::-1]).all()
    with fails("unsupported", "cannot be carried"):
        kernel(x, out, True)


@pytest.mark.parametrize(
    "body",
    [
        "for i in loop(2):\n  v = x[i : i + 3]; v.reshape([2, 3], inplace=True)[:1] = x[:1]; out[:2] = v",
        "for i in loop(2):\n  v = x[i : i + 3]; r = v.reshape([2, 3], inplace=True); v[:] = v + v; out[:2] = r[:, :2]",
        "out.reshape([8], inplace=True)[:] = x.reshape([8])",
        "for i in loop(4):\n  t = a if i < 2 else b\n  t[i:] = x[i : i + 1]\nout[:] = a + b",
        "t, u = a, b\nfor i in loop(2):\n  u[:] = t + 1.0; t, u = u, t\nout[:] = a",
        "t = a\nfor i in loop(3):\n  out[:] = a; t[:] = t + 1.0\n  if i == 5: t = b",
        "t = a\nfor i in loop(3):\n  out[:] = t; a[:] = a + 1.0\n  if i == 5: t = b",
    ],
)
def test_a_write_is_never_lost_in_a_copy(tmp_path, body):
    lines = textwrap.indent(f"a, b = x + 1.0, x + 2.0\n{body}", " ")
    source = f"from pypto import jit, loop\n@jit\ndef kernel(x, out):\n{lines}\n"
    with fails("unsupported", "writ"):
        load_module(tmp_path, source).kernel(np.ones((4, 2)), np.ones((4, 4))[:, :2])


def test_a_variable_has_its_last_form_after_nested_loops():
    @pypto.frontend.jit
    def kernel(x, out):
        t = x + 0.25
        for _ in pypto.loop(2):
            for _ in pypto.loop(2):
                t = pypto.cast(t.reshape([4, 2]), pypto.DT_INT32)
        out[:] = t.sum(0)

    kernel(np.arange(8.0).reshape(2, 4), out := np.zeros(2, np.int32))
    assert out.tolist() == [12, 16]
