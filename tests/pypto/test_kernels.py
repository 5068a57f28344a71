"""Views, loops, tensors that change in place, and launches."""

import dataclasses

import numpy as np
import pypto
import pytest

import ascendcore
from support import fails, same

D, FP32 = pypto.DYNAMIC, pypto.DT_FP32
Any, Rows = pypto.Tensor(), pypto.Tensor[[D, ...], FP32]
jit = pypto.frontend.jit


def counting(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape)


def result(kernel, shape, *inputs, **options):
    kernel(*inputs, out := np.zeros(shape, np.float32), **options)
    return out


def test_the_first_and_last_trips(backend):
    def marked(x, out):
        for i in pypto.loop(0, x.shape[0], 4):
            block = pypto.view(x, [4, 8], [i, 0])
            if pypto.is_loop_begin(i):
                block = block + 1.0
            elif pypto.cond(pypto.is_loop_end(i)):
                block = block + 2.0
            out[i:, :] = block

    @jit
    def kernel(x: Rows, out: Rows):
        marked(x, out)

    for rows, last in ((10, 8), (16, 12)):
        x = counting(rows, 8)
        same(result(kernel, x.shape, x), np.concatenate([x[:4] + 1, x[4:last], x[last:] + 2]))


def test_reductions_and_products_see_only_the_valid_part(backend):
    @jit
    def kernel(x: Rows, out: Any):
        part = pypto.view(x, [8, 4], [2, 0], valid_shape=[(x.shape[0] - 2).min(8), 3]) - 100.0
        out[0:, 0:] = part.amax(0, True)
        out[1:, 0:] = part.sum(0, True)
        out[2:, 0:] = pypto.matmul(part, part, FP32, a_trans=True)
        out[6, 0:] = pypto.reshape(pypto.view(x, [8, 4], [3, 0]), [32])

    x, expected = counting(5, 4), np.zeros((7, 32))
    part = x[2:, :3] - 100
    expected[:5, :3], expected[6, :8] = [part.max(0), part.sum(0), *part.T @ part], x[3:].ravel()
    same(result(kernel, (7, 32), x), expected)


def test_only_the_valid_part_has_to_fit_an_argument():
    @jit
    def kernel(x: Rows, out: Rows):
        out[:] = pypto.view(x, [8], [1])

    same(result(kernel, 2, counting(3)), [2, 3])
    with fails("out-of-bounds", "3 valid elements"):
        result(kernel, 2, counting(4))


def test_a_view_past_the_end_is_empty(interpreter):
    @jit
    def kernel(x: Rows, out: Any):
        for i in pypto.loop(4):
            out[i:, :] = x[i : i + 1] + pypto.ones(2, 3)

    same(result(kernel, (3, 3), counting(2, 3)), [[2, 3, 4], [5, 6, 7], [5, 6, 7]])


def test_loops_carry_tensors(backend):
    @jit
    def kernel(x: Any, out: Any):
        a, b, total, count = x, x * 2, pypto.zeros(3, 3), 0
        for _ in pypto.loop(3):
            a, b = b, a
            total = total.transpose(0, 1) + a
            count += 1
        out[:] = total * count + b

    x = counting(3, 3)
    same(result(kernel, (3, 3), x), (4 * x + x.T) * 3 + x)


def test_tensors_change_in_place(backend):
    @jit
    def kernel(x: Rows, out: Rows):
        for i in pypto.loop(0, x.shape[0], 2):
            declared, shapeless, made = pypto.tensor([2, 1], FP32), pypto.Tensor(), pypto.full([2, 3], 1.0, FP32)
            before = made * 1.0
            for j in pypto.loop(3):
                column = x[i : i + 2, j : j + 1]
                if pypto.is_loop_begin(j):
                    declared[:] = column
                    shapeless.move(column)
                else:
                    declared[:] = declared + column
                    shapeless.move(shapeless * column)
                made[:, j:] = declared
            out[i:, 3:] = shapeless
            out[i:, :] = made + before + declared * 0.0

    x = counting(3, 3)
    same(result(kernel, (3, 4), x), np.hstack([x.cumsum(1) + 1, x.prod(1, keepdims=True)]))


def test_a_result_keeps_the_values_that_its_operands_had(interpreter):
    @jit
    def kernel(x: Any, y: Any, out: Any):
        old = x[:, 0:200] + 0.0
        for _ in pypto.loop(3):
            out[:] = out + old
            y[:] = x.transpose(0, 1) + 1.0

    x = counting(200, 200)
    same(result(kernel, x.shape, both := x.copy(), both), 3 * x)
    same(both, x.T + 3)


def test_integers_are_read_and_written(backend):
    @jit
    def kernel(x: Rows, lengths: Any, out: Any):
        start = 0
        for i in pypto.loop(lengths.shape[0]):
            out[i:] = pypto.view(x, [8], [start], valid_shape=[lengths[i]]).sum(0)
            start += lengths[i]
            lengths[i] = start

    same(result(kernel, 3, counting(6), lengths := np.int32([2, 0, 4])), [3, 0, 18])
    same(lengths, [2, 2, 6])


def test_early_returns_and_while_loops(interpreter):
    def padded_sum(x, i):
        if i >= x.shape[0]:
            return pypto.zeros(1)
        return x[i : i + 3].sum(0)

    @jit
    def kernel(x: Rows, out: Any):
        i, rest, total = 0, pypto.view(x, [4], [0]) * 0.0, pypto.zeros(4)
        while i < x.shape[0] + 4:
            total = total + rest + padded_sum(x, i)
            rest = pypto.view(rest, [4], [1])
            i += 3
        out[:] = total

    same(result(kernel, 4, counting(5)), [15, 15, 0, 0])


def test_loop_unroll(interpreter):
    @jit
    def kernel(x: Rows, out: Rows):
        for i, factor in pypto.loop_unroll(x.shape[0], unroll_list=[2, 4]):
            out[i:] = x[i : i + factor] * factor

    same(result(kernel, 7, np.ones(7, np.float32)), [4, 4, 4, 4, 2, 2, 1])


def test_plain_python(interpreter):
    @dataclasses.dataclass
    class Config:
        scales: dict

    @pypto.frontend.function
    def scaled(x, config):
        def term(name):
            return x * config.scales[name]

        terms = []
        for name in sorted(config.scales):
            if name == "skipped":
                continue
            terms.append(term(name))
        first, *rest = terms
        return sum(rest, first)

    @jit(runtime_options={"run_mode": pypto.RunMode.SIM})
    def kernel(x: Any, out: Any, config):
        with pypto.options(vec_tile_shapes=[8]):
            assert pypto.get_vec_tile_shapes() == [8]
            out[:] = scaled(x, config)

    config = Config({"a": 1, "b": 2, "skipped": 4})
    same(result(kernel, 2, counting(2), config=config), [3, 6])
    config.scales["a"] = 3
    same(result(kernel, 2, counting(2), config=config), [5, 10])


def test_a_named_axis_and_strided_arguments(interpreter, capsys):
    n = pypto.frontend.dynamic("n")

    @jit
    def kernel(x: pypto.Tensor([n, 2]), out: pypto.Tensor([n, 2])):
        out[:] = x * n

    same(result(kernel, (3, 2), counting(3, 2)), counting(3, 2) * 3)
    with ascendcore.use(warn=["device-differs"]):
        same(result(kernel, (3, 2), counting(2, 3).T[::-1]), counting(2, 3).T[::-1] * 3)
    assert "not contiguous" in capsys.readouterr().err
    with fails("bad-operand", "n is both 3 and 4"):
        result(kernel, (4, 2), counting(3, 2))


@jit
def faulty(x: Rows, out: Rows, fault):
    n = x.shape[0]
    for i in pypto.loop(0, n, 4):
        if fault == "tail":
            pypto.assemble(pypto.full([4], 1.0, FP32), [i], out)
        elif fault == "before":
            out[i:] = pypto.view(x, [4], [i - 1])
        elif fault == "valid":
            out[i:] = pypto.view(x, [4], [i], valid_shape=[4])
        elif fault == "divisor":
            out[n // i :] = x[0:1]
        elif fault == "assertion":
            assert i < 4, "{too far}"
        elif fault == "slice":
            out[i:] = x[i : min(i + 4, n)]
        elif fault == "range":
            range(n)
        elif fault == "choice":
            (x if i == 0 else x + 1.0)[0:] = x[0:1]


@pytest.mark.parametrize(
    ("fault", "code", "fragment", "line"),
    [
        ("tail", "out-of-bounds", "4 valid elements from offset 4 reach outside axis 0", "assemble"),
        ("before", "out-of-bounds", "starts at -1", "i - 1"),
        ("divisor", "bad-operand", "divided by zero", "n // i"),
        ("assertion", "assertion", "{too far}", "assert"),
        ("slice", "compile", "valid_shape", "min("),
        ("range", "compile", "pypto.loop", "range(n)"),
        ("choice", "unsupported", "decided at run time", "else x"),
    ],
)
def test_faults(fault, code, fragment, line):
    with fails(code, fragment, at=line):
        result(faulty, 6, counting(6), fault=fault)


def test_a_valid_shape_past_the_source_is_clipped(capsys):
    same(result(faulty, 6, counting(6), fault="valid"), counting(6))
    assert "warning[device-differs]: valid_shape reaches 8" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "fragment"),
    [
        ((counting(2, 3),), "is [2, 3], which does not match the shape"),
        ((np.zeros((2, 8)),), "holds float64, which does not match the dtype"),
        (([1.0],), "must be a torch tensor or a NumPy array"),
        ((), "missing a required argument"),
    ],
)
def test_bad_launches(arguments, fragment):
    @jit
    def kernel(x: pypto.Tensor([D, 8], FP32)):
        pass

    with fails("compile", fragment, at="def kernel"):
        kernel(*arguments)


def test_paged_attention_with_a_running_softmax(interpreter):
    @jit
    def attend(q: Rows, cache: Rows, table: pypto.Tensor([D, D]), lengths: pypto.Tensor([D]), out: Rows):
        for b in pypto.loop(lengths.shape[0]):
            length = lengths[b]
            mixed, weight, top = pypto.tensor([2, 4]), pypto.tensor([2, 1]), pypto.tensor([2, 1])
            for j in pypto.loop(pypto.ceildiv(length, 8)):
                page = pypto.view(cache, [8, 4], [table[b, j] * 8, 0], valid_shape=[(length - j * 8).min(8), 4])
                scores = pypto.matmul(q[2 * b : 2 * b + 2], page, FP32, b_trans=True)
                if pypto.is_loop_begin(j):
                    mixed.fill_(0.0), weight.fill_(0.0), top.fill_(-1e30)
                new_top = pypto.maximum(top, scores.amax(-1, True))
                kept, powers = pypto.exp(top - new_top), pypto.exp(scores - new_top)
                top[:], weight[:], mixed[:] = (
                    new_top,
                    weight * kept + powers.sum(-1, True),
                    mixed * kept + powers @ page,
                )
            out[2 * b :] = mixed / weight

    random = np.random.default_rng(0)
    q, cache = (random.standard_normal((rows, 4), np.float32) for rows in (6, 72))
    table, lengths = random.permutation(9).reshape(3, 3), np.int32([3, 24, 17])
    out = result(attend, q.shape, q, cache, table, lengths)
    for b, length in enumerate(lengths):
        keys = cache.reshape(9, 8, 4)[table[b]].reshape(-1, 4)[:length]
        powers = np.exp(q[2 * b : 2 * b + 2] @ keys.T)
        np.testing.assert_allclose(out[2 * b : 2 * b + 2], powers @ keys / powers.sum(1, keepdims=True), atol=1e-5)


def test_arguments_go_by_pyptos_own_names():
    @jit
    def kernel(x: Any, out: Any):
        total = pypto.sum(pypto.sub(input_tensor=pypto.neg(a=x), other=1.0), np.int64(0), keepdim=True)
        pypto.assemble(input=total, offsets=[0, 0], out=out)
        pypto.assemble(pypto.clone(input=total), [1, 0], out, True)
        pypto.assemble(inputs=[(x.permute(perm=[1, 0])[:1], [2, 0])], out=out)

    x = counting(3, 3)
    same(result(kernel, (3, 3), x), np.stack([(-x - 1).sum(0)] * 2 + [x[:, 0]]))


def test_extents_that_a_declaration_leaves_for_later():
    @jit
    def moved(x: Rows, out: Rows):
        first, second = pypto.tensor([-1, 4], FP32), pypto.tensor([D, 4], FP32)
        first[:] = x * 2.0
        second[:] = first
        out[:] = second

    @jit
    def loaded(lengths: Any):
        pypto.tensor([lengths[0], 4], FP32)

    same(result(moved, (3, 4), counting(3, 4)), counting(3, 4) * 2)
    with fails("unsupported", "dynamic axes alone"):
        loaded(np.ones(1, np.int32))
