import contextlib

import asc
import asc.lib.runtime as rt
import numpy as np
import pytest
import torch
from asc.language.core.struct import Field, Struct, StructField
from asc.language.fwk.tpipe import TQue
from asc.runtime import config

from on_chip import on_chip, on_gm
from support import fails, load_module, same


@asc.jit
def halve(n):
    return n / 2


@asc.jit
def arithmetic(out, n, x, small, wide):
    results = (
        n / 2, n // 2, n % 2, -7 // 2, halve(-7), n * 0.5, 0.5 + n, x * n, n * x, small + 100, wide * n,
        asc.ceildiv(-n, 2), (n < 0) and (x > 0), not n, -x,
    )  # fmt: skip
    for k in asc.static_range(len(results)):
        value = results[k]
        on_gm(out).set_value(k, value.cast(asc.float32) if isinstance(value, asc.PlainValue) else value)


def test_c_arithmetic_in_the_type_of_the_leftmost_run_time_operand(backend):
    out = np.zeros(15, np.float32)
    arithmetic[1](out, -7, 2.5, np.int8(100), np.int64(2**32))
    same(out, [-3, -3, -1, -4, -3, 0, -7, -17.5, -14, -56, -7 * 2.0**32, 4, 1, 0, -2.5])


@asc.jit
def control(x, y, out, n):
    total, steps, cursor = 0, asc.array(asc.int32, 4, fill_value=1), on_gm(x)
    for i in asc.range(1, n, 2):
        total += cursor.get_value(0) * i
        steps[i % 4] += 1
        cursor = cursor[1:]
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps[0] += 1
    chosen = asc.GlobalTensor()
    if asc.get_block_idx() == 0:
        chosen.set_global_buffer(x)
    else:
        chosen.set_global_buffer(y + 1, 5)
    with contextlib.nullcontext(4 * asc.get_block_idx()) as first:
        report = on_gm(out + first)
    report.set_value(0, total)
    report.set_value(1, steps[0] * 100 + steps[1] * 10 + steps[3])
    report.set_value(2, chosen.get_value(2))
    report.set_value(3, chosen[2:].get_size() + asc.get_block_num())


def test_control_flow_carries_numbers_and_tensors(backend):
    x, out = np.arange(1, 9, dtype=np.int32), torch.zeros(8, dtype=torch.int32)
    config.set_platform("Model", config.Platform.Ascend910B4_1)
    assert control[2, rt.current_stream()](x, -x, out, 6, always_compile=True) is None
    same(out, [22, 932, 3, 2, 22, 932, -4, 5])


@asc.jit
def sums(out, n, x, wide):
    real, large, chosen, scratch = 0, 0, -1, asc.array(asc.int32, 1)
    for i in range(n):
        scratch = asc.array(asc.int32, [i])
        real += x
        large += wide + scratch[0]
    if n > 9:
        chosen = wide
    for k in asc.static_range(3):
        on_gm(out).set_value(k, (real, large, chosen)[k])


def test_a_constant_widens_to_the_type_that_control_flow_gives_it(backend):
    out = np.zeros(3)
    sums[1](out, 3, 0.25, np.int64(2**40))
    same(out, [0.75, 3 * 2**40 + 3, -1])


@asc.jit
def quotients(out, n, size: asc.ConstExpr[int]):
    for i in range(size / 2):
        on_gm(out).set_value(i, (n + i).ceildiv(2))
        on_gm(out)[size / 2].set_value(i, (n + i).ceildiv(-2))


def test_ceildiv_rounds_up_and_a_quotient_of_constants_can_count(backend):
    out, numerators = np.zeros(16, np.int32), np.arange(-4, 4)
    quotients[1](out, -4, 16)
    same(out, np.ceil([*numerators / 2, *numerators / -2]))


@pytest.mark.parametrize("array", [np.zeros(8)[::2], torch.zeros(2, 3).T])
def test_a_strided_array_is_one_that_pyasc_would_copy(array, capsys):
    kernel = asc.jit(_bind)
    kernel[1](array.reshape(-1)[:1])
    assert not capsys.readouterr().err
    kernel[1](array)
    assert "warning[device-differs]: 'x' is not contiguous" in capsys.readouterr().err


def _bind(x):
    on_gm(x)


class Tile(Struct):
    length = Field(asc.int32, 7)
    scale = Field(asc.float32)


class Tiling(Struct):
    cores = Field(asc.uint8, default=2)
    tile = StructField(Tile, Tile(scale=1.0))


@asc.jit
def grow(tile: Tile):
    tile.length = tile.length + 1


@asc.jit
def use_tiling(out, tiling: Tiling):
    for _ in range(tiling.cores):
        grow(tiling.tile)
    on_gm(out).set_value(0, tiling.tile.scale * tiling.tile.length + Tile(length=3).length)


def test_a_kernel_changes_its_own_copy_of_a_struct(backend):
    out, tiling = np.zeros(1, np.float32), Tiling(cores=3)
    tiling.tile.scale = 0.5
    use_tiling[1](out, tiling)
    assert (out[0], tiling.tile.length, Tiling().tile.scale) == (8, 7, 1)
    for fields, text in [
        ({}, "has no default"),
        ({"scale": 1, "length": 2**31}, "cannot hold"),
        ({"scale": 1, "x": 1}, "x"),
    ]:
        with pytest.raises(Exception, match=text):
            Tile(**fields)


@asc.jit
def rotate(x, out):
    on_gm(x).set_value(asc.get_block_idx(), asc.get_block_idx() * 2)
    asc.sync_all()
    on_gm(out).set_value(asc.get_block_idx(), on_gm(x).get_value((asc.get_block_idx() + 1) % 4))
    asc.printf("%s %d: %.1f%%\n", "core", asc.get_block_idx(), 0.5)


def test_a_barrier_and_printing(backend, capsys):
    x, out = np.zeros((2, 4), np.int32)
    rotate[4](x, out)
    same(out, [2, 4, 6, 0])
    assert sorted(capsys.readouterr().out.splitlines()) == [f"core {k}: 0.5%" for k in range(4)]


@pytest.mark.parametrize(
    ("line", "code", "text"),
    [
        ("for i in range(n): break", "compile", "break"),
        ("if n > 0: return", "compile", "`return` is not allowed"),
        ("y = 0 < n < 5", "compile", "chained"),
        ("y = n and n and n", "compile", "two operands"),
        ("assert n > 0", "compile", "compile-time"),
        ("assert p.dtype == asc.half, 'want half'", "compile", "want half"),
        ("y = n + 2**31", "compile", "does not fit in int32"),
        ("y = n ** 2", "compile", "unsupported operand"),
        ("asc.TQue(asc.TPosition.VECIN, n)", "compile", "asc.ConstExpr"),
        ("asc.GlobalTensor().get_value(0)", "compile", "set_global_buffer"),
        ("asc.LocalTensor(asc.half)[0:8]", "compile", "no stop or step"),
        ("asc.LocalTensor(asc.half)[0] = 1", "compile", "only variables"),
        ("asc.DataCopyParams().block_len = 1", "unsupported", "ignores an assignment"),
        ("asc.LocalTensor(asc.half)[3 / 2]", "compile", "expected an integer"),
        ("y = (n > 1) + (n > 2)", "unsupported", "one bit"),
        ("asc.get_sys_workspace()", "unsupported", "set_sys_workspace"),
        ("asc.printf('%p', p)", "unsupported", "an address"),
        ("asc.TensorDesc().set_shape_addr(64)", "unsupported", "given as a number"),
        ("y = (asc.array(asc.int32, 1) if n else asc.array(asc.int32, 1))[0]", "unsupported", "one of two Array"),
        ("asc.TPipe().init_buffer(asc.TQue() if n else asc.TQue(), 1, 32)", "unsupported", "one of two TQue"),
        ("y = asc.array(asc.int32, 3)[n]", "out-of-bounds", "index 3 is outside an array of 3"),
        ("asc.printf('%d %d', n)", "compile", "no argument for %d"),
        ("asc.trap()", "assertion", "trap"),
        ("return n", "compile", "cannot return a value"),
        ("asc.AippParams()", "unsupported", "asc.AippParams"),
        ("y = asc.AtomicOp.ATOMIC_SUM", "unsupported", "asc.AtomicOp"),
        ("asc.TPipe().get_base_addr()", "unsupported", "TPipe.get_base_addr"),
        ("asc.no_such_name()", "compile", "no_such_name"),
    ],
)
def test_refusals(tmp_path, line, code, text):
    module = load_module(tmp_path, f"import asc\n@asc.jit\ndef kernel(p, n):\n    {line}\n")
    with fails(code, text, at=None if line == "return n" else line):
        module.kernel[1](np.zeros(8, np.float32), 3)


def test_names_can_be_imported_from_the_modules_that_define_them():
    assert TQue is asc.TQue


@asc.jit
def scaled(n, factor=3):
    return n * factor


def test_parameters_may_have_defaults():
    @asc.jit
    def kernel(out, n=2):
        on_gm(out).set_value(0, scaled(n))

    kernel[1](out := np.zeros(1, np.int32))
    assert out[0] == 6


@pytest.mark.parametrize(
    ("launch", "code", "text"),
    [
        (lambda: halve[0](1), "compile", "cores above 0"),
        (lambda: halve[1](2**31), "compile", "numpy.int64"),
        (lambda: halve[1]("text"), "compile", "is a str"),
        (lambda: halve[1](torch.zeros(1, dtype=torch.bfloat16)), "compile", "no numbers of type bfloat16"),
        (lambda: halve[1](1, 2), "compile", "bad launch"),
        (lambda: halve[1](1, insert_synk=True), "compile", "insert_sync"),
        (lambda: halve[1](1, kernel_type="MIX"), "compile", "config.KernelType"),
    ],
)
def test_bad_launches(launch, code, text):
    with fails(code, text):
        launch()


def test_dump_tensor_prints_any_number_of_elements(backend, capsys):
    x = np.arange(1100, dtype=np.float16)
    on_chip(lambda tensor, count: asc.dump_tensor(tensor, 7, count), x, 1030)
    header, elements = capsys.readouterr().out.splitlines()
    assert header == "DumpTensor: desc=7, data_type=float16, position=UB, dump_size=1030"
    assert elements == f"[{', '.join(f'{k}.000000' for k in range(1030))}]"


@asc.jit
def meet(x, out, workspace, cores):
    on_gm(x).set_value(asc.get_block_idx(), asc.get_block_idx())
    asc.sync_all(on_gm(workspace), asc.LocalTensor(asc.int32), cores)
    on_gm(out).set_value(asc.get_block_idx(), on_gm(x).get_value(3 - asc.get_block_idx()))


def test_a_barrier_with_a_workspace(backend):
    x, out, workspace = np.zeros((3, 32), np.int32)
    meet[4](x, out, workspace, 4)
    same(out[:4], [3, 2, 1, 0])
    with fails("unsupported", "a barrier for 2 of the cores"):
        meet[4](x, out, workspace, 2)
