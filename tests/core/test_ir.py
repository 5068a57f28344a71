import random
import textwrap

import numpy as np
import pytest
import triton
import triton.language as tl

from ascendcore import plugins
from ascendcore.ir import dtypes, terms


@triton.jit
def running_sum(x, n):
    total = 0.0
    for i in range(n):
        total += tl.load(x + i)
    tl.store(x, total)


def test_the_printer():
    text = running_sum[(1,)](np.ones(3, np.float32), 3).asm["ttir"]
    assert text == textwrap.dedent("""\
        kernel running_sum(%x: buffer<float32>, %n: int32):
          %x.1: int64 = constant(0, int64)  # line 14
          %total: float32 = constant(0.0, float32)  # line 15
          %0: int32 = constant(0, int32)  # line 16
          %1: int32 = constant(1, int32)  # line 16
          %total.1: float32 = for_loop(%0, %n, %1, [%total], [])  # line 16
            body(%i: int32, %total.2: float32):
              %2: int64 = cast(%i, int64)  # line 17
              %3: float32 = load(%x, %2, None, None, False)  # line 17
              %total.3: float32 = binary('add', %total.2, %3)  # line 17
              yield %total.3
          store(%x, %x.1, %total.1, None)  # line 18""")


@pytest.mark.parametrize("dtype", [dtypes.float16, dtypes.float32])
def test_constants_round_as_numpy_does(dtype):
    rng = random.Random(0)
    values = [rng.uniform(-2, 2) * 2.0 ** rng.randint(-155, 130) for _ in range(2000)] + [65519.9, 65520.0, -0.0]
    with np.errstate(over="ignore"):
        expected = np.array(values).astype(dtype.numpy).tolist()
    assert [repr(dtype.convert(value)) for value in values] == [repr(value) for value in expected]


def test_a_bfloat16_constant_is_rounded_once():
    assert dtypes.bfloat16.convert(1 + 2**-8 + 2**-40) == 1 + 2**-7
    assert dtypes.bfloat16.convert(2**62 + 2**54 + 1) == 2**62 + 2**55


def test_terms_fold_and_wrap():
    n, big = terms.Symbol(dtypes.int32, "n"), terms.Constant(dtypes.int32, 2**31 - 1)
    assert (big + 1).is_constant(-(2**31))
    assert (big.cast(dtypes.int64) + 1).is_constant(2**31)
    assert (-big).apply("div", 2).is_constant(-(2**30) + 1)
    assert n * 1 + 0 is n
    assert (n * 0).is_constant(0)
    assert str(n.apply("lt", 4).select(n, big).cast(dtypes.int64)) == "int64(select(lt(n, 4), n, 2147483647))"


def test_every_op_states_its_meaning():
    assert [name for name, spec in plugins.registry().ops.items() if not spec.doc] == []
