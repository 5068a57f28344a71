import asc
import numpy as np
import pytest
from asc.lib import host

import ascendcore
from ascendcore_symbolic import prove
from on_chip import on_gm
from support import fails, same

GM, VECIN, ND, NZ = asc.TPosition.GM, asc.TPosition.VECIN, asc.CubeFormat.ND, asc.CubeFormat.NZ
Type, Layout = asc.adv.MatmulType, asc.LayoutMode
f16, f32, i8, i32 = np.float16, np.float32, np.int8, np.int32
HALVES = Type(GM, ND, asc.half), Type(GM, ND, asc.half), Type(GM, ND, asc.float32)


def small(*shape, dtype=f16):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def times(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def in_nz(matrix, width):
    return np.ascontiguousarray(matrix.reshape(len(matrix), -1, width).swapaxes(0, 1))


def tiled(m, n, k, **fields):
    sizes = {"m": m, "n": n, "k_a": k, "k_b": k, "single_core_m": m, "single_core_n": n, "single_core_k": k}
    ones = dict.fromkeys(("used_core_num", "depth_a1", "depth_b1", "step_m", "step_n"), 1)
    return asc.adv.TCubeTiling(**{**sizes, **ones, "base_m": 16, "base_n": 16, "base_k": 32, **fields})


@asc.jit
def on_one_core(a, b, c, extra, tiling, types: asc.ConstExpr, body: asc.ConstExpr):
    matmul = asc.adv.Matmul(*types)
    asc.adv.register_matmul(asc.TPipe(), extra, matmul, tiling)
    if asc.get_block_idx() == 0:
        matmul.set_tensor_a(on_gm(a), types[0].is_trans)
        matmul.set_tensor_b(on_gm(b), types[1].is_trans)
        body(matmul, on_gm(c), on_gm(extra))


def iterate_all(matmul, c, extra):
    matmul.iterate_all(c)


def multiplied(a, b, c, tiling, body=iterate_all, types=HALVES, extra=None, **options):
    on_one_core[1](a, b, c, np.zeros(8, f32) if extra is None else extra, tiling, types, body, **options)
    return c


@asc.jit
def spread(a, b, bias, c, tiling, dtypes: asc.ConstExpr, transposes: asc.ConstExpr):
    a_type, b_type = Type(GM, ND, dtypes[0], transposes[0]), Type(GM, ND, dtypes[0], transposes[1])
    matmul = asc.adv.Matmul(a_type, b_type, Type(GM, ND, dtypes[1]))
    asc.adv.register_matmul(asc.TPipe(), a, matmul, tiling)
    core, down = asc.get_block_idx(), asc.ceildiv(tiling.m, tiling.single_core_m)
    top, left = core % down * tiling.single_core_m, core // down * tiling.single_core_n
    if core < tiling.used_core_num:
        matmul.set_tensor_a(on_gm(a + top * (1 if transposes[0] else tiling.k_a)), transposes[0])
        matmul.set_tensor_b(on_gm(b + left * (tiling.k_b if transposes[1] else 1)), transposes[1])
        if tiling.is_bias:
            matmul.set_bias(on_gm(bias + left))
        rows, columns = tiling.m - top, tiling.n - left
        matmul.set_tail(rows if rows < tiling.single_core_m else -1, columns if columns < tiling.single_core_n else -1)
        matmul.iterate_all(on_gm(c + top * tiling.n + left))
        matmul.end()


def searching(m, n, k, dtype="FLOAT16", cores=8, kind=host.MultiCoreMatmulTiling):
    search = kind(host.get_ascendc_platform())
    for setter in (search.set_a_type, search.set_b_type):
        setter(host.TPosition.GM, host.CubeFormat.ND, host.DataType[f"DT_{dtype}"], False)
    search.set_shape(m, n, k)
    if cores:
        search.set_dim(cores)
    return search


def found(search):
    tiling = asc.adv.TCubeTiling()
    assert search.get_tiling(tiling) == 0
    return tiling


def run_spread(m, n, k, cores, has_bias=True, dtypes=(f16, f32), transposes=(False, False), **options):
    search = searching(m, n, k, {f16: "FLOAT16", f32: "FLOAT", i8: "INT8"}[dtypes[0]], cores)
    search.enable_bias(has_bias)
    a, b, bias, tiling = (
        small(m, k, dtype=dtypes[0]),
        small(k, n, dtype=dtypes[0]),
        small(n, dtype=dtypes[1]),
        found(search),
    )
    stored = [np.ascontiguousarray(each.T if flips else each) for each, flips in zip((a, b), transposes, strict=True)]
    c, names = np.zeros((m, n), dtypes[1]), tuple(asc.DataType(np.dtype(each).name) for each in dtypes)
    blocks = tiling.used_core_num if options else (tiling.used_core_num + 1) // 2
    spread[blocks](*stored, bias, c, tiling, names, transposes, **options)
    same(c, times(a, b) + bias * has_bias)


def test_a_searched_tiling_is_valid_and_covers_the_matrix():
    rng = np.random.default_rng(0)
    for k in range(12):
        run_spread(*rng.integers(1, 300, 3).tolist(), cores=int(rng.integers(1, 25)), has_bias=bool(k % 2))


def test_tails_and_bias_on_each_backend(backend):
    run_spread(150, 141, 133, cores=3)


@pytest.mark.parametrize(
    ("dtypes", "transposes"), [((f32, f32), (True, False)), ((i8, i32), (False, True)), ((f16, f16), (True, True))]
)
def test_types_and_transposes_on_the_cube_alone(dtypes, transposes):
    run_spread(70, 45, 33, 4, True, dtypes, transposes, matmul_cube_only=True)


def test_check_finds_nothing_in_a_sound_matmul_and_prove_finds_a_missing_tail():
    with ascendcore.use("check"):
        run_spread(70, 45, 33, cores=4)
    a, b, c, extra = small(40, 32), small(32, 48), np.zeros((40, 48), f32), np.zeros(8, f32)
    assert prove(on_one_core, 1, a, b, c, extra, tiled(40, 48, 32), HALVES, iterate_all)
    assert "'a' at offset 1280" in repr(prove(on_one_core, 1, a, b, c, extra, tiled(48, 48, 32), HALVES, iterate_all))


def test_the_search_keeps_what_it_is_told():
    search = searching(1024, 640, 256, cores=2)
    search.set_fix_split(256, 128)
    tiling = found(search)
    assert (tiling.base_m, tiling.base_n, search.get_single_shape(), search.get_core_num()) == (
        256,
        128,
        (512, 640, 256),
        (2, 2, 1),
    )
    search.set_buffer_space(-1, 64 * 1024)
    assert search.get_tiling(tiling) == -1
    search = searching(1000, 1000, 64)
    search.set_align_split(48, -1, 0)
    search.set_single_range(max_m=600, max_n=300)
    tiling = found(search)
    assert (tiling.single_core_m % 48, tiling.single_core_n <= 300) == (0, True)
    assert found(searching(500, 500, 64, cores=None, kind=host.MatmulApiTiling)).used_core_num == 1
    assert search.set_shape(0, 1, 1) == search.set_fix_split(20) == search.set_dim(0) == -1


def test_the_search_fails_rather_than_leave_a_part_out_or_break_a_constraint():
    for single, is_nz in [((64, 64, -1), False), ((-1, -1, 16), False), ((136, 256, -1), True)]:
        search = searching(256, 256, 64, cores=4)
        search.set_a_type(host.TPosition.GM, host.CubeFormat["NZ" if is_nz else "ND"], host.DataType.DT_FLOAT16)
        search.set_single_shape(*single)
        assert search.get_tiling(asc.adv.TCubeTiling()) == -1
    assert search.set_fix_split(16, 16, 24) == -1


@asc.jit
def from_ub(a, b, c, tiling, size, waits):
    matmul = asc.adv.Matmul(Type(VECIN, ND, asc.half), *HALVES[1:])
    asc.adv.register_matmul(asc.TPipe(), c, matmul, tiling)
    if asc.get_block_idx() == 0:
        near = asc.LocalTensor(asc.half, VECIN, 64, size)
        asc.data_copy(near, on_gm(a), size)
        if waits:
            asc.set_flag(asc.HardEvent.MTE2_V)
            asc.wait_flag(asc.HardEvent.MTE2_V)
            asc.adds(near, near, 1, size)
        matmul.set_tensor_a(near[32:])
        matmul.set_tensor_b(on_gm(b))
        asc.set_flag(asc.HardEvent.MTE3_V)
        asc.wait_flag(asc.HardEvent.MTE3_V)
        asc.duplicate(near, 9, size)
        matmul.iterate_all(on_gm(c))


def test_a_local_operand_is_read_when_it_is_given(backend):
    a, b, c = small(41, 32), small(32, 16), np.zeros((40, 16), f32)
    from_ub[1](a, b, c, tiled(40, 16, 32), a.size, True)
    same(c, times(a[1:] + 1, b))


def test_a_local_operand_must_be_ready_and_large_enough():
    arguments = small(41, 32), small(32, 16), np.zeros((40, 16), f32), tiled(40, 16, 32)
    assert prove(from_ub, 1, *arguments, 41 * 32, True)
    with ascendcore.use("check"):
        from_ub[1](*arguments, 41 * 32, True)
    with ascendcore.use("check"), fails("unpaired-event", "MTE3 reads", at="set_tensor_a"):
        from_ub[1](*arguments, 41 * 32, False)
    with fails("out-of-bounds", "of A"):
        from_ub[1](*arguments, 40 * 32, True)


@asc.jit
def first_elements(matmul, c, extra):
    block = asc.LocalTensor(asc.float32, VECIN, 0, 256)
    with matmul.iterate() as count:
        matmul.get_tensor_c(block, en_sequential_write=True)
        matmul.get_tensor_c(c)
        extra.set_value(count, block.get_value(0))


@pytest.mark.parametrize(
    ("fields", "order"),
    [({}, "00 10 01 11 02 12"), ({"iterate_order": 1}, "00 01 02 10 11 12"), ({"step_n": 2}, "00 01 10 11 02 12")],
)
def test_the_order_of_blocks(fields, order):
    a, b, firsts = small(20, 9), small(9, 40), np.zeros(6, f32)
    c = multiplied(a, b, np.zeros((20, 40), f32), tiled(20, 40, 9, **fields), first_elements, extra=firsts)
    same(c, times(a, b))
    same(firsts, [c[16 * int(row), 16 * int(column)] for row, column in order.split()])


@asc.jit
def counted_inside(matmul, c, extra):
    total = 5
    with matmul.iterate() as count:
        total += 1
        extra.set_value(count, total)


def test_a_variable_does_not_carry_from_block_to_block():
    multiplied(
        small(32, 8), small(8, 16), np.zeros(1, f32), tiled(32, 16, 8), counted_inside, extra=(seen := np.zeros(2, i32))
    )
    same(seen, [6, 6])


@asc.jit
def partial_sums(matmul, c, extra):
    matmul.set_bias(extra)
    for k in range(3):
        with matmul.iterate(k > 0):
            pass
    matmul.get_tensor_c(c, en_atomic=1)


def test_partial_sums_take_the_bias_once_and_may_be_added_atomically():
    a, b, bias = small(10, 9), small(9, 12), small(12, dtype=f32)
    same(
        multiplied(a, b, np.ones((10, 12), f32), tiled(10, 12, 9, is_bias=1), partial_sums, extra=bias),
        3 * times(a, b) + bias + 1,
    )


@asc.jit
def later(matmul, c, extra):
    block = asc.LocalTensor(asc.float32, VECIN, 0, 256)
    matmul.set_workspace(extra)
    with matmul.iterate(sync=False):
        pass
    for k in range(2):
        matmul.get_tensor_c(block, sync=False)
        asc.data_copy(c[256 * k :], block, 256)


def test_asynchronous_blocks_wait_to_be_fetched():
    a, b = small(32, 8), small(8, 16)
    same(multiplied(a, b, np.zeros((32, 16), f32), tiled(32, 16, 8), later), times(a, b))


def test_nz_operands_and_results():
    a, b, types = (
        small(32, 64, dtype=i8),
        small(64, 96, dtype=i8),
        (Type(GM, NZ, asc.int8), Type(GM, NZ, asc.int8, True), Type(GM, NZ, asc.int32)),
    )
    c = multiplied(in_nz(a, 32), in_nz(b.T, 32), np.zeros((6, 32, 16), i32), tiled(32, 96, 64), types=types)
    same(c, in_nz(times(a, b), 16))


def test_dequantisation_keeps_ten_bits_of_each_scale():
    a, b, scales = small(20, 40, dtype=i8), small(40, 24, dtype=i8), np.linspace(-3, 3, 24, dtype=f32)
    words, ints = scales.view(np.uint32).astype(np.uint64), (Type(GM, ND, asc.int8),) * 2
    kept = (scales.view(np.uint32) & 0xFFFFE000).view(f32)

    def by_column(matmul, c, extra):
        matmul.set_quant_vector(extra)
        matmul.iterate_all(c)

    got = multiplied(
        a, b, np.zeros((20, 24), f16), tiled(20, 24, 40), by_column, (*ints, Type(GM, ND, asc.half)), words
    )
    same(got, (times(a, b) * kept).astype(f16))

    def by_scalar(matmul, c, extra):
        matmul.set_quant_scalar(int(f32(2.5).view(np.uint32)) | (-3 & 511) << 37 | 1 << 46)
        matmul.iterate_all(c)

    got = multiplied(a, b, np.zeros((20, 24), i8), tiled(20, 24, 40), by_scalar, (*ints, Type(GM, ND, asc.int8)))
    same(got, np.clip(np.rint(times(a, b) * 2.5) - 3, -128, 127))


def test_a_scalar_operand_and_hf32():
    def column_sums(matmul, c, extra):
        matmul.set_tensor_a(1)
        matmul.set_hf32(True)
        matmul.iterate_all(c)

    b, types = np.zeros((2, 3), f32), (Type(GM, ND, asc.float32),) * 3
    b[0], b[1] = 1 + np.array([1, 3, 2]) * 2.0**-12, 2
    got = multiplied(b, b, np.zeros(3, f32), tiled(1, 3, 2), column_sums, types, matmul_cube_only=True)
    same(got, 3 + np.array([0, 4, 2]) * 2.0**-12)


@pytest.mark.parametrize(
    ("layout", "axes"), [(Layout.NORMAL, (0, 1, 2, 3)), (Layout.BSNGD, (0, 2, 1, 3)), (Layout.SBNGD, (2, 0, 1, 3))]
)
def test_batches_in_each_layout(layout, axes):
    a, b, search = small(2, 3, 10, 8), small(2, 3, 12, 8), searching(10, 12, 8)
    search.set_a_layout(2, 10, 3, 1, 8)
    search.set_b_layout(2, 12, 3, 1, 8)
    search.set_c_layout(2, 10, 3, 1, 12)
    types = (
        Type(GM, ND, asc.half, False, layout),
        Type(GM, ND, asc.half, True, layout),
        Type(GM, ND, asc.float32, False, layout),
    )

    def all_batches(matmul, c, extra):
        matmul.set_workspace(c)
        matmul.iterate_n_batch(2, 3, 3, False)

    expected = times(a, b.swapaxes(2, 3)).transpose(axes)
    stored = [np.ascontiguousarray(each.transpose(axes)) for each in (a, b)]
    same(multiplied(*stored, np.zeros(expected.shape, f32), found(search), all_batches, types), expected)


def test_the_smaller_batch_is_broadcast_and_each_result_has_its_bias():
    def batch(matmul, c, extra):
        matmul.set_bias(extra)
        matmul.iterate_batch(c, 2, 4, False)

    a, b, bias = small(2, 5, 8), small(4, 8, 6), small(4, 1, 6, dtype=f32)
    types = tuple(Type(GM, ND, each.dtype, False, Layout.NORMAL) for each in HALVES)
    same(
        multiplied(a, b, np.zeros((4, 5, 6), f32), tiled(5, 6, 8, is_bias=1), batch, types, bias),
        times(a.repeat(2, 0), b) + bias,
    )


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"base_m": 24}, "base_m must be a multiple of 16, not 24"),
        ({"base_k": 0}, "base_k must be 1 to"),
        ({"single_core_n": 48}, "single_core_n is 48, which is more than n, 32"),
        ({"base_m": 256, "base_n": 256}, "takes 262144 bytes, but L0C has 131072"),
        ({"base_m": 256, "base_k": 128, "db_l0a": 2}, "L0A has 65536"),
        ({"base_n": 272, "is_bias": 1}, "the bias table has 1024"),
        ({"depth_a1": 600}, "L1 has 524288"),
        ({"depth_b1": 3, "step_k_b": 2}, "depth_b1 must be once or twice"),
        ({"used_core_num": 49}, "used_core_num must be 1 to 48"),
        ({"iterate_order": 2}, "iterate_order must be 0 to 1"),
        ({"k_a": 70000}, "intrinsics_check"),
    ],
)
def test_a_tiling_that_breaks_a_constraint(fields, text):
    with fails("bad-operand", text, at="register_matmul"):
        multiplied(small(32, 32), small(32, 32), np.zeros((32, 32), f32), tiled(32, 32, 32, **fields))


def unregistered(*_):
    matmul = asc.adv.Matmul(*HALVES)
    matmul.init(tiled(32, 32, 32))
    matmul.iterate()


@pytest.mark.parametrize(
    ("body", "code", "text"),
    [
        (lambda matmul, c, extra: matmul.set_bias(extra), "bad-operand", "is_bias is 1"),
        (lambda matmul, c, extra: matmul.set_tail(0), "bad-operand", "M must be above 0"),
        (lambda matmul, c, extra: matmul.get_tensor_c(c), "bad-operand", "no block of C has been computed"),
        (
            lambda matmul, c, extra: (matmul.set_tensor_b(1), matmul.iterate_all(c)),
            "bad-operand",
            "N must be 1, not 32",
        ),
        (unregistered, "bad-operand", "not registered"),
        (lambda matmul, c, extra: matmul.iterate(True), "bad-operand", "en_partial_sum needs one block"),
        (
            lambda matmul, c, extra: matmul.set_tensor_a(asc.LocalTensor(asc.half), True),
            "bad-operand",
            "is_trans=False",
        ),
        (
            lambda matmul, c, extra: matmul.iterate_all(asc.LocalTensor(asc.float32, VECIN, 0, 64)),
            "bad-operand",
            "the type of C says GM",
        ),
        (lambda matmul, c, extra: matmul.iterate_all(c[1:]), "out-of-bounds", "store to 'c'"),
        (lambda matmul, c, extra: matmul.set_tensor_b(c), "compile", "B must hold float16"),
        (lambda matmul, c, extra: matmul.iterate_batch(c, 1, 1, False), "compile", "layout"),
        (lambda matmul, c, extra: matmul.iterate_all(c, fake_msg=True), "unsupported", "fake_msg"),
        (lambda *_: asc.adv.Matmul(*HALVES).iterate(), "bad-operand", "has no tiling"),
        (lambda *_: asc.adv.Matmul(*HALVES[::-1]), "compile", "cannot multiply float32 by float16"),
    ],
)
def test_misuse(body, code, text):
    with fails(code, text):
        multiplied(small(32, 32), small(32, 32), np.zeros((32, 32), f32), tiled(32, 32, 32), body)
