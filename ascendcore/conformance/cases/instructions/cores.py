from typing import Any

import asc
import numpy as np
from asc.runtime.config import KernelType

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases, launched
from ascendcore.conformance.cases.instructions import tensor_at

_SLOT = 16


def _relay(slots: Any) -> None:
    """The cube of each block adds up what its two vector cores have written."""
    core, table = asc.get_block_idx(), tensor_at(slots)
    if asc.ascend_is_aiv():
        table.set_value(core * _SLOT, core + 10 * asc.get_block_num())
        asc.cross_core_set_flag(3, 2, asc.PipeID.PIPE_MTE3)
    else:
        asc.cross_core_wait_flag(3, 2, asc.PipeID.PIPE_MTE2)
        table.set_value((4 + core) * _SLOT, table.get_value(2 * core * _SLOT) + table.get_value((2 * core + 1) * _SLOT))


def cross_core_wait_flag() -> Cases:
    mixed = asc.jit(_relay, kernel_type=KernelType.MIX_AIC_1_2)
    expected = np.array([20, 21, 22, 23, 41, 45], np.int32)
    yield Scenario(
        "vector cores to their cube", lambda: launched(mixed, 2, [np.zeros((6, _SLOT), np.int32)])[0][:, 0], expected
    )
