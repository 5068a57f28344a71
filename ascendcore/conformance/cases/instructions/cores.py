from functools import partial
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


def _in_turn(flags: Any, digits: Any) -> None:
    """Each block appends its number, and the first waits to hear that the last has done so."""
    core, number, scratch = asc.get_block_idx(), tensor_at(digits), asc.LocalTensor(asc.int32, tile_size=32)
    scratch.set_value(24, 1)
    asc.wait_pre_block(tensor_at(flags), scratch)
    number.set_value(0, number.get_value(0) * 10 + core + 1)
    asc.notify_next_block(tensor_at(flags), scratch)
    if core == 2:
        asc.ib_set(tensor_at(flags), scratch, 2, 1)
    if core == 0:
        asc.ib_wait(tensor_at(flags), scratch, 2, 1)
        number.set_value(1, number.get_value(0))


def block_turn() -> Cases:
    flags, digits = np.zeros(48, np.int32), np.zeros(2, np.int32)
    yield Scenario("three blocks", partial(launched, asc.jit(_in_turn), 3, [flags, digits]), [flags, digits + 123])
