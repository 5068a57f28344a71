from functools import partial
from typing import Any

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import barrier, on_cores, tensor_at

_X = np.arange(1, 65, dtype=np.int32)


def _add_rows(x: Any, out: Any) -> None:
    rows = asc.LocalTensor(asc.int32, asc.TPosition.VECIN, 0, 32)
    asc.data_copy(rows, tensor_at(x + 1), asc.DataCopyParams(2, 2, 1, 0))
    barrier()
    asc.set_atomic_add(asc.int32)
    asc.data_copy(tensor_at(out), rows, 32)
    asc.set_atomic_none()


def _overrun(x: Any, _: Any) -> None:
    asc.data_copy(asc.LocalTensor(asc.int32, asc.TPosition.VECIN, 0, 32), tensor_at(x), 40)


def data_copy() -> Cases:
    expected = _X[:32] + 3 * np.concatenate([_X[1:17], _X[25:41]])
    yield Scenario("rows, added by three cores", partial(on_cores, 3, _add_rows, _X, _X[:32]), [_X, expected])
    yield Scenario("past a tensor's end", partial(on_cores, 1, _overrun, _X, _X), fault="out-of-bounds")


def _pad_rows(x: Any, out: Any) -> None:
    rows = asc.LocalTensor(asc.int32, asc.TPosition.VECIN, 0, 16)
    asc.set_pad_value(-7)
    padding = asc.DataCopyPadExtParams(asc.int32, False, 2, 1)
    asc.data_copy_pad(rows, tensor_at(x), asc.DataCopyExtParams(2, 12, 8, 0), padding)
    barrier()
    asc.data_copy_pad(tensor_at(out), rows, asc.DataCopyExtParams(2, 28, 0, 4))


def data_copy_pad() -> Cases:
    expected = np.array([-7, -7, 1, 2, 3, -7, -7, 0, -7, -7, 6, 7, 8, -7, -7, 0], np.int32)
    yield Scenario("in and out", partial(on_cores, 1, _pad_rows, _X, expected * 0), [_X, expected])
