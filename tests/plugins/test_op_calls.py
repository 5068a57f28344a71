"""A plugin's op is called from each dialect."""

import dataclasses
import functools
import math
import pickle
import zlib

import asc
import numpy as np
import pypto
import pytest
import triton
import triton.language as tl

from ascendcore import ops
from ascendcore.ir import Trait, Value, op
from support import fails


@op(traits=Trait.ELEMENTWISE)
def scaled_sum(lhs: Value, rhs: Value, factor: int = 1):
    """`(lhs + rhs) * factor`."""
    return lhs.type


scaled_sum.default(lambda lhs, rhs, factor: ((ops.Num(lhs) + rhs) * factor).value)


@op()
def flipped_and_total(tile: Value):
    """The rows in reverse, and the sum of all lanes."""
    return tile.type, ops.reduce.type_rule("add", Value(ops.reshape.type_rule(tile, (tile.size,))), 0)


flipped_and_total.default(lambda tile: (ops.flip(tile, 0), ops.reduce("add", ops.reshape(tile, (tile.size,)), 0)))


@op(writes=("pointer",), observable=True)
def poke(pointer, number: Value):
    """Sets the element that `pointer` points at."""


poke.default(lambda pointer, number: ops.store(*pointer, ops.cast(number, pointer[0].dtype.pointee)))


@pytest.mark.usefixtures("backend")
def test_pypto_gives_an_elementwise_op_tensors_of_any_shape():
    @pypto.frontend.jit
    def kernel(x: pypto.Tensor([pypto.DYNAMIC, 3], pypto.DT_FP32), row, out: pypto.Tensor([pypto.DYNAMIC, 3])):
        pypto.set_vec_tile_shapes(8, 8)
        out[:] = scaled_sum(x, row, factor=3)

    x, row = np.arange(15, dtype="f4").reshape(5, 3), np.float32([[1, 2, 3]])
    kernel(x, row, out := np.zeros_like(x))
    assert (out == (x + row) * 3).all()


@pytest.mark.usefixtures("backend")
def test_pypto_gives_any_other_op_a_whole_tile_or_a_pointer():
    @pypto.frontend.jit
    def kernel(x, out, sums):
        pypto.set_vec_tile_shapes(8, 8)
        flipped, total = flipped_and_total(x + 1)
        out[:] = flipped
        poke(sums, total)

    x = np.arange(6, dtype="i4").reshape(2, 3)
    kernel(x, out := np.zeros_like(x), sums := np.zeros(2, "i4"))
    assert (out == x[::-1] + 1).all()
    assert sums.tolist() == [21, 0]


def test_pypto_has_no_tile_of_a_dynamic_shape():
    @pypto.frontend.jit
    def kernel(x: pypto.Tensor([pypto.DYNAMIC], pypto.DT_INT32)):
        flipped_and_total(x)

    with fails("unsupported", "needs a tensor of static shape", at="flipped_and_total(x)"):
        kernel(np.zeros(4, "i4"))


@pytest.mark.usefixtures("backend")
def test_pyasc_gives_an_op_scalars_addresses_and_tensors():
    @asc.jit
    def kernel(x: asc.GlobalAddress, n: int):
        tensor = asc.GlobalTensor()
        tensor.set_global_buffer(x)
        poke(x + 1, scaled_sum(n, 2, 10))
        poke(tensor[2:], 7)

    x = np.zeros(3, "i4")
    kernel[1](x, 4)
    assert x.tolist() == [0, 60, 7]


def test_a_call_that_does_not_fit_the_op():
    @asc.jit
    def kernel(x: asc.GlobalAddress):
        poke(x)

    with fails("compile", "bad call of the op 'poke'", "number", at="poke(x)"):
        kernel[1](np.zeros(3, "i4"))


@op()
def tagged(number: Value, tag: object):
    """A checksum of `tag`."""
    return number.type


def checksum(tag):
    return zlib.crc32(pickle.dumps(tag)) // 2


tagged.default(lambda number, tag: ops.constant(checksum(tag), number.dtype))


@dataclasses.dataclass(frozen=True)
class Tag:
    value: object


def test_ops_are_shared_only_if_their_arguments_are_the_same():
    numbers = (0, False, 0.0, -0.0, 0j, np.float32(0), np.float32(-0.0), math.nan, -math.nan)
    tags = (*numbers, *((each,) for each in numbers), *(((each,),) for each in numbers), *map(Tag, numbers))

    @triton.jit
    def kernel(out, TAGS: tl.constexpr):
        for k in tl.static_range(len(TAGS)):
            tl.store(out + k, tagged(1, TAGS[k]))

    kernel[(1,)](out := np.zeros(len(tags), "i4"), tags)
    assert out.tolist() == list(map(checksum, tags))


def importing(x):
    import operator  # noqa: PLC0415 - so that Python runs this function

    return operator.call(scaled_sum, x, rhs=x, factor=3)


@pytest.mark.parametrize("helper", [lambda x: scaled_sum(x, x, 3), importing, functools.partial(scaled_sum, factor=3)])
def test_an_op_in_code_that_python_runs(helper):
    count = 2 if isinstance(helper, functools.partial) else 1

    @pypto.frontend.jit
    def in_pypto(x):
        pypto.set_vec_tile_shapes(8)
        x[:] = helper(*[x] * count)

    @triton.jit
    def in_triton(x, HELPER: tl.constexpr, COUNT: tl.constexpr):
        tl.store(x, HELPER(*[tl.load(x)] * COUNT))

    in_pypto(x := np.int32([1, 2]))
    in_triton[(1,)](x, helper, count)
    assert x.tolist() == [36, 12]
