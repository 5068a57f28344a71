import asc
import numpy as np
import pytest
from asc.runtime.config import KernelType

import ascendcore
from on_chip import on_gm
from support import fails, same

MTE2, MTE3, VECIN = asc.PipeID.PIPE_MTE2, asc.PipeID.PIPE_MTE3, asc.TPosition.VECIN


@asc.jit
def who(out, registers: asc.ConstExpr):
    if registers:
        kind = asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, asc.half)
        asc.adv.register_matmul(asc.TPipe(), out, asc.adv.Matmul(kind, kind, kind))
    row = on_gm(out + (asc.get_block_idx() + (4 if asc.ascend_is_aic() else 0)) * 16)
    row.set_value(0, 100 * asc.get_block_num() + 10 * asc.get_task_ratio() + asc.get_sub_block_idx())


@pytest.mark.parametrize(
    ("registers", "options", "expected"),
    [
        (False, {}, [210, 210, 0, 0, 0, 0]),
        (True, {}, [220, 221, 220, 221, 0, 0]),
        (True, {"matmul_cube_only": True}, [0, 0, 0, 0, 210, 210]),
        (False, {"matmul_cube_only": True}, [210, 210, 0, 0, 0, 0]),
        (False, {"kernel_type": KernelType.AIC_ONLY}, [0, 0, 0, 0, 210, 210]),
        (False, {"kernel_type": KernelType.MIX_AIC_1_1}, [210, 210, 0, 0, 210, 210]),
        (False, {"kernel_type": KernelType.MIX_AIC_1_2}, [220, 221, 220, 221, 210, 210]),
    ],
)
def test_the_cores_of_each_kind_of_launch(registers, options, expected):
    who[2](out := np.zeros((6, 16), np.int32), registers, **options)
    same(out[:, 0], expected)


@asc.jit(kernel_type=KernelType.MIX_AIC_1_2)
def swap(x, out, mode: asc.ConstExpr, sets: asc.ConstExpr, waits: asc.ConstExpr):
    """Each vector core fills its own unified buffer, and then reads what another has written. The cube skips that."""
    core, mine = asc.get_block_idx(), asc.LocalTensor(asc.int32, VECIN, 0, 16)
    asc.duplicate(mine, core, 16)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(on_gm(x + 16 * core), mine, 16)
    if asc.ascend_is_aiv():
        if sets:
            asc.cross_core_set_flag(1, mode, MTE3)
        if waits:
            asc.cross_core_wait_flag(1, mode, MTE2)
        on_gm(out).set_value(16 * core, on_gm(x).get_value(16 * (core ^ (1 if mode else 3))) * 10 + mine.get_value(0))


def swapped(mode, sets=True, waits=True):
    swap[2](np.zeros(64, np.int32), out := np.zeros((4, 16), np.int32), mode, sets, waits)
    return out[:, 0].tolist()


def test_barriers_of_flags(backend):
    assert (swapped(0), swapped(1)) == ([30, 21, 12, 3], [10, 1, 32, 23])


def test_a_missing_flag():
    with fails("deadlock", "which it has not set"):
        swapped(0, sets=False)
    with fails("deadlock", "waits for event 1"):
        swapped(2)
    with ascendcore.use("check"):
        swapped(0)
        with fails("race"):
            swapped(0, sets=False, waits=False)


def test_work_for_a_core_that_the_launch_lacks():
    @asc.jit
    def kernel(x):
        asc.data_copy(asc.LocalTensor(asc.int32, asc.TPosition.A1, 0, 8), on_gm(x), 8)

    with ascendcore.use("check"):
        kernel[1](np.zeros(8, np.int32), kernel_type=KernelType.AIC_ONLY)
        with fails("device-differs", "needs a cube core"):
            kernel[1](np.zeros(8, np.int32))
