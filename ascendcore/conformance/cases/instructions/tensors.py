from functools import partial
from typing import Any

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import on_cores, tensor_at

_X = np.array([0x01020304, 2], np.int32)


def _single_elements(x: Any, out: Any) -> None:
    given, report = tensor_at(x), tensor_at(out)
    given.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)
    word, index = given.get_value(0), tensor_at(given.get_phy_addr(1)).get_value(0)
    first, second = asc.LocalTensorAuto(asc.int32, [8]), asc.LocalTensorAuto(asc.int32, [8])
    first.set_value(index, word)
    second.set_value(index, 9)
    first.set_user_tag(5)
    second.set_size(4)
    numbers = asc.array(asc.int32, [10, 20, 30])
    numbers[index] = 33
    answers = (
        first[1].get_value(1),
        first.reinterpret_cast(asc.uint8).get_value(9),
        second.get_value(2),
        second.get_size(),
        first.get_user_tag(),
        numbers[index - 1] + numbers[2],
    )
    for k, answer in enumerate(answers):
        report.set_value(k, answer)
    asc.data_sync_barrier(asc.MemDsbT.DDR)
    asc.data_cache_clean_and_invalid(asc.CacheLine.ENTIRE_DATA_CACHE, report)


def _past_the_end(x: Any, _: Any) -> None:
    asc.LocalTensor(asc.int32, asc.TPosition.VECIN, 0, 8).get_value(tensor_at(x).get_value(1) + 6)


def get_value() -> Cases:
    expected = np.array([0x01020304, 3, 9, 4, 5, 53], np.int32)
    yield Scenario("views, tags and arrays", partial(on_cores, 1, _single_elements, _X, expected * 0), [_X, expected])
    yield Scenario("past the end", partial(on_cores, 1, _past_the_end, _X, _X), fault="out-of-bounds")
