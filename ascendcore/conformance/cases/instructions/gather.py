from functools import partial

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import Tensor, on_chip, places

_ORDER = np.arange(128) * 37 % 128


def _gather_twice(counted: Tensor, masked: Tensor, src: Tensor, offsets: Tensor) -> None:
    asc.gather(counted, src, offsets, 8, 100)
    asc.gather(masked, src, offsets, 0, [0b101, 0], 2, 2)


def gather() -> Cases:
    src, blank = np.arange(1, 137, dtype=np.float32), np.zeros(128, np.float32)
    counted, masked, lanes = blank.copy(), blank.copy(), np.array([0, 2])
    counted[:100] = src[2 + _ORDER[:100]]
    masked[places(lanes, 2, 8, 1, 2)] = src[_ORDER[places(lanes, 2, 8, 1, 8)]]
    offsets = (_ORDER * 4).astype(np.uint32)
    run = partial(on_chip, _gather_twice, [blank, blank], src)
    yield Scenario("by count and by mask", partial(run, offsets), [counted, masked])


def _gather_blocks(dst: Tensor, src: Tensor, offsets: Tensor) -> None:
    asc.gatherb(dst, src, offsets, 2, asc.GatherRepeatParams(2, 1))


def gatherb() -> Cases:
    src, order = np.arange(256, dtype=np.uint16).reshape(16, 16), _ORDER[:16] % 16
    expected = src[order.reshape(2, 8).T.ravel()]
    run = partial(on_chip, _gather_blocks, [np.zeros_like(src)], src, (order * 32).astype(np.uint32))
    yield Scenario("interleaved repeats", run, expected)


def _scatter(dst: Tensor, src: Tensor, offsets: Tensor) -> None:
    asc.scatter(dst, src, offsets, 6, 100)


def scatter() -> Cases:
    src, expected = np.arange(1, 129, dtype=np.float16), np.zeros(144, np.float16)
    expected[3 + _ORDER[:100]] = src[:100]
    run = partial(on_chip, _scatter, [np.zeros_like(expected)], src, (_ORDER * 2).astype(np.uint32))
    yield Scenario("by count", run, expected)


def _fill_blocks(dst: Tensor, src: Tensor) -> None:
    asc.brcb(dst, src, 2, asc.BrcbRepeatParams(1, 8))


def brcb() -> Cases:
    src = np.arange(1, 17, dtype=np.float32)
    yield Scenario("two repeats", partial(on_chip, _fill_blocks, [np.zeros(128, np.float32)], src), src.repeat(8))


def _interpolate(dst: Tensor, src: Tensor, offsets: Tensor, weights: Tensor, work: Tensor) -> None:
    asc.bilinear_interpolation(dst, src, offsets, weights, 128, 2, False, 1, 128, 2, work)


def bilinear_interpolation() -> Cases:
    x, weights, blocks = np.arange(512, dtype=np.float16) % 50, np.arange(2, 10, dtype=np.float16), np.arange(32)[::-1]
    expected = (x.reshape(32, 16)[blocks].reshape(2, 2, 128) * weights[:4].reshape(2, 2, 1)).sum(1)
    run = partial(on_chip, _interpolate, [expected * 0], x, (blocks * 32).astype("u4"), weights, np.zeros(1280, "u1"))
    yield Scenario("two by two", run, [expected])
