"""A PyPTO kernel that writes new keys into a paged cache, for batches of any size: `ascendcore run FILE`."""

import numpy as np
import pypto

BLOCKS, BLOCK_SIZE, HEAD = 16, 8, 64
TILE = 4


@pypto.frontend.jit
def append_keys(
    cache: pypto.Tensor([BLOCKS, BLOCK_SIZE, 1, HEAD], pypto.DT_FP16),
    slots: pypto.Tensor([pypto.DYNAMIC, 1], pypto.DT_INT32),
    keys: pypto.Tensor([pypto.DYNAMIC, 1, 1, HEAD], pypto.DT_FP32),
):
    print("compiling append_keys")  # as on the device, this prints only while the kernel is built
    pypto.set_vec_tile_shapes(TILE, 1, 1, HEAD)
    for i in pypto.loop(pypto.ceildiv(slots.shape[0], TILE)):
        # The last views are cut to the batch.
        rows = pypto.view(keys, [TILE, 1, 1, HEAD], [i * TILE, 0, 0, 0])
        places = pypto.view(slots, [TILE, 1], [i * TILE, 0])
        cache.move(pypto.scatter_update(cache, -2, places, pypto.cast(rows, pypto.DT_FP16)))


random = np.random.default_rng(0)
cache = np.zeros((BLOCKS, BLOCK_SIZE, 1, HEAD), np.float16)
expected = np.zeros((BLOCKS * BLOCK_SIZE, HEAD), np.float16)
for batch in (3, 10, 32):
    slots = random.permutation(BLOCKS * BLOCK_SIZE)[:batch, None].astype(np.int32)
    slots[1] = -1  # a request that has finished
    keys = random.standard_normal((batch, 1, 1, HEAD), np.float32)
    append_keys(cache, slots, keys)

    live = slots[:, 0] >= 0
    expected[slots[live, 0]] = keys[live, 0, 0]
    np.testing.assert_array_equal(cache.reshape(expected.shape), expected)
    print(f"batch of {batch}: matches NumPy")
