import asc
import numpy as np
import pytest

from on_chip import on_chip
from support import fails, same

X = np.arange(2 * 3 * 4 * 8, dtype=np.float32)


def test_a_matrix_and_both_layouts(backend):
    def body(square, last, first, x, work):
        asc.transpose(square, square)
        asc.transpose(last, x, work, asc.TransposeParamsExt(2, 3, 4, 8, asc.TransposeType.TRANSPOSE_NCHW2NHWC))
        asc.transpose(first, x, work, asc.TransposeParamsExt(2, 3, 4, 8, asc.TransposeType.TRANSPOSE_NHWC2NCHW))

    matrix = np.arange(256, dtype=np.int16)
    square, last, first, *_ = on_chip(body, matrix, X * 0, X * 0, X, np.zeros(32, np.uint8))
    same(square, matrix.reshape(16, 16).T.ravel())
    same(last, X.reshape(2, 3, 4, 8).transpose(0, 2, 3, 1).ravel())
    same(first, X.reshape(2, 4, 8, 3).transpose(0, 3, 1, 2).ravel())


def _in_tensor(table, views):
    for k, view in enumerate(views):
        table.set_value(k, view.get_phy_addr())
    return table


@pytest.mark.parametrize(
    "spell", [lambda _, views: views, lambda _, views: [each.get_phy_addr() for each in views], _in_tensor]
)
def test_channels_go_last_in_each_spelling(spell):
    def body(dst, src, targets, sources):
        to, origin = [dst[16 * k] for k in range(16)], [src[48 * k] for k in range(16)]
        params = asc.TransDataTo5HDParams(False, False, 3, 16, 1)
        asc.trans_data_to_5hd(spell(targets, to), spell(sources, origin), params)

    x = np.arange(16 * 48, dtype=np.float16)
    same(on_chip(body, x * 0, x, *np.zeros((2, 16), np.uint64))[0], x.reshape(16, 48).T.ravel())


def test_bare_numbers_have_no_element_type():
    with fails("compile", "get_phy_addr"):
        on_chip(lambda _: asc.trans_data_to_5hd([0] * 16, [32] * 16, asc.TransDataTo5HDParams()), X)
