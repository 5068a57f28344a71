"""Joins a list of matrices side by side, in PyAsc.  ascendcore run examples/pyasc_concatenate.py"""

import asc
import numpy as np

MAX_WIDTH = 1024


@asc.jit
def concatenate(matrices, out, total_width: int):
    out_gm, size = asc.GlobalTensor(), out.dtype.sizeof()
    out_gm.set_global_buffer(out)
    pipe, queue = asc.TPipe(), asc.TQueBind(asc.TPosition.VECIN, asc.TPosition.VECOUT, 1)
    pipe.init_buffer(queue, 2, MAX_WIDTH * size)

    members, desc = asc.ListTensorDesc(matrices), asc.TensorDesc(out.dtype)
    shape = asc.array(asc.uint64, 2)
    desc.set_shape_addr(shape)

    column = 0
    for index in range(members.get_size()):
        members.get_desc(desc, index)
        matrix, width = desc.get_data_obj(), desc.get_shape(1).cast(asc.int32)
        one_row = asc.DataCopyExtParams(block_len=width * size)
        for row in range(asc.get_block_idx(), desc.get_shape(0), asc.get_block_num()):
            arriving = queue.alloc_tensor(out.dtype)
            asc.data_copy_pad(arriving, matrix[row * width :], one_row, asc.DataCopyPadExtParams(out.dtype))
            queue.enque(arriving)
            leaving = queue.deque(out.dtype)
            asc.data_copy_pad(out_gm[row * total_width + column :], leaving, one_row)
            queue.free_tensor(leaving)
        column += width


rng = np.random.default_rng(0)
matrices = [rng.random((30, width), np.float32) for width in (5, 100, 1, 37)]
out = np.empty((30, 143), np.float32)
concatenate[4](matrices, out, 143)
np.testing.assert_array_equal(out, np.concatenate(matrices, axis=1))
print("matches NumPy")
