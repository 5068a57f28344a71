"""PyAsc's gather and Matmul, and PyPTO's scatter_update, timed as the kernels of speed.py are.

ascendcore run --backend cpp benchmarks/dialects.py --against torch
"""

import asc
import numpy as np
import pypto
import timing
import torch
from asc.lib import host

VECIN, VECOUT = asc.TPosition.VECIN, asc.TPosition.VECOUT
WIDTH = 2048
BLOCKS, BLOCK_SIZE, HEAD = 256, 128, 256


@asc.jit
def gather_kernel(x, byte_offsets, out, rows: int):
    x_gm, offsets_gm, out_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    offsets_gm.set_global_buffer(byte_offsets)
    out_gm.set_global_buffer(out)
    pipe = asc.TPipe()
    inputs, picks, outputs = asc.TQue(VECIN, 1), asc.TQue(VECIN, 1), asc.TQue(VECOUT, 1)
    for queue in (inputs, picks, outputs):
        pipe.init_buffer(queue, 2, WIDTH * 4)
    for row in range(asc.get_block_idx(), rows, asc.get_block_num()):
        values, offsets = inputs.alloc_tensor(x.dtype), picks.alloc_tensor(asc.uint32)
        asc.data_copy(values, x_gm[row * WIDTH :], WIDTH)
        asc.data_copy(offsets, offsets_gm[row * WIDTH :], WIDTH)
        inputs.enque(values)
        picks.enque(offsets)
        values, offsets, picked = inputs.deque(x.dtype), picks.deque(asc.uint32), outputs.alloc_tensor(x.dtype)
        asc.gather(picked, values, offsets, 0, count=WIDTH)
        outputs.enque(picked)
        inputs.free_tensor(values)
        picks.free_tensor(offsets)
        picked = outputs.deque(x.dtype)
        asc.data_copy(out_gm[row * WIDTH :], picked, WIDTH)
        outputs.free_tensor(picked)


def pyasc_gather(shrink):
    x = torch.randn(1024 // shrink, WIDTH)
    ids, out, other = torch.randint(0, WIDTH, x.shape), torch.empty_like(x), torch.empty_like(x)
    byte_offsets = (4 * ids).numpy().astype(np.uint32)
    return (
        lambda: gather_kernel[48](x, byte_offsets, out, len(x)),
        out,
        lambda: torch.gather(x, 1, ids, out=other),
        lambda: np.take_along_axis(x.numpy(), ids.numpy(), 1),
    )


@asc.jit
def matmul_kernel(a, b, out, tiling, workspace):
    matmul = asc.adv.Matmul(
        *[asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, each.dtype) for each in (a, b, out)]
    )
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul, tiling)
    core, down = asc.get_block_idx(), tiling.m // tiling.single_core_m
    top, left = core % down * tiling.single_core_m, core // down * tiling.single_core_n
    a_gm, b_gm, out_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
    a_gm.set_global_buffer(a + top * tiling.k_a)
    b_gm.set_global_buffer(b + left)
    out_gm.set_global_buffer(out + top * tiling.n + left)
    matmul.set_tensor_a(a_gm)
    matmul.set_tensor_b(b_gm)
    matmul.iterate_all(out_gm)
    matmul.end()


def pyasc_matmul(shrink):
    """float16 into float32, on the cores that the search picks of 48. The references get float32 copies beforehand."""
    m, side = max(32, 1024 // shrink), 1024
    a, b = torch.randint(-4, 5, (m, side)).half(), torch.randint(-4, 5, (side, side)).half()
    (out, other), wide = torch.empty(2, m, side), (a.float(), b.float())
    search, tiling = host.MultiCoreMatmulTiling(host.get_ascendc_platform()), asc.adv.TCubeTiling()
    for setter in (search.set_a_type, search.set_b_type):
        setter(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16, False)
    search.set_shape(m, side, side)
    search.get_tiling(tiling)
    workspace = np.zeros(16 * 2**20, np.uint8)
    return (
        lambda: matmul_kernel[tiling.used_core_num // 2](a, b, out, tiling, workspace),
        out,
        lambda: torch.matmul(*wide, out=other),
        lambda: wide[0].numpy() @ wide[1].numpy(),
    )


@pypto.frontend.jit
def update_kernel(
    cache: pypto.Tensor([BLOCKS, BLOCK_SIZE, 1, HEAD], pypto.DT_FP32),
    slots: pypto.Tensor([pypto.DYNAMIC, 1], pypto.DT_INT64),
    keys: pypto.Tensor([pypto.DYNAMIC, 1, 1, HEAD], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(16, 1, 1, HEAD)
    cache.move(pypto.scatter_update(cache, -2, slots, keys))


def pypto_scatter_update(shrink):
    keys, slots = torch.randn(8192 // shrink, HEAD), torch.randperm(BLOCKS * BLOCK_SIZE)[: 8192 // shrink]
    out, other = (torch.zeros(BLOCKS * BLOCK_SIZE, HEAD) for _ in range(2))
    arguments = out.view(BLOCKS, BLOCK_SIZE, 1, HEAD), slots[:, None], keys[:, None, None]

    def with_numpy():
        other.numpy()[slots.numpy()] = keys.numpy()
        return other

    return lambda: update_kernel(*arguments), out, lambda: other.index_copy_(0, slots, keys), with_numpy


WORKLOADS = [pyasc_gather, pyasc_matmul, pypto_scatter_update]

if __name__ == "__main__":
    timing.main(WORKLOADS)
