from functools import partial

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import Tensor, on_chip


def _transpose(matrix: Tensor, channels_last: Tensor, src: Tensor, work: Tensor) -> None:
    asc.transpose(matrix, src)
    asc.transpose(channels_last, src, work, asc.TransposeParamsExt(2, 3, 4, 4, asc.TransposeType.TRANSPOSE_NCHW2NHWC))


def transpose() -> Cases:
    x = np.arange(256, dtype=np.float16)
    expected = [x.reshape(16, 16).T, x[:96].reshape(2, 3, 4, 4).transpose(0, 2, 3, 1)]
    run = partial(on_chip, _transpose, [*map(np.zeros_like, expected)], x, np.zeros(1024, np.uint8))
    yield Scenario("a matrix and a layout", run, expected)


def _transpose_blocks(dst: Tensor, src: Tensor) -> None:
    targets, sources = [dst[16 * row] for row in range(16)], [src[32 * row] for row in range(16)]
    asc.trans_data_to_5hd(targets, sources, asc.TransDataTo5HDParams(False, False, 2, 16, 1))


def trans_data_to_5hd() -> Cases:
    x = np.arange(512, dtype=np.int16).reshape(16, 32)
    yield Scenario("two repeats", partial(on_chip, _transpose_blocks, [np.zeros_like(x.T)], x), x.T)
