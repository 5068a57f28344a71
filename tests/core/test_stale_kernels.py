"""A kernel is never reused after a change to anything that it read, and is reused otherwise."""

import dataclasses
import decimal
import enum
import functools
import math
import operator
import os
import types
import typing

import asc
import attrs
import numpy as np
import pypto
import pytest
import triton
import triton.language as tl

from ascendcore import hookimpl
from authoring import installed

STATE = types.SimpleNamespace(value=1)


def helper():
    return STATE.value


class Reader:
    def method(self):
        return STATE.value

    @property
    def computed(self):
        return STATE.value

    @classmethod
    def of_class(cls):
        return STATE.value

    def __getitem__(self, key):
        return STATE.value

    def __getattr__(self, name):
        if name != "dynamic":
            raise AttributeError(name)
        return STATE.value


READER = Reader()
LAMBDA = lambda: STATE.value  # noqa: E731
PARTIAL = functools.partial(getattr, STATE, "value")
GETTER = operator.attrgetter("value")
ARRAY = np.ones(2, np.int64)

READS = {
    "helper": "helper()",
    "lambda": "LAMBDA()",
    "method": "READER.method()",
    "property": "READER.computed",
    "class method": "Reader.of_class()",
    "item": "READER[0]",
    "__getattr__": "READER.dynamic",
    "getattr": "getattr(STATE, 'value')",
    "vars": "vars(STATE)['value']",
    "partial": "PARTIAL()",
    "attrgetter": "GETTER(STATE)",
    "callback": "next(map(operator.call, [helper]))",
    "environment": "int(os.environ['ASCENDCORE_TEST_VALUE'])",
    "array": "int(ARRAY[1])",
}

KERNELS = {
    "triton": "@triton.jit\ndef kernel(out):\n    tl.store(out, {})\nlaunch = kernel[(1,)]",
    "asc": """@asc.jit
def kernel(out: asc.GlobalAddress):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(out)
    tensor.set_value(0, {})
launch = kernel[1]""",
    "pypto": "@pypto.frontend.jit\ndef launch(out):\n    out.fill_({})",
}


@pytest.mark.parametrize("dialect", KERNELS)
@pytest.mark.parametrize("read", READS)
def test_whatever_way_a_value_is_read(read, dialect, tmp_path, monkeypatch):
    (path := tmp_path / "kernel.py").write_text(KERNELS[dialect].format(READS[read]))
    names = {**globals(), "asc": asc, "os": os}
    exec(compile(path.read_text(), path, "exec"), names)
    for value in (1, 1, 2, 3, 1):
        STATE.value = ARRAY[1] = value
        monkeypatch.setenv("ASCENDCORE_TEST_VALUE", str(value))
        names["launch"](out := np.zeros(1, np.int32))
        assert out[0] == value


@dataclasses.dataclass(frozen=True)
class Frozen:
    value: object


@dataclasses.dataclass(frozen=True)
class Uncompared:
    value: object = dataclasses.field(compare=False)


@attrs.frozen
class Slotted:
    value: object


class Named(typing.NamedTuple):
    value: object


class AlwaysEqual:
    def __init__(self, value):
        self.value = value

    def __eq__(self, other):
        return True

    def __hash__(self):
        return 0


class One(enum.IntEnum):
    ONE = 1


@triton.constexpr_function
def code_of(holder):
    return sum(map(ord, repr(holder.value)))


@triton.jit
def tell(out, HOLDER: tl.constexpr):
    tl.store(out, code_of(HOLDER))


@pytest.mark.parametrize("holder", [Frozen, Uncompared, Slotted, Named, AlwaysEqual])
def test_constexprs_that_are_equal_and_not_the_same(holder):
    values = [1, 1.0, True, One.ONE, np.int8(1), 0.0, -0.0, (1,), (1.0,), decimal.Decimal("1"), decimal.Decimal("1.0")]
    for value in values * 2:
        tell[(1,)](out := np.zeros(1, np.int32), holder(value))
        assert out[0] == sum(map(ord, repr(value))), value


def test_the_sign_of_a_zero_constexpr():
    @triton.jit
    def kernel(out, ZERO: tl.constexpr):
        tl.store(out, ZERO)

    for zero in (0.0, -0.0, 0.0):
        kernel[(1,)](out := np.ones(1, np.float32), zero)
        assert math.copysign(1, out[0]) == math.copysign(1, zero)


def test_the_sign_of_a_zero_that_a_branch_chooses():
    @triton.jit
    def kernel(out):
        tl.store(out + tl.program_id(0), 0.0 if tl.program_id(0) == 0 else -0.0)

    kernel[(2,)](out := np.ones(2, np.float32))
    assert np.signbit(out).tolist() == [False, True]


def test_a_bound_method_whose_object_is_new_or_has_changed():
    class Layer:
        def __init__(self, factor):
            self.factor = factor

        def forward(self, x):
            return x * self.factor

    @pypto.frontend.jit
    def apply(x, out, f):
        out[:] = f(x)

    def result(layer):
        apply(np.ones(8, "f4"), out := np.zeros(8, "f4"), layer.forward)
        return out[0]

    assert [result(Layer(factor)) for factor in (1.0, 2.0, 3.0)] == [1, 2, 3]
    layer = Layer(4.0)
    assert result(layer) == 4
    layer.factor = 5.0
    assert result(layer) == 5


def test_a_kernel_is_kept_while_nothing_changes():
    kernels = []

    @triton.jit
    def kernel(out, HOLDER: tl.constexpr):
        tl.store(out, HOLDER.value + helper() + READER.computed)

    with installed(ascendcore_launching=hookimpl(lambda kernel: kernels.append(kernel))):  # noqa: PLW0108
        for _ in range(3):
            kernel[(1,)](np.zeros(1, np.int32), Frozen(2))
    assert len(kernels) == 3
    assert len(set(kernels)) == 1
