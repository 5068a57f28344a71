import numpy as np

from ascendcore_numpy.batch import Array, Ctx, accessed, hook


@hook
def buffer_address(ctx: Ctx, buffer: Array) -> Array:
    handles, places = np.unique(buffer, return_inverse=True)
    addresses: Array = np.array([accessed(ctx, handle).buffer.address for handle in handles.tolist()])
    return addresses[places].reshape(buffer.shape)


@hook
def retype(buffer: Array) -> Array:
    """A handle has no type here: each access takes it from the IR."""
    return buffer


@hook
def find_buffer(ctx: Ctx, address: Array) -> Array:
    buffers = ctx.state.run.launch.buffers
    found = np.full(address.shape, len(buffers) - 1, np.int32)
    for handle, buffer in reversed(list(enumerate(buffers))):
        found[(address >= buffer.bytes.start) & (address < buffer.bytes.stop)] = handle
    return found
