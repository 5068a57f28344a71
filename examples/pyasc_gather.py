"""Picks the same columns from each row of a matrix, in PyAsc.  ascendcore run examples/pyasc_gather.py"""

import asc
import numpy as np

VECIN, VECOUT = asc.TPosition.VECIN, asc.TPosition.VECOUT


@asc.jit
def pick_columns(matrix, byte_offsets, out, rows: int, width: asc.ConstExpr[int], picks: asc.ConstExpr[int]):
    matrix_gm, offsets_gm, out_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
    matrix_gm.set_global_buffer(matrix)
    offsets_gm.set_global_buffer(byte_offsets)
    out_gm.set_global_buffer(out)

    pipe = asc.TPipe()
    inputs, outputs, offsets_buffer = asc.TQue(VECIN, 1), asc.TQue(VECOUT, 1), asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(inputs, 2, width * matrix.dtype.sizeof())
    pipe.init_buffer(outputs, 2, picks * out.dtype.sizeof())
    pipe.init_buffer(offsets_buffer, picks * asc.uint32.sizeof())

    offsets = offsets_buffer.get(asc.uint32)
    asc.data_copy(offsets, offsets_gm, picks)
    asc.set_flag(asc.HardEvent.MTE2_V, 0)
    asc.wait_flag(asc.HardEvent.MTE2_V, 0)

    for row in range(asc.get_block_idx(), rows, asc.get_block_num()):
        arriving = inputs.alloc_tensor(matrix.dtype)
        asc.data_copy(arriving, matrix_gm[row * width :], width)
        inputs.enque(arriving)

        source, picked = inputs.deque(matrix.dtype), outputs.alloc_tensor(out.dtype)
        asc.gather(picked, source, offsets, 0, picks)
        inputs.free_tensor(source)
        outputs.enque(picked)

        leaving = outputs.deque(out.dtype)
        asc.data_copy(out_gm[row * picks :], leaving, picks)
        outputs.free_tensor(leaving)


rng = np.random.default_rng(0)
matrix, columns = rng.random((100, 1024), np.float32), rng.integers(0, 1024, 256)
out = np.empty((100, 256), np.float32)
pick_columns[8](matrix, (columns * matrix.itemsize).astype(np.uint32), out, 100, 1024, 256)
np.testing.assert_array_equal(out, matrix[:, columns])
print("matches NumPy")
