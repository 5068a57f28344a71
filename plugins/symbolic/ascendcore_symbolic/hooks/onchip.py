from ascendcore.backend import Buffer
from ascendcore.ir import DType, dtypes
from ascendcore.ir.terms import Constant
from ascendcore_symbolic.algebra import exact
from ascendcore_symbolic.scene import SymbolicBuffer, handle
from ascendcore_symbolic.tracer import Ctx, Terms, hook


@hook
def alloc(ctx: Ctx, key: int, dtype: DType, space: str, size: int, banks: int) -> Terms:
    memories, storage = ctx.state.memories, (space, key)
    if all(memory.storage != storage for memory in memories):
        memories.append(
            SymbolicBuffer(
                Buffer(space, dtype, 0, 0, size * banks, True, storage), exact(size * banks), storage, is_on_chip=True
            )
        )
    return handle([memory.storage for memory in memories].index(storage)), Constant(dtypes.int64, 0)
