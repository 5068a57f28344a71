from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.samples import EACH_WIDTH, small_values


def broadcast() -> Cases:
    shapes = (((), (5,)), ((1,), (3, 4)), ((3, 1), (3, 17)), ((5,), (2, 3, 5)), ((2, 1, 3), (4, 2, 5, 3)))
    for dtype, (before, after) in zip(EACH_WIDTH, shapes, strict=True):
        x = small_values(dtype, before)
        yield Case(f"{dtype} {before} to {after}", partial(ops.broadcast, shape=after), [x], np.broadcast_to(x, after))


def reshape() -> Cases:
    shapes = (((1, 1), ()), ((12,), (3, 4)), ((3, 4), (4, 3)), ((2, 3, 5), (30,)), ((6, 4), (2, 1, 12)))
    for dtype, (before, after) in zip(EACH_WIDTH, shapes, strict=True):
        x = small_values(dtype, before)
        yield Case(f"{dtype} {before} to {after}", partial(ops.reshape, shape=after), [x], x.reshape(after))
    yield Case("a permuted tile", lambda tile: ops.reshape(ops.permute(tile, (1, 0)), (24,)), [x], x.T.ravel())


def permute() -> Cases:
    for dtype, order in zip(EACH_WIDTH, ((1, 0), (0, 2, 1), (2, 0, 1), (1, 2, 0), (3, 1, 0, 2)), strict=True):
        x = small_values(dtype, (3, 17, 4, 2)[: len(order)])
        yield Case(f"{dtype} by {order}", partial(ops.permute, order=order), [x], x.transpose(order))
