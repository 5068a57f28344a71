"""Computes relu(a @ b + bias) block by block, in PyAsc.  ascendcore run examples/pyasc_matmul_relu.py"""

import asc
import numpy as np
from asc.lib import host

GM, ND = asc.TPosition.GM, asc.CubeFormat.ND


@asc.jit
def on_gm(address):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


@asc.jit
def at_most(value, limit):
    return value if value < limit else limit


@asc.jit
def matmul_relu(a, b, bias, out, tiling: asc.adv.TCubeTiling, workspace):
    pipe, results = asc.TPipe(), asc.TQue(asc.TPosition.VECOUT, 1)
    matmul = asc.adv.Matmul(
        asc.adv.MatmulType(GM, ND, a.dtype),
        asc.adv.MatmulType(GM, ND, b.dtype),
        asc.adv.MatmulType(asc.TPosition.VECIN, ND, asc.float32),
        asc.adv.MatmulType(GM, ND, asc.float32),
    )
    asc.adv.register_matmul(pipe, workspace, matmul, tiling)
    pipe.init_buffer(results, 2, tiling.base_m * tiling.base_n * 4)

    # Each vector core takes one part of the result. The last along each axis may be smaller.
    core, parts_down = asc.get_block_idx(), asc.ceildiv(tiling.m, tiling.single_core_m)
    top, left = core % parts_down * tiling.single_core_m, core // parts_down * tiling.single_core_n
    if core < tiling.used_core_num:
        rows, columns = at_most(tiling.m - top, tiling.single_core_m), at_most(tiling.n - left, tiling.single_core_n)
        matmul.set_tensor_a(on_gm(a + top * tiling.k_a))
        matmul.set_tensor_b(on_gm(b + left))
        matmul.set_bias(on_gm(bias + left))
        matmul.set_tail(rows, columns)
        blocks_down = asc.ceildiv(rows, tiling.base_m)
        with matmul.iterate() as block:
            row, column = block % blocks_down * tiling.base_m, block // blocks_down * tiling.base_n
            height, width = at_most(rows - row, tiling.base_m), at_most(columns - column, tiling.base_n)
            result = results.alloc_tensor(asc.float32)
            matmul.get_tensor_c(result, en_sequential_write=True)
            asc.relu(result, result, height * width)
            results.enque(result)
            result = results.deque(asc.float32)
            gaps = asc.DataCopyParams(height, width // 8, 0, (tiling.n - width) // 8)
            asc.data_copy(on_gm(out + (top + row) * tiling.n + left + column), result, gaps)
            results.free_tensor(result)
        matmul.end()


def tiling_for(m, n, k):
    search = host.MultiCoreMatmulTiling(host.get_ascendc_platform())
    search.set_dim(8)
    search.set_a_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16, False)
    search.set_b_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16, False)
    search.set_c_type(host.TPosition.VECIN, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    search.set_bias_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    search.set_org_shape(m, n, k)
    search.set_shape(m, n, k)
    search.enable_bias(True)
    search.set_traverse(host.MatrixTraverse.FIRSTM)
    tiling = asc.adv.TCubeTiling()
    assert search.get_tiling(tiling) == 0
    return tiling


m, n, k = 500, 328, 72  # n is a multiple of 8, so that each row of a block is whole blocks of 32 bytes
rng = np.random.default_rng(0)
a, b = rng.standard_normal((m, k)).astype(np.float16), rng.standard_normal((k, n)).astype(np.float16)
bias, out = rng.standard_normal(n).astype(np.float32), np.zeros((m, n), np.float32)
tiling, workspace = tiling_for(m, n, k), np.zeros(16 * 2**20, np.uint8)
matmul_relu[(tiling.used_core_num + 1) // 2](a, b, bias, out, tiling, workspace)  # a block has two vector cores
np.testing.assert_allclose(out, np.maximum(a.astype(np.float32) @ b.astype(np.float32) + bias, 0), atol=1e-4)
print("matches NumPy")
