from functools import partial
from typing import Any

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import on_cores, tensor_at


def _count(words: Any, counts: Any) -> None:
    word, row = tensor_at(words).get_value(asc.get_block_idx()), tensor_at(counts + asc.get_block_idx() * 6)
    for bit in (0, 1):
        row.set_value(bit, asc.scalar_get_count_of_value(word, bit))
        row.set_value(2 + bit, asc.scalar_get_sff_value(word, bit))
    row.set_value(4, asc.scalar_count_leading_zero(word))
    row.set_value(5, asc.count_bits_cnt_same_as_sign_bit(word))


def count_bits() -> Cases:
    words = np.array([0, -1, 0x0F00_0000_0000_0010, -(2**63) + 3, -2])
    counts = np.array(
        [[64, 0, 0, -1, 64, -1], [0, 64, -1, 0, 0, -1], [59, 5, 0, 4, 4, 3], [61, 3, 2, 0, 0, 0], [1, 63, 0, 1, 0, 62]]
    )
    yield Scenario("words at the edges", partial(on_cores, len(words), _count, words, counts * 0), [words, counts])


def _round(x: Any, rounded: Any) -> None:
    value, row = tensor_at(x).get_value(asc.get_block_idx()), tensor_at(rounded + asc.get_block_idx() * 4)
    for k, mode in enumerate(("RINT", "FLOOR", "CEIL", "ROUND")):
        row.set_value(k, asc.scalar_cast(value, asc.int32, asc.RoundMode[f"CAST_{mode}"]))


def scalar_cast() -> Cases:
    x = np.array([2.5, -2.5, 1e10], np.float32)
    rounded = np.array([[2, 2, 3, 3], [-2, -3, -2, -3], [2**31 - 1] * 4], np.int32)
    yield Scenario("ties and a limit", partial(on_cores, len(x), _round, x, rounded * 0), [x, rounded])
