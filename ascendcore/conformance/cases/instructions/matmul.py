from typing import Any

import asc
import numpy as np

from ascendcore.conformance.case import Array, Scenario
from ascendcore.conformance.cases import Cases, launched
from ascendcore.conformance.cases.instructions import tensor_at

_M, _N, _K = 24, 40, 20


def _registered(workspace: Any, layout: object) -> Any:
    types = [
        asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, each, False, layout)
        for each in (asc.half, asc.half, asc.float32)
    ]
    sizes = {"m": _M, "n": _N, "k_a": _K, "k_b": _K, "single_core_m": _M, "single_core_n": _N, "single_core_k": _K}
    sizes |= {"base_m": 16, "base_n": 32, "base_k": 16}
    ones = dict.fromkeys(("used_core_num", "depth_a1", "depth_b1", "step_m", "step_n", "is_bias"), 1)
    matmul = asc.adv.Matmul(*types)
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul, asc.adv.TCubeTiling(**sizes, **ones))
    return matmul


def _twice(a: Any, b: Any, bias: Any, whole: Any, blocks: Any) -> None:
    matmul = _registered(a, asc.LayoutMode.NONE)
    matmul.set_tensor_a(tensor_at(a))
    matmul.set_tensor_b(tensor_at(b))
    if asc.get_block_idx() == 0:
        matmul.set_bias(tensor_at(bias))
    if asc.get_block_idx() == 0:
        matmul.iterate_all(tensor_at(whole))
    else:
        with matmul.iterate():
            matmul.get_tensor_c(tensor_at(blocks))


def _matrices(*shapes: tuple[int, ...]) -> list[Array]:
    return [(np.arange(np.prod(shape)) * 7 % 11 - 5).reshape(shape).astype(np.float16) for shape in shapes]


def matmul_all() -> Cases:
    (a, b), bias, zeros = _matrices((_M, _K), (_K, _N)), np.arange(_N, dtype=np.float32), np.zeros((_M, _N), np.float32)
    product = a.astype(np.float32) @ b.astype(np.float32) + 0.0
    yield Scenario(
        "whole and by blocks",
        lambda: launched(asc.jit(_twice), 1, [a, b, bias, zeros, zeros])[3:],
        [product + bias, product],
    )


def _batches(a: Any, b: Any, out: Any) -> None:
    matmul = _registered(a, asc.LayoutMode.NORMAL)
    matmul.set_tensor_a(tensor_at(a))
    matmul.set_tensor_b(tensor_at(b))
    matmul.set_workspace(tensor_at(out))
    if asc.get_block_idx() == 0:
        matmul.iterate_n_batch(1, 2, 1, False, sync=False)
        fetched = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 2 * _M * _N)
        matmul.get_batch_tensor_c(fetched, 2, 1, sync=False)
        asc.data_copy(tensor_at(out + 2 * _M * _N), fetched, 2 * _M * _N)


def matmul_batch() -> Cases:
    a, b = _matrices((2, _M, _K), (_K, _N))
    expected = np.stack([a.astype(np.float32) @ b.astype(np.float32) + 0.0] * 2)
    yield Scenario("two by one", lambda: launched(asc.jit(_batches), 1, [a, b, np.zeros_like(expected)])[2], expected)
