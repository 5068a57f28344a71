"""In PyAsc. The last block runs 256 elements past the end of both tensors."""

import asc
import numpy as np


@asc.jit
def double(x, out, tiles: int, size: asc.ConstExpr[int]):
    x_gm, out_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    out_gm.set_global_buffer(out)
    pipe = asc.TPipe()
    inputs, outputs = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(inputs, 2, size * 4)
    pipe.init_buffer(outputs, 2, size * 4)
    for tile in range(tiles):
        start = (asc.get_block_idx() * tiles + tile) * size
        arriving = inputs.alloc_tensor(x.dtype)
        asc.data_copy(arriving, x_gm[start:], size)
        inputs.enque(arriving)
        source, result = inputs.deque(x.dtype), outputs.alloc_tensor(x.dtype)
        asc.add(result, source, source, size)
        inputs.free_tensor(source)
        outputs.enque(result)
        leaving = outputs.deque(x.dtype)
        asc.data_copy(out_gm[start:], leaving, size)
        outputs.free_tensor(leaving)


x = np.ones(8 * 2 * 4096 - 256, np.float32)
double[8](x, np.zeros_like(x), 2, 4096)
