from functools import partial
from typing import Any

import asc
import numpy as np
from asc.runtime.config import KernelType

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases, launched
from ascendcore.conformance.cases.instructions import barrier, tensor_at

_AT = asc.TPosition


def _products(a: Any, b: Any, indices: Any, c: Any) -> None:
    """A of 16 by 64 times a B of ones, plus A times a sparse B."""
    near, weights, picks = (
        asc.LocalTensor(dtype, _AT.A1, address, size)
        for dtype, address, size in ((asc.int8, 0, 1024), (asc.int8, 1024, 512), (asc.uint8, 1536, 128))
    )
    left, right = (asc.LocalTensor(asc.int8, position, 0, 1024) for position in (_AT.A2, _AT.B2))
    total = asc.LocalTensor(asc.int32, _AT.CO1, 0, 256)
    asc.data_copy(near, tensor_at(a), asc.Nd2NzParams(1, 16, 64, 0, 64, 16, 1, 0))
    asc.data_copy(weights, tensor_at(b), 512)
    asc.data_copy(picks, tensor_at(indices), 128)
    barrier()
    asc.set_hf32_mode(False)
    asc.load_data(left, near, asc.LoadData3DParamsV2(l1_w=16, channel_size=64, k_extension=64, m_extension=16))
    asc.init_const_value(right.reinterpret_cast(asc.int16), asc.InitConstValueParams(1, 2, 0, np.int16(0x0101)))
    barrier()
    asc.mmad(total, left, right, asc.MmadParams(16, 16, 64, unit_flag=0, cmatrix_source=0, cmatrix_init_val=1))
    barrier()
    asc.load_data(left, near, asc.LoadData2DParams(0, 2, 1))
    asc.load_data_with_sparse(right, weights, picks, asc.LoadData2DParams())
    barrier()
    asc.mmad_with_sparse(total, left, right, asc.MmadParams(16, 16, 64, True, 0, False, False, False))
    barrier()
    asc.fixpipe(tensor_at(c), total, asc.FixpipeParamsV220(16, 16, 16, 16, relu_en=True))


def _on_the_cube(a: Any, b: Any, indices: Any, c: Any) -> None:
    _products(a, b, indices, c)


def mmad() -> Cases:
    a, kept = (np.random.default_rng(0).integers(-9, 9, (16, width), np.int8) for width in (64, 32))
    b = np.ones((16, 16, 4), np.int32)
    b[:, :, [1, 3]] += kept.reshape(16, 16, 2)
    arrays = [a, kept, np.full(128, 0b10011001, np.uint8), np.zeros((16, 16), np.int32)]
    run = partial(launched, asc.jit(_on_the_cube, kernel_type=KernelType.AIC_ONLY), 1, arrays)
    yield Scenario("dense, then sparse", lambda: run()[-1], (a @ b.reshape(16, 64).T).clip(0))
